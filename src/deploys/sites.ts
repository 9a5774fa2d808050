import type { Database } from "../platform/store/database.ts";
import { uniqueName } from "../projects/naming.ts";
import type { Project } from "../projects/projects.ts";

/** A project's live site. Its name has nothing in common with the preview's secret one. */
export type SiteRecord = { projectId: string; name: string; isOffline: boolean };

export class Sites {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** It gets its name when it is first asked for. */
  async of({ id, title }: Pick<Project, "id" | "title">): Promise<SiteRecord> {
    const known = await this.#select().where("project_id", "=", id).executeTakeFirst();
    if (known) {
      return known;
    }
    const insert = this.#database.insertInto("sites").values({ project_id: id, name: uniqueName(title) });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
    return this.of({ id, title });
  }

  named(name: string): Promise<SiteRecord | undefined> {
    return this.#select().where("name", "=", name).executeTakeFirst();
  }

  async setOffline(projectId: string, is_offline: boolean, transaction = this.#database): Promise<void> {
    await transaction.updateTable("sites").set({ is_offline }).where("project_id", "=", projectId).execute();
  }

  #select() {
    return this.#database
      .selectFrom("sites")
      .select(["project_id as projectId", "name", "is_offline as isOffline"]);
  }
}
