import { type ChildProcess, fork } from "node:child_process";
import { realpathSync } from "node:fs";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { RequestError } from "../../platform/errors.ts";
import { cpuDeadline } from "../../platform/processes/cpu-deadline.ts";
import { confinement } from "../../rls/process/shadow-process.ts";
import type { Jobs, ReplyMessage } from "./messages.ts";

const ENTRY = new URL(`./child${extname(import.meta.url)}`, import.meta.url);
const SOURCE = fileURLToPath(new URL("../..", import.meta.url));

/** A child process with no environment, which reads code, writes one folder and starts no program. */
export class BackendProcess {
  readonly #child: ChildProcess;
  readonly #exited = Promise.withResolvers<void>();
  #answer: (reply: ReplyMessage) => void = () => {};
  #isAlive = true;

  constructor(folder: string) {
    const dir = realpathSync(folder);
    const rights = [
      `--allow-fs-read=${realpathSync(SOURCE)}`,
      `--allow-fs-read=${dir}`,
      `--allow-fs-write=${dir}`,
    ];
    this.#child = fork(ENTRY, [dir], {
      env: {},
      execArgv: [...confinement(), ...rights],
      serialization: "advanced",
      // Lite logs failed queries, and they may hold an app's data.
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    const end = () => {
      this.#isAlive = false;
      this.#answer({ error: "it crashed, or ran out of memory or disk space" });
      this.#exited.resolve();
    };
    this.#child.on("message", (reply: ReplyMessage) => this.#answer(reply));
    this.#child.on("error", end).on("exit", end);
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  /** Postgres in WebAssembly can't be interrupted, so a job past its deadline ends the process. */
  async run<Job extends keyof Jobs>(
    job: Job,
    input: Parameters<Jobs[Job]>[0],
    deadlineMs: number,
  ): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    const { promise, resolve } = Promise.withResolvers<ReplyMessage | undefined>();
    this.#answer = resolve;
    const cancel = cpuDeadline(this.#child.pid, { cpuMs: deadlineMs }, () => resolve(undefined));
    this.#child.send({ job, input }, (error) => error && resolve({ error: "it has stopped" }));
    const reply = await promise;
    cancel();
    if (reply && !("error" in reply)) {
      return reply.result as Awaited<ReturnType<Jobs[Job]>>;
    }
    await this.kill();
    throw reply
      ? new RequestError(503, "backend_failed", `The embedded database failed: ${reply.error}. Try again.`)
      : new RequestError(
          503,
          "backend_timeout",
          `The embedded database was stopped after ${deadlineMs / 1000} seconds of work. Look for SQL that loops.`,
        );
  }

  async kill(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#exited.promise;
  }
}
