import { sql } from "kysely";
import type { Account, DayUsage } from "../../api/accounts.ts";
import type { Usage } from "../../api/runs.ts";
import { LimitReached } from "../errors.ts";
import type { Database } from "../store/database.ts";

const DAY_MS = 86_400_000;
const MAX_DAYS_LISTED = 366;
// Nothing tells when a run will end, so this is only a sensible pace for asking again.
const BUSY_RETRY_MS = 10_000;

function today(): string {
  return new Date().toISOString().slice(0, 10);
}

/** What accounts have used, and whether they may use more. */
export class Quotas {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async countRequest({ id, limits }: Account): Promise<void> {
    const isOver = sql`request_counts.ends_at <= now()`;
    const minute = await this.#database
      .insertInto("request_counts")
      .values({ account_id: id, ends_at: sql`now() + interval '1 minute'`, count: 1 })
      .onConflict((conflict) =>
        conflict.column("account_id").doUpdateSet({
          count: sql`case when ${isOver} then 1 else request_counts.count + 1 end`,
          ends_at: sql`case when ${isOver} then excluded.ends_at else request_counts.ends_at end`,
        }),
      )
      .returning(["count", sql<number>`extract(epoch from ends_at - now())::float8`.as("secondsLeft")])
      .executeTakeFirstOrThrow();
    if (minute.count > limits.requestsPerMinute) {
      const message = `This account may make ${limits.requestsPerMinute} requests a minute. Slow down.`;
      throw new LimitReached("rate_limited", message, minute.secondsLeft * 1000);
    }
  }

  /** A run that has begun is never cut short for tokens: its own caps bound what it can add. */
  async checkMayStartRun({ id, limits }: Account, activeRuns: number, usesModel: boolean): Promise<void> {
    if (activeRuns >= limits.concurrentRuns) {
      const message = `This account may have ${limits.concurrentRuns} runs at once. Wait for one to end, or cancel one.`;
      throw new LimitReached("too_many_runs", message, BUSY_RETRY_MS);
    }
    const used = (await this.usage(id, 1)).find(({ day }) => day === today());
    const tokens = used
      ? used.inputTokens + used.outputTokens + used.cacheReadTokens + used.cacheWriteTokens
      : 0;
    if (usesModel && tokens >= limits.tokensPerDay) {
      const message = `This account has used its ${limits.tokensPerDay} tokens for today. They renew at midnight UTC.`;
      throw new LimitReached("out_of_tokens", message, DAY_MS - (Date.now() % DAY_MS));
    }
  }

  async record(accountId: string, added: Partial<Usage & { runs: number }>): Promise<void> {
    const amounts = {
      runs: added.runs ?? 0,
      input_tokens: added.inputTokens ?? 0,
      output_tokens: added.outputTokens ?? 0,
      cache_read_tokens: added.cacheReadTokens ?? 0,
      cache_write_tokens: added.cacheWriteTokens ?? 0,
    };
    const sums = Object.keys(amounts).map((column) => [
      column,
      sql`${sql.ref(`usage.${column}`)} + ${sql.ref(`excluded.${column}`)}`,
    ]);
    await this.#database
      .insertInto("usage")
      .values({ account_id: accountId, day: today(), ...amounts })
      .onConflict((conflict) => conflict.columns(["account_id", "day"]).doUpdateSet(Object.fromEntries(sums)))
      .execute();
  }

  /** Newest first. Days with no use are left out. */
  async usage(accountId: string, days = MAX_DAYS_LISTED): Promise<DayUsage[]> {
    const query = this.#database.selectFrom("usage").selectAll().where("account_id", "=", accountId);
    return (await query.orderBy("day", "desc").limit(days).execute()).map((row) => ({
      day: row.day,
      runs: row.runs,
      inputTokens: Number(row.input_tokens),
      outputTokens: Number(row.output_tokens),
      cacheReadTokens: Number(row.cache_read_tokens),
      cacheWriteTokens: Number(row.cache_write_tokens),
    }));
  }
}
