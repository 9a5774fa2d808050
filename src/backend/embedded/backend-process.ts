import { realpathSync } from "node:fs";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { JobLost, JobOverran, JobProcess } from "../../platform/processes/job-process.ts";
import type { Input, Output } from "../../platform/processes/jobs.ts";
import { confinement } from "../../rls/process/shadow-process.ts";
import type { Jobs } from "./messages.ts";

const ENTRY = new URL(`./child${extname(import.meta.url)}`, import.meta.url);
const SOURCE = fileURLToPath(new URL("../..", import.meta.url));

/** Milliseconds of the process's own CPU time. */
const DEADLINES: Partial<Record<keyof Jobs, number>> = {
  create: 180_000,
  open: 120_000,
  warmUp: 120_000,
  serve: 10_000,
  close: 10_000,
};
const OTHER_JOBS_MS = 60_000;

function explained(error: unknown, deadlineMs: number): RequestError {
  if (error instanceof JobOverran) {
    const message = `The embedded database was stopped after ${deadlineMs / 1000} seconds of work. Look for SQL that loops.`;
    return new RequestError(503, "backend_timeout", message);
  }
  const cause =
    error instanceof JobLost
      ? "it crashed, or ran out of memory or disk space"
      : messageOf(error).slice(0, 300);
  return new RequestError(503, "backend_failed", `The embedded database failed: ${cause}. Try again.`);
}

/** A child process with no environment, which reads code, writes one folder and starts no program. */
export class BackendProcess {
  readonly #process: JobProcess;

  constructor(folder: string) {
    const dir = realpathSync(folder);
    const rights = [
      `--allow-fs-read=${realpathSync(SOURCE)}`,
      `--allow-fs-read=${dir}`,
      `--allow-fs-write=${dir}`,
    ];
    const confined = { args: [dir], execArgv: [...confinement(), ...rights] };
    this.#process = new JobProcess({ entry: ENTRY, label: "embedded database", confined });
  }

  get isAlive(): boolean {
    return this.#process.alive;
  }

  /** Postgres in WebAssembly can't be interrupted, so a job past its deadline ends the process. */
  async run<Job extends keyof Jobs>(job: Job, input: Input<Jobs, Job>): Promise<Output<Jobs, Job>> {
    const deadlineMs = DEADLINES[job] ?? OTHER_JOBS_MS;
    try {
      return (await this.#process.run(job, input, { deadlineMs })) as Output<Jobs, Job>;
    } catch (error) {
      await this.kill();
      throw explained(error, deadlineMs);
    }
  }

  kill(): Promise<void> {
    return this.#process.kill();
  }
}
