import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { PreviewError } from "../errors.ts";
import { cpuDeadline } from "../sandbox/cpu-deadline.ts";
import { removeOnceUnused, tempFolder } from "../sandbox/owned-folders.ts";
import { runInBackground } from "../sandbox/priority.ts";
import { type Ask, type FromChild, SIDE_CHANNEL, type ToChild } from "./jobs.ts";

const GRACE_MS = 1500;
/** A busy service never lets a process go idle, and the bundler's grows a little with each job. */
const MAX_JOBS = 1000;
const HEAP_MB = 1536;
const KEPT_VARIABLES =
  /^(PATH|HOME|LANG|SystemRoot|LOCALAPPDATA|NODE_COMPILE_CACHE|FONTCONFIG_\w+|XDG_\w+)$/i;

/** The process died or overran its deadline. The message takes that for the fault of the job's input. */
export class JobLost extends PreviewError {}

export class JobOverran extends JobLost {}

export type ProcessOptions = {
  entry: URL;
  /** What messages call it. */
  label: string;
  priority?: number;
  /** For a process that Node's permission flags confine. It gets no environment, and keeps the service's priority. */
  confined?: { args: string[]; execArgv: string[] };
};

export type JobOptions = {
  /** CPU time of the process and of all that it starts, so that a busy machine fails no job. */
  deadlineMs: number;
  /** For a job that waits and never ends. By default, twelve times the deadline. */
  wallMs?: number;
  answer?: Ask;
};

function environmentWith(temp: string): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name));
  return { ...Object.fromEntries(kept), TMPDIR: temp, TEMP: temp, TMP: temp };
}

/** A child process that does one job at a time. It gets none of the service's secrets. */
export class JobProcess {
  readonly exited: Promise<void>;
  readonly #child: ChildProcess;
  readonly #label: string;
  #alive = true;
  #jobs = 0;

  constructor({ entry, label, priority, confined }: ProcessOptions) {
    this.#label = label;
    // Chromium leaves folders behind however it ends, so they go where one removal takes them all.
    const temp = confined ? undefined : tempFolder();
    this.#child = fork(entry, confined?.args ?? [], {
      env: temp ? environmentWith(temp) : {},
      execArgv: confined?.execArgv ?? [`--max-old-space-size=${HEAP_MB}`, "--no-warnings"],
      serialization: "advanced",
      // What a child prints may hold an app's data.
      stdio: ["ignore", "ignore", "ignore", "ipc", confined ? "pipe" : "ignore"],
      // Its own process group, so that the compilers it starts end with it.
      detached: process.platform !== "win32",
    });
    if (!confined) {
      void runInBackground(this.#child.pid, priority);
    }
    this.exited = new Promise<void>((resolve) => {
      this.#child.once("exit", () => resolve());
      this.#child.on("error", () => resolve());
    }).then(async () => {
      this.#alive = false;
      this.#killGroup();
      if (temp) {
        await removeOnceUnused(temp).catch(console.error);
      }
    });
  }

  get alive(): boolean {
    return this.#alive && this.#child.connected;
  }

  get sideChannel(): Socket {
    return this.#child.stdio[SIDE_CHANNEL] as Socket;
  }

  get isWorn(): boolean {
    return this.#jobs >= MAX_JOBS;
  }

  /** After a `JobLost`, the caller stops the process. */
  run(name: string, input: unknown, { deadlineMs, wallMs, answer }: JobOptions): Promise<unknown> {
    const child = this.#child;
    this.#jobs += 1;
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const onExit = () =>
      reject(new JobLost(`The ${this.#label} crashed. Look for extremely large or deeply nested code.`));
    const onMessage = (message: FromChild) => {
      if (message.type === "question") {
        const reply = (value: unknown) => this.#send({ type: "answer", id: message.id, value });
        (answer?.(message.value) ?? Promise.resolve()).then(reply, () => reply(undefined));
      } else if (message.type === "done") {
        resolve(message.value);
      } else {
        reject(message.expected ? new PreviewError(message.message) : new Error(message.message));
      }
    };
    const cancelDeadline = cpuDeadline(child.pid, { cpuMs: deadlineMs, wallMs }, () => {
      const overrun = `The ${this.#label} was stopped after ${deadlineMs / 1000} s.`;
      reject(new JobOverran(`${overrun} Simplify or split what was changed last.`));
    });
    if (!this.#alive) {
      onExit();
    }
    child.on("message", onMessage).on("exit", onExit).on("error", reject);
    child.ref();
    child.channel?.ref();
    this.#send({ type: "job", name, input });
    return promise.finally(() => {
      cancelDeadline();
      child.off("message", onMessage).off("exit", onExit).off("error", reject);
      child.unref();
      child.channel?.unref();
    });
  }

  /** Asks it to leave, which lets it clean up, and kills it if it is stuck. */
  async stop(): Promise<void> {
    if (this.#child.connected) {
      this.#child.disconnect();
    }
    const timer = setTimeout(() => this.#alive && this.#killGroup(), GRACE_MS);
    await this.exited;
    clearTimeout(timer);
  }

  async kill(): Promise<void> {
    if (this.#alive) {
      this.#child.ref();
      this.#killGroup();
    }
    await this.exited;
  }

  #send(message: ToChild): void {
    if (this.#child.connected) {
      // A failed send means that the child is gone, which its exit reports.
      this.#child.send(message, () => {});
    }
  }

  #killGroup(): void {
    const { pid } = this.#child;
    if (process.platform === "win32" || pid === undefined || pid <= 1) {
      this.#child.kill("SIGKILL");
      return;
    }
    try {
      process.kill(-pid, "SIGKILL");
    } catch {
      // Nothing is left in the group.
    }
  }
}
