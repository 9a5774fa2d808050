import { sql } from "kysely";
import { type EventBody, hasEnded, type RunEvent } from "../../api/events.ts";
import type { RunStatus } from "../../api/runs.ts";
import { type Database, persistently } from "../../platform/store/database.ts";
import type { Store } from "../../platform/store/store.ts";
import { type Claim, LeaseLost } from "./lease.ts";
import { currentEvent } from "./older-records.ts";
import type { RunProgress, RunRecord } from "./records.ts";

const PAGE_SIZE = 200;

export type Entry = {
  event?: { id: number; body: EventBody };
  state?: Pick<RunRecord, "status" | "progress">;
};

export function statusEvent(status: RunStatus, { reason, message, turns, usage }: RunProgress): EventBody {
  return { type: "status", status, reason, message, turns, usage };
}

/** Runs' events. They are stored before anyone hears of them, so a client can resume from any id. */
export class EventLog {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** A run's first event, which goes into the transaction that stores the run. */
  static async begin(transaction: Database, { id, status, progress }: RunRecord): Promise<void> {
    const data = JSON.stringify(statusEvent(status, progress));
    await transaction.insertInto("events").values({ run_id: id, id: 1, type: "status", data }).execute();
  }

  /** Stores an event and the run's new state together, unless another node has claimed the run since. */
  async append(claim: Claim, { event, state }: Entry): Promise<void> {
    const isOurs = sql`id = ${claim.id} and attempt = ${claim.attempt}`;
    const held = state
      ? sql`update runs set status = ${state.status}, progress = ${JSON.stringify(state.progress)}::text::json
          where ${isOurs} returning id`
      : sql`select id from runs where ${isOurs} for share`;
    // The conflict is with an earlier try whose answer was lost.
    const added = event
      ? sql`, added as (insert into events (run_id, id, type, data)
          select id, ${event.id}, ${event.body.type}, ${JSON.stringify(event.body)}::text::json from held
          on conflict do nothing)`
      : sql``;
    const write = sql`with held as (${held}) ${added} select id from held`;
    const { database, inBackground } = this.#store;
    const { rows } = await persistently(() => inBackground(() => write.execute(database)));
    if (rows.length === 0) {
      throw new LeaseLost();
    }
    this.#store.notices.send(`run ${claim.id}`);
  }

  /** The calls that have no result, because their process died. */
  async openCalls(runId: string): Promise<{ callId: string; name: string }[]> {
    const rows = await this.#store.database
      .selectFrom("events")
      .select("data")
      .where("run_id", "=", runId)
      .where("type", "in", ["tool_call", "tool_result"])
      .execute();
    const events = rows.map(({ data }) => data as { callId: string; name: string });
    return [...Map.groupBy(events, ({ callId }) => callId).values()]
      .filter(({ length }) => length === 1)
      .flat();
  }

  async lastId(runId: string): Promise<number> {
    const latest = this.#store.database
      .selectFrom("events")
      .select("id")
      .where("run_id", "=", runId)
      .orderBy("id", "desc");
    return (await persistently(() => latest.limit(1).executeTakeFirst()))?.id ?? 0;
  }

  /** Yields at once and then whenever the run may have changed, until the signal aborts. */
  changes(runId: string, signal: AbortSignal): AsyncGenerator<void> {
    return this.#store.notices.watch(`run ${runId}`, signal);
  }

  /** Every event after `afterId`, ending with the run's last. */
  async *follow(runId: string, afterId: number, signal: AbortSignal): AsyncGenerator<RunEvent> {
    let lastId = afterId;
    for await (const _ of this.changes(runId, signal)) {
      // Asked first: once a run has ended, the reads below are sure to reach its last event.
      const isOver = await persistently(() => this.#isOver(runId));
      let page: RunEvent[];
      do {
        page = await persistently(() => this.#page(runId, lastId));
        yield* page;
        lastId = page.at(-1)?.eventId ?? lastId;
      } while (page.length === PAGE_SIZE);
      if (isOver) {
        return;
      }
    }
  }

  async #isOver(runId: string): Promise<boolean> {
    const run = await this.#store.database
      .selectFrom("runs")
      .select("status")
      .where("id", "=", runId)
      .executeTakeFirst();
    return !run || hasEnded(run.status as RunStatus);
  }

  async #page(runId: string, afterId: number): Promise<RunEvent[]> {
    const rows = await this.#store.database
      .selectFrom("events")
      .selectAll()
      .where("run_id", "=", runId)
      .where("id", ">", afterId)
      .orderBy("id")
      .limit(PAGE_SIZE)
      .execute();
    return rows.map((row) => ({
      ...currentEvent(row.data as EventBody),
      eventId: row.id,
      at: row.created_at.toISOString(),
    }));
  }
}
