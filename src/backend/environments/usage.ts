import { sql } from "kysely";
import type { AppUse } from "../../api/backend.ts";
import type { Database } from "../../platform/store/database.ts";
import { type AppDatabase, ask } from "../sql/database.ts";
import type { Place } from "./environments.ts";

/** An app's SQL can write any text as a file's size. */
const MEASURE = `select
  (select coalesce(sum(pg_total_relation_size(c.oid)), 0)::float8 from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'm') and nspname !~ '^(pg_|information_schema$|stagewright)') as "rowBytes",
  (select coalesce(sum((metadata ->> 'size')::float8), 0) from storage.objects where metadata ->> 'size' ~ '^\\d{1,15}$') as "fileBytes"`;

export async function measure(database: AppDatabase): Promise<AppUse> {
  return (await ask<AppUse>(database, `set search_path = pg_catalog; ${MEASURE}`))[0] as AppUse;
}

/** How much each embedded environment stores, as it was last measured. */
export class Usage {
  readonly #database: Database;
  readonly #accountBytes: number;

  constructor(database: Database, accountBytes: number) {
    this.#database = database;
    this.#accountBytes = accountBytes;
  }

  async save({ projectId, kind }: Place, { rowBytes, fileBytes }: AppUse): Promise<void> {
    const use = { row_bytes: rowBytes, file_bytes: fileBytes, measured_at: sql<Date>`now()` };
    await this.#database
      .insertInto("app_usage")
      .values({ project_id: projectId, environment: kind, ...use })
      .onConflict((conflict) => conflict.columns(["project_id", "environment"]).doUpdateSet(use))
      .execute();
  }

  /** What the other environments of the project's account store, and its limit. The administrator's projects have none. */
  async ofAccount({ projectId, kind }: Place): Promise<{ others: number; limit: number } | undefined> {
    const { rows } = await sql<{ others: number; limit: number | null }>`
      select (limits ->> 'storageBytes')::float8 as limit, (
        select coalesce(sum(row_bytes + file_bytes), 0)::float8 from app_usage join projects other on other.id = project_id
        where other.account_id = accounts.id and (project_id, environment) <> (${projectId}::uuid, ${kind}::text)) as others
      from projects join accounts on accounts.id = account_id where projects.id = ${projectId}`.execute(
      this.#database,
    );
    return rows[0] && { others: rows[0].others, limit: rows[0].limit ?? this.#accountBytes };
  }

  /** Those that were written to since they were last tended, if that is a day ago. Use is saved a little after a write. */
  async dueForTending(): Promise<Place[]> {
    return this.#database
      .selectFrom("app_usage")
      .select(["project_id as projectId", "environment as kind"])
      .where("tended_at", "<", sql<Date>`now() - interval '1 day'`)
      .where("measured_at", ">", sql<Date>`tended_at - interval '5 minutes'`)
      .execute();
  }

  async tended({ projectId, kind }: Place): Promise<void> {
    const update = this.#database.updateTable("app_usage").set({ tended_at: sql`now()` });
    await update.where("project_id", "=", projectId).where("environment", "=", kind).execute();
  }
}
