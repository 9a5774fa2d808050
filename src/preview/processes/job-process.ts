import { type ChildProcess, fork } from "node:child_process";
import { removeOnceUnused, tempFolder } from "../../platform/sandbox/owned-folders.ts";
import { runInBackground } from "../../platform/sandbox/priority.ts";
import { PreviewError } from "../builder.ts";
import type { Ask, FromChild, ToChild } from "./jobs.ts";

const GRACE_MS = 1500;
/** A busy service never lets a process go idle, and the bundler's grows a little with each job. */
const MAX_JOBS = 1000;
const HEAP_MB = 1536;
const KEPT_VARIABLES = /^(PATH|HOME|LANG|SystemRoot|LOCALAPPDATA|FONTCONFIG_\w+|XDG_\w+)$/i;

/** The process died or overran its deadline. The message takes that for the fault of the job's input. */
export class JobLost extends PreviewError {}

/** A child process that does one job at a time. It gets none of the service's secrets. */
export class JobProcess {
  readonly exited: Promise<void>;
  readonly #child: ChildProcess;
  readonly #label: string;
  #alive = true;
  #jobs = 0;

  constructor(entry: URL, label: string, priority?: number) {
    this.#label = label;
    const kept = Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name));
    // Chromium leaves folders behind however it ends, so they go where one removal takes them all.
    const temp = tempFolder();
    this.#child = fork(entry, {
      env: { ...Object.fromEntries(kept), TMPDIR: temp, TEMP: temp, TMP: temp },
      execArgv: [`--max-old-space-size=${HEAP_MB}`, "--no-warnings"],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      // Its own process group, so that the compilers it starts end with it.
      detached: process.platform !== "win32",
    });
    void runInBackground(this.#child.pid, priority);
    this.exited = new Promise<void>((resolve) => {
      this.#child.once("exit", () => resolve());
      this.#child.on("error", () => resolve());
    }).then(async () => {
      this.#alive = false;
      this.#killGroup();
      await removeOnceUnused(temp).catch(console.error);
    });
  }

  get alive(): boolean {
    return this.#alive && this.#child.connected;
  }

  get isWorn(): boolean {
    return this.#jobs >= MAX_JOBS;
  }

  run(name: string, input: unknown, answer?: Ask): Promise<unknown> {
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
    child.on("message", onMessage).on("exit", onExit).on("error", reject);
    child.ref();
    child.channel?.ref();
    this.#send({ type: "job", name, input });
    return promise.finally(() => {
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
