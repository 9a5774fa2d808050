import { EventEmitter, on } from "node:events";
import { sql } from "kysely";
import { type EventBody, hasEnded, type RunEvent } from "../api/events.ts";
import type { RunStatus } from "../api/runs.ts";
import type { Database } from "../store/database.ts";
import type { RunRecord } from "./records.ts";

const PAGE_SIZE = 200;

/** Runs' events. They are stored before anyone hears of them, so a client can resume from any id. */
export class EventLog {
  /** Called once a new status is stored, before the run's next write. */
  onStatus: ((runId: string, status: RunStatus) => Promise<void>) | undefined;
  readonly #database: Database;
  readonly #changes = new EventEmitter().setMaxListeners(0);

  constructor(database: Database) {
    this.#database = database;
  }

  /** Stores an event, and with it the run's new state if there is one. One writer at a time for each run. */
  async append(
    runId: string,
    event: EventBody | undefined,
    state?: Pick<RunRecord, "status" | "progress">,
  ): Promise<void> {
    const write = async (database: Database) => {
      if (state) {
        const values = { status: state.status, progress: JSON.stringify(state.progress) };
        await database.updateTable("runs").set(values).where("id", "=", runId).execute();
      }
      if (event) {
        const id = sql<number>`(select coalesce(max(id), 0) + 1 from events where run_id = ${runId})`;
        const values = { run_id: runId, id, type: event.type, data: JSON.stringify(event) };
        await database.insertInto("events").values(values).execute();
      }
    };
    await (state && event ? this.#database.transaction().execute(write) : write(this.#database));
    this.#changes.emit(runId);
    if (event?.type === "status") {
      await this.onStatus?.(runId, event.status).catch(console.error);
    }
  }

  async lastId(runId: string): Promise<number> {
    const latest = this.#database
      .selectFrom("events")
      .select("id")
      .where("run_id", "=", runId)
      .orderBy("id", "desc");
    return (await latest.limit(1).executeTakeFirst())?.id ?? 0;
  }

  /** Yields at once and then after each write to the run, until the signal aborts. */
  async *changes(runId: string, signal: AbortSignal): AsyncGenerator<void> {
    const writes = signal.aborted ? undefined : on(this.#changes, runId, { signal });
    try {
      yield;
      for await (const _ of writes ?? []) {
        yield;
      }
    } catch (error) {
      if (!signal.aborted) {
        throw error;
      }
    } finally {
      await writes?.return?.();
    }
  }

  /** Every event after `afterId`, ending with the run's last. */
  async *follow(runId: string, afterId: number, signal: AbortSignal): AsyncGenerator<RunEvent> {
    let lastId = afterId;
    for await (const _ of this.changes(runId, signal)) {
      // Asked first: once a run has ended, the reads below are sure to reach its last event.
      const isOver = await this.#isOver(runId);
      let page: RunEvent[];
      do {
        page = await this.#page(runId, lastId);
        yield* page;
        lastId = page.at(-1)?.eventId ?? lastId;
      } while (page.length === PAGE_SIZE);
      if (isOver) {
        return;
      }
    }
  }

  async #isOver(runId: string): Promise<boolean> {
    const run = await this.#database
      .selectFrom("runs")
      .select("status")
      .where("id", "=", runId)
      .executeTakeFirst();
    return !run || hasEnded(run.status as RunStatus);
  }

  async #page(runId: string, afterId: number): Promise<RunEvent[]> {
    const rows = await this.#database
      .selectFrom("events")
      .selectAll()
      .where("run_id", "=", runId)
      .where("id", ">", afterId)
      .orderBy("id")
      .limit(PAGE_SIZE)
      .execute();
    return rows.map((row) => ({
      ...(row.data as EventBody),
      eventId: row.id,
      at: row.created_at.toISOString(),
    }));
  }
}
