import type { Database } from "../platform/store/database.ts";

export type Connection =
  | { mode: "embedded" }
  | { mode: "paste"; url: string; anonKey: string }
  | { mode: "oauth"; url: string; anonKey: string; projectRef: string };

/** Which database each project uses. A project with no row uses the embedded one. */
export class Connections {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async of(projectId: string): Promise<Connection> {
    const query = this.#database.selectFrom("supabase_connections").select("connection");
    const row = await query.where("project_id", "=", projectId).executeTakeFirst();
    return (row?.connection as Connection | undefined) ?? { mode: "embedded" };
  }

  async save(projectId: string, chosen: Connection): Promise<void> {
    const connection = JSON.stringify(chosen);
    await this.#database
      .insertInto("supabase_connections")
      .values({ project_id: projectId, connection })
      .onConflict((conflict) => conflict.column("project_id").doUpdateSet({ connection }))
      .execute();
  }
}
