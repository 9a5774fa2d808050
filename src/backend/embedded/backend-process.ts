import { realpathSync } from "node:fs";
import { extname, resolve, sep } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { JobLost, JobOverran, JobProcess } from "../../platform/processes/job-process.ts";
import type { Input, Output } from "../../platform/processes/jobs.ts";
import { confinement } from "../../rls/process/shadow-process.ts";
import { timedOut } from "../sql/database.ts";
import { syncPath } from "./folders.ts";
import { type Jobs, SYNCED } from "./messages.ts";

const ENTRY = new URL(`./child${extname(import.meta.url)}`, import.meta.url);
const SOURCE = fileURLToPath(new URL("../..", import.meta.url));

/** Milliseconds of the process's own CPU time. */
const DEADLINES: Record<keyof Jobs, number> = { create: 180_000, open: 300_000, exec: 60_000, close: 10_000 };

function failed(error: unknown): RequestError {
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
    const channel = this.#process.sideChannel.on("error", () => {}).unref();
    createInterface({ input: channel })
      .on("error", () => {})
      .on("line", async (path) => {
        const isOwn = resolve(path).startsWith(dir + sep);
        channel.write(
          isOwn
            ? await syncPath(path).then(
                () => SYNCED,
                () => "n",
              )
            : "n",
        );
      });
  }

  get isAlive(): boolean {
    return this.#process.alive;
  }

  /** Postgres in WebAssembly can't be interrupted, so a job past its deadline ends the process. */
  async run<Job extends keyof Jobs>(
    job: Job,
    input: Input<Jobs, Job>,
    deadlineMs = DEADLINES[job],
  ): Promise<Output<Jobs, Job>> {
    try {
      return (await this.#process.run(job, input, { deadlineMs })) as Output<Jobs, Job>;
    } catch (error) {
      await this.kill();
      throw error instanceof JobOverran && job === "exec" ? timedOut() : failed(error);
    }
  }

  kill(): Promise<void> {
    return this.#process.kill();
  }
}
