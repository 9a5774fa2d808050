import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { rm, writeFile } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { type Duplex, PassThrough, type Readable, type Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { cpuDeadline } from "./cpu-deadline.ts";
import { type Exit, SandboxError } from "./options.ts";
import { runInBackground } from "./priority.ts";
import { isRunning, ProcessTable } from "./process-table.ts";
import type { Dial, Launch } from "./supervisor.ts";

const MAX_PROCESSES = 256;
const WATCH_MS = 100;
const DIAL_MS = 10_000;

export type Supervision = {
  launch: Launch;
  /** The service's folder for this command, and where the supervisor sees it. */
  privateDir: string;
  dialDir: string;
  memoryMb: number;
  timeoutMs?: number;
  signal?: AbortSignal;
};

/** Node drops a child's unread output when it exits. This keeps it for a reader that comes late. */
function kept(output: Readable | null): Readable {
  return (output as Readable).pipe(new PassThrough());
}

/** A running command. Read both outputs: it blocks when one is full. */
export class SandboxedProcess {
  readonly stdin: Writable | undefined;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves when the command and all that it started have ended. It never rejects. */
  readonly exited: Promise<Exit>;
  /** False if it ended before the command could start. */
  readonly started: Promise<boolean>;
  readonly #child: ChildProcess;
  readonly #control: Duplex;
  readonly #supervision: Supervision;
  readonly #ended = new AbortController();
  #table: ProcessTable | undefined;
  #firstPid: number | undefined;
  #stoppedBy: Exit["stoppedBy"];
  #dials = 0;

  constructor(child: ChildProcess, supervision: Supervision) {
    this.#child = child;
    this.#supervision = supervision;
    this.stdin = child.stdin?.on("error", () => {});
    this.stdout = kept(child.stdout);
    this.stderr = kept(child.stderr);
    this.#control = (child.stdio[3] as Duplex).on("error", () => {});
    this.#control.write(`${JSON.stringify(supervision.launch)}\n`);
    this.started = this.#start();
    this.exited = this.#finish();
  }

  async stop(): Promise<void> {
    this.#kill("abort");
    await this.exited;
  }

  /** Calls back once the command has worked for `cpuMs`, or waited for `wallMs`. Gives the function that cancels it. */
  deadline(limits: { cpuMs: number; wallMs: number }, onOverrun: () => void): () => void {
    return cpuDeadline(this.#child.pid, limits, onOverrun);
  }

  async listeningPorts(): Promise<number[]> {
    const ports = this.#ended.signal.aborted ? [] : ((await this.#table?.listeningPorts()) ?? []);
    return ports.filter((port) => !this.#supervision.launch.forwards.some((own) => own.port === port));
  }

  /**
   * Connects to a server inside. The supervisor calls back on a socket in a folder that it can't write,
   * so the service never opens a path that the command could have replaced.
   */
  async connect(port: number): Promise<Duplex> {
    if (!Number.isInteger(port) || port < 1 || port > 65_535) {
      throw new SandboxError(`${port} isn't a port. Use a whole number from 1 to 65535.`);
    }
    const name = `${this.#dials++}.sock`;
    const signal = AbortSignal.any([this.#ended.signal, AbortSignal.timeout(DIAL_MS)]);
    const listener = createServer({ allowHalfOpen: true });
    listener.maxConnections = 1;
    let socket: Socket | undefined;
    try {
      await once(listener.listen(join(this.#supervision.privateDir, name)), "listening");
      const dial: Dial = { port, socketPath: join(this.#supervision.dialDir, name) };
      this.#control.write(`${JSON.stringify(dial)}\n`);
      socket = (await once(listener, "connection", { signal }))[0] as Socket;
      await once(
        socket.on("error", () => {}),
        "readable",
        { signal },
      );
      if (String(socket.read(1)) !== "+") {
        throw new Error("The connection was refused.");
      }
      return socket;
    } catch (cause) {
      socket?.destroy();
      throw new SandboxError(`Nothing answers on port ${port} in the sandbox.`, { cause });
    } finally {
      listener.close();
    }
  }

  async #start(): Promise<boolean> {
    const isReady = new Promise<boolean>((resolve) => {
      this.#control.once("data", () => resolve(true)).once("close", () => resolve(false));
    });
    if (this.#supervision.launch.leadsGroup) {
      this.#table = new ProcessTable("/proc", this.#child.pid);
    } else {
      const info = await text(this.#child.stdio[4] as Readable).catch(() => "");
      this.#firstPid = Number(/"child-pid":\s*(\d+)/.exec(info)?.[1]) || undefined;
      this.#table = new ProcessTable(`/proc/${this.#firstPid}/root/proc`);
    }
    // Until the supervisor runs, that /proc is still the host's.
    if (await isReady) {
      void this.#watch(this.#table);
      void runInBackground(this.#firstPid ?? this.#child.pid);
    }
    return isReady;
  }

  async #watch(table: ProcessTable): Promise<void> {
    while (!this.#ended.signal.aborted) {
      const pids = await table.pids();
      if (pids.length > MAX_PROCESSES) {
        this.#kill("processes");
      } else if ((await table.memoryMb(pids)) > this.#supervision.memoryMb) {
        this.#kill("memory");
      }
      await sleep(WATCH_MS, undefined, { ref: false });
    }
  }

  async #finish(): Promise<Exit> {
    const { timeoutMs, signal, privateDir } = this.#supervision;
    const timer = timeoutMs === undefined ? undefined : setTimeout(() => this.#kill("timeout"), timeoutMs);
    signal?.addEventListener("abort", () => this.#kill("abort"), { signal: this.#ended.signal });
    let report = "";
    this.#control.on("data", (chunk: Buffer) => {
      report = (report + chunk.toString("latin1", 0, 8)).slice(0, 8);
    });
    const reported = new Promise((resolve) => this.#control.once("close", resolve));
    const exit = once(this.#child, "exit").catch(() => {});
    // If the host runs out of memory between two looks, the kernel picks the sandbox and not the service.
    await writeFile(`/proc/${this.#child.pid}/oom_score_adj`, "1000").catch(() => {});
    await exit;
    this.#ended.abort();
    clearTimeout(timer);
    await Promise.all([reported, this.started]);
    while (this.#firstPid && (await isRunning(this.#firstPid))) {
      await sleep(2);
    }
    await rm(privateDir, { recursive: true, force: true }).catch(() => {});
    const code = /^\+\d+$/.test(report) ? Number(report) : null;
    return this.#stoppedBy ? { code: null, stoppedBy: this.#stoppedBy } : { code };
  }

  #kill(reason: Exit["stoppedBy"]): void {
    const { pid, exitCode, signalCode } = this.#child;
    if (pid === undefined || pid <= 1 || exitCode !== null || signalCode !== null) {
      return;
    }
    this.#stoppedBy ??= reason;
    // Covers the instant before bubblewrap has tied the sandbox's life to its own.
    this.#control.destroy();
    try {
      // The child is not reaped yet, so the id is still that of the group which it leads.
      process.kill(-pid, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  }
}
