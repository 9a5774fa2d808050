import { sql } from "kysely";
import type { RunStatus } from "../../api/runs.ts";
import type { TaskFilter } from "../../integrations/bridge/a2a-listing.ts";
import type { Database } from "../../platform/store/database.ts";

/** What A2A knows of a run beyond the Run itself. */
export type TaskRecord = { id: string; contextId: string; statusAt: Date };

const CONTEXT = sql<string>`coalesce(context_id, project_id::text)`;
const STATUS_AT = sql<Date>`date_trunc('milliseconds', coalesce(
  (select created_at from events where run_id = runs.id and type = 'status' order by id desc limit 1), created_at))`;

export class TaskRecords {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** For a run that exists. */
  get(id: string): Promise<TaskRecord> {
    return this.#select().where("id", "=", id).executeTakeFirstOrThrow();
  }

  /** The project of the context's latest run. */
  async projectOf(contextId: string): Promise<string | undefined> {
    const runs = this.#database.selectFrom("runs").select("project_id").where("context_id", "=", contextId);
    return (await runs.orderBy("position", "desc").limit(1).executeTakeFirst())?.project_id;
  }

  /** The latest status first. `total` counts those before `filter.after` too. */
  async list(filter: TaskFilter, status?: RunStatus): Promise<{ records: TaskRecord[]; total: number }> {
    const { contextId, since, after, limit } = filter;
    const matching = this.#select()
      .$if(contextId !== undefined, (query) => query.where(CONTEXT, "=", contextId as string))
      .$if(status !== undefined, (query) => query.where("status", "=", status as string))
      .$if(since !== undefined, (query) => query.where(STATUS_AT, ">=", since as Date));
    const { total } = await matching
      .clearSelect()
      .select(sql<number>`count(*)::integer`.as("total"))
      .executeTakeFirstOrThrow();
    const page = after
      ? matching.where(
          sql<boolean>`(${STATUS_AT}, id) < (${after.timestamp}::timestamptz, ${after.id}::uuid)`,
        )
      : matching;
    const records = await page.orderBy("statusAt", "desc").orderBy("id", "desc").limit(limit).execute();
    return { records, total };
  }

  #select() {
    return this.#database
      .selectFrom("runs")
      .select(["id", CONTEXT.as("contextId"), STATUS_AT.as("statusAt")]);
  }
}
