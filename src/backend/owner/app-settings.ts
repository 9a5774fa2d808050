import { sql } from "kysely";
import type { Database } from "../../platform/store/database.ts";

export type AppSettingValues = {
  /** What functions and servers may reach. */
  hosts: string[];
  confirmEmail: boolean;
  /** What a hosted project was last sent: a hash for each function and secret. */
  deployed: { target: string; functions: Record<string, string>; secrets: Record<string, string> } | null;
};

const DEFAULTS: AppSettingValues = { hosts: [], confirmEmail: false, deployed: null };

export class AppSettings {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async of(projectId: string): Promise<AppSettingValues> {
    const query = this.#database.selectFrom("app_settings").select("settings");
    const row = await query.where("project_id", "=", projectId).executeTakeFirst();
    return { ...DEFAULTS, ...(row?.settings as Partial<AppSettingValues> | undefined) };
  }

  async change(projectId: string, values: Partial<AppSettingValues>): Promise<void> {
    await this.#database
      .insertInto("app_settings")
      .values({ project_id: projectId, settings: JSON.stringify(values) })
      .onConflict((conflict) =>
        conflict
          .column("project_id")
          .doUpdateSet({ settings: sql`app_settings.settings || excluded.settings` }),
      )
      .execute();
  }
}
