import { gapsOf } from "../api/gaps.ts";
import type { CronJob, JobOutcome } from "../backend/jobs/run-job.ts";
import { nextRun } from "../backend/jobs/schedules.ts";
import { MIGRATIONS, sqlFilesIn } from "../backend/migration-files.ts";
import type { FoundFault, Gate } from "./gate.ts";
import type { CheckWorld } from "./world/check-world.ts";

const SCHEDULES = /\bcron\s*\.\s*schedule/i;

/** A call that failed for want of an outside host says nothing of the app. */
function whatFailed(
  { error, sent }: JobOutcome,
  { scratch }: CheckWorld,
): { fault?: string; isCutOff: boolean } {
  const logs = scratch.takeLogs();
  const isCutOff = logs.some(({ source }) => source === "outbound");
  const own = sent.find(({ failure, ownFunction }) => failure && ownFunction);
  const printed = logs.find(
    ({ source, level }) => level === "error" && source.startsWith("function:"),
  )?.message;
  const call =
    own && !(isCutOff && (own.status ?? 0) >= 500)
      ? [own.failure, printed].filter(Boolean).join("\n")
      : undefined;
  return { fault: error ? `${error.message} (error ${error.code})` : call, isCutOff };
}

/** Each scheduled job runs once on lived-in data, with the functions that it calls. */
export const jobsGate: Gate = {
  name: "jobs",
  async check({ tree }, { world }) {
    const files = sqlFilesIn(tree, MIGRATIONS).filter(({ sql }) => SCHEDULES.test(sql));
    if (files.length === 0) {
      return { faults: [] };
    }
    const { scratch, population } = world;
    const faultOf = ({ name }: CronJob, message: string): FoundFault => ({
      file: (files.findLast(({ sql }) => sql.includes(`'${name}'`)) ?? files.at(-1))?.path,
      message: `The job ${name} ${message}\nSchedule it again under the same name in a new migration, or mend what it calls.`,
      identity: `job ${name} ${message.split("\n")[0]}`,
    });
    const unavailable = await scratch.functions.unavailable();
    return world.inTurn(async () => {
      await world.traffic.forget();
      await scratch.reset();
      const jobs = (await scratch.jobs()).filter(({ isActive }) => isActive);
      await (jobs.length > 0 && population.seed());
      const [faults, cutOff]: [FoundFault[], string[]] = [[], []];
      for (const job of jobs) {
        if (unavailable && job.command.includes("/functions/v1/")) {
          return { skipped: unavailable };
        }
        const { fault, isCutOff } = whatFailed(await scratch.runJob(job), world);
        const isNever = !nextRun(job.schedule, new Date());
        faults.push(
          ...(isNever
            ? [faultOf(job, `would never run: "${job.schedule}" names no time.`)]
            : fault
              ? [faultOf(job, `fails: ${fault}`)]
              : []),
        );
        cutOff.push(...(isCutOff ? [`The job ${job.name} calls an outside host, which a check can't.`] : []));
      }
      return {
        faults,
        gaps: gapsOf("not_reached", cutOff),
        note: `Ran: ${jobs.map(({ name }) => name).join(", ")}.`,
      };
    });
  },
};
