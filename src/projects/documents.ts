import type { ProjectDocument } from "../api/team.ts";
import { Refusal } from "../platform/errors.ts";
import type { Database } from "../platform/store/database.ts";

export const MAX_DOCUMENT_LENGTH = 100_000;

const MAX_DOCUMENTS = 100;

/** Plans and documents. They are kept outside git, so they last even when their run makes no commit. */
export class Documents {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async list(projectId: string): Promise<ProjectDocument[]> {
    const query = this.#database.selectFrom("documents").selectAll().where("project_id", "=", projectId);
    const rows = await query.orderBy("updated_at", "desc").execute();
    return rows.map(({ name, kind, content, updated_at }) => ({
      name,
      kind,
      content,
      updatedAt: updated_at.toISOString(),
    }));
  }

  async save(projectId: string, { name, kind, content }: Omit<ProjectDocument, "updatedAt">): Promise<void> {
    const others = (await this.list(projectId)).filter((document) => document.name !== name);
    if (others.length >= MAX_DOCUMENTS || content.length > MAX_DOCUMENT_LENGTH) {
      throw new Refusal(
        `A project keeps ${MAX_DOCUMENTS} documents of ${MAX_DOCUMENT_LENGTH} characters at most. Shorten or reuse one.`,
      );
    }
    // Postgres text can't hold a NUL.
    const values = { kind, content: content.replaceAll("\0", ""), updated_at: new Date() };
    await this.#database
      .insertInto("documents")
      .values({ project_id: projectId, name, ...values })
      .onConflict((conflict) => conflict.columns(["project_id", "name"]).doUpdateSet(values))
      .execute();
  }
}
