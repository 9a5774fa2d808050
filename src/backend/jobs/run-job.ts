import type { AppApi } from "../api/app-api.ts";
import { beginSql, COMMIT } from "../api/session.ts";
import { ask, SqlError, sql } from "../sql/database.ts";
import type { Sent } from "./requests.ts";

const OPTIONS = { timeoutMs: 60_000, maxRows: 100_000 };

export type CronJob = { id: number; name: string; schedule: string; command: string; isActive: boolean };

/** `error` is Postgres's, and may quote a stored value. */
export type JobOutcome = { error?: SqlError; sent: Sent[] };

/** Gives `CronJob` rows, also on hosted Supabase. */
export const JOBS = `select jobid as id, coalesce(jobname, jobid::text) as name, schedule, command, active as "isActive"
  from cron.job order by jobid`;

/** Runs a job as the database's owner, and waits for its requests. With `due`, it runs once for that time however often it is asked. */
export async function runJob(api: AppApi, job: CronJob, due?: Date): Promise<JobOutcome> {
  const { database } = api.data;
  const startedAt = new Date().toISOString();
  const tick = sql`insert into stagewright.job_ticks as last values (${job.name}, ${due?.toISOString()})
    on conflict (name) do update set due = excluded.due where last.due < excluded.due`;
  const outcome: JobOutcome = await database
    .use("owner", async (connection) => {
      // It can't be in a transaction, and does no harm twice.
      if (/^\s*vacuum\b[^;]*;?\s*$/i.test(job.command)) {
        await connection.exec("select");
        return void (await connection.exec(job.command));
      }
      const begun = await connection.exec(`${beginSql("owner")}; ${due ? tick : "select"}`, OPTIONS);
      return begun.at(-1)?.count
        ? (await connection.exec(`${job.command}\n; ${COMMIT}`, OPTIONS)).at(-2)
        : undefined;
    })
    .then(
      async (changes) => ({ sent: await api.afterCommit(changes) }),
      (error) => (error instanceof SqlError ? { error, sent: [] } : Promise.reject(error)),
    );
  await ask(
    database,
    sql`insert into cron.job_run_details (jobid, runid, command, status, return_message, start_time, end_time)
      select ${job.id}, coalesce(max(runid), 0) + 1, ${job.command}, ${outcome.error ? "failed" : "succeeded"},
        ${outcome.error?.message}, ${startedAt}, now() from cron.job_run_details;
      delete from cron.job_run_details where runid <= (select max(runid) - 1000 from cron.job_run_details)`,
  );
  return outcome;
}
