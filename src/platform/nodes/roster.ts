import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { Store } from "../store/store.ts";

/** The processes that are alive, and where they listen for each other. Times are the database's own. */
export class Roster {
  /** New at each start, so that nothing of a dead process is taken for its successor's. */
  readonly ownId = randomUUID();
  readonly #store: Store;
  #pulse: NodeJS.Timeout | undefined;
  #lastBeat: Promise<unknown> = Promise.resolve();

  constructor(store: Store) {
    this.#store = store;
  }

  async join(url: string | null): Promise<void> {
    const { database, shared } = this.#store;
    const aliveUntil = sql<Date>`now() + make_interval(secs => ${shared?.leaseSeconds ?? 0})`;
    const beat = () =>
      database
        .insertInto("nodes")
        .values({ id: this.ownId, url, alive_until: aliveUntil })
        .onConflict((conflict) => conflict.column("id").doUpdateSet({ alive_until: aliveUntil }))
        .execute();
    const longDead = sql<Date>`now() - ${shared ? "1 day" : "0"}::interval`;
    await database.deleteFrom("nodes").where("alive_until", "<=", longDead).execute();
    await beat();
    if (shared) {
      const beatAgain = () => {
        // A missed beat shows by itself: the other nodes stop asking this one.
        this.#lastBeat = this.#lastBeat.then(beat).catch(() => {});
      };
      this.#pulse = setInterval(beatAgain, (shared.leaseSeconds * 1000) / 5).unref();
    }
  }

  async leave(): Promise<void> {
    clearInterval(this.#pulse);
    await this.#lastBeat;
    await this.#store.database.deleteFrom("nodes").where("id", "=", this.ownId).execute();
  }

  async hasLivingNode(): Promise<boolean> {
    return (await this.#living().limit(1).executeTakeFirst()) !== undefined;
  }

  async others(): Promise<string[]> {
    const rows = this.#store.shared
      ? await this.#living().select("id").where("id", "<>", this.ownId).execute()
      : [];
    return rows.map(({ id }) => id);
  }

  /** Nothing for a node that has left or gone quiet. */
  async urlOf(id: string): Promise<string | undefined> {
    return (await this.#living().where("id", "=", id).executeTakeFirst())?.url ?? undefined;
  }

  #living() {
    return this.#store.database.selectFrom("nodes").select("url").where("alive_until", ">", sql<Date>`now()`);
  }
}
