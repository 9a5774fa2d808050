import { sql } from "kysely";
import type { Database } from "../../platform/store/database.ts";

export type AppSettingValues = {
  /** What functions and servers may reach. */
  hosts: string[];
  /** Until when one of the app's databases was, or may be, being copied. */
  copiedUntil: number;
};

const DEFAULTS: AppSettingValues = { hosts: [], copiedUntil: 0 };

/** What holds for both of an app's environments. */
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
