import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { text } from "node:stream/consumers";
import { type Bubblewrap, findBubblewrap, INNER_PATH, mountArgs, RUN_DIR } from "./bubblewrap.ts";
import { checkMounts, hostPath, linkNestedMounts } from "./mounts.ts";
import { SandboxError, type SpawnOptions } from "./options.ts";
import { tempFolder } from "./owned-folders.ts";
import { BACKGROUND } from "./priority.ts";
import { SandboxedProcess } from "./sandboxed-process.ts";
import { type Launch, supervise } from "./supervisor.ts";

export type { Exit, Forward, Mount, SpawnOptions } from "./options.ts";
export { SandboxError, type SandboxedProcess };

const DEFAULT_MEMORY_MB = 2048;
const SUPERVISOR = [process.execPath, "--disable-sigusr1", "-e", `(${supervise})()`];
// The kernel's own bound on threads, for what happens between two looks at the process table.
const KERNEL_LIMITS = ["/usr/bin/prlimit", "--nproc=4096", "--core=0", "--"];

export type SandboxStatus =
  { available: true; kind: "bubblewrap" | "none" } | { available: false; fix: string };

type Plan = { argv: string[]; launch: Launch; dialDir: string };

async function confined(bubblewrap: Bubblewrap, options: SpawnOptions, privateDir: string): Promise<Plan> {
  const { command, cwd, env, forwards = [], memoryMb = DEFAULT_MEMORY_MB } = options;
  const innerSocket = (port: number) => `${RUN_DIR}/forwards/${port}.sock`;
  const sockets = forwards.map(({ port, socketPath }) => ({ source: socketPath, target: innerSocket(port) }));
  return {
    argv: [
      ...[bubblewrap.program, ...bubblewrap.args, "--info-fd", "4"],
      ...(await mountArgs(bubblewrap, [...options.mounts, ...sockets], privateDir, memoryMb)),
      ...(existsSync("/usr/bin/prlimit") ? KERNEL_LIMITS : []),
      ...SUPERVISOR,
    ],
    launch: {
      command,
      cwd,
      env: { PATH: INNER_PATH, HOME: "/tmp", ...env },
      forwards: forwards.map(({ port }) => ({ port, socketPath: innerSocket(port) })),
      leadsGroup: false,
      priority: BACKGROUND,
    },
    dialDir: `${RUN_DIR}/dial`,
  };
}

async function unconfined(options: SpawnOptions, privateDir: string, searchPath = ""): Promise<Plan> {
  const { command, cwd, env, mounts, forwards = [] } = options;
  await linkNestedMounts(mounts);
  const given = Object.entries(env).map(([name, value]) => [name, hostPath(value, mounts)]);
  const PATH = [dirname(process.execPath), searchPath].join(delimiter);
  return {
    argv: SUPERVISOR,
    launch: {
      command: command.map((word) => hostPath(word, mounts)),
      cwd: hostPath(cwd, mounts),
      env: { PATH, HOME: privateDir, ...Object.fromEntries(given) },
      forwards,
      leadsGroup: true,
      priority: BACKGROUND,
    },
    dialDir: privateDir,
  };
}

/**
 * Runs untrusted commands with a read-only system, the given mounts and no network.
 *
 * @example
 * const mounts = [{ source: folder, target: "/app", writable: true }];
 * const build = await sandbox.spawn({ command: ["npm", "run", "build"], cwd: "/app", mounts, env: {} });
 * const [output, errors, { code }] = await Promise.all([text(build.stdout), text(build.stderr), build.exited]);
 */
export class Sandbox {
  readonly #optOut: boolean;
  readonly #searchPath: string | undefined;
  readonly #running = new Set<SandboxedProcess>();
  #found: ReturnType<typeof findBubblewrap> | undefined;
  #isClosed = false;

  /** `optOut` runs commands unconfined. `searchPath` is where bubblewrap and npm are looked for. */
  constructor({ optOut = false, searchPath = process.env.PATH } = {}) {
    this.#optOut = optOut;
    this.#searchPath = searchPath;
  }

  async check(): Promise<SandboxStatus> {
    if (this.#optOut) {
      return { available: true, kind: "none" };
    }
    const found = await this.#find();
    return "fix" in found ? { available: false, ...found } : { available: true, kind: "bubblewrap" };
  }

  /** Resolves once the command runs. Rejects with a SandboxError, or with the reason of an aborted signal. */
  async spawn(options: SpawnOptions): Promise<SandboxedProcess> {
    const { signal, timeoutMs, memoryMb = DEFAULT_MEMORY_MB } = options;
    const bubblewrap = this.#optOut ? undefined : await this.#find();
    if (bubblewrap && "fix" in bubblewrap) {
      throw new SandboxError(bubblewrap.fix);
    }
    if (bubblewrap) {
      await checkMounts(options.mounts);
    }
    const privateDir = tempFolder();
    const { argv, ...plan } = await (bubblewrap
      ? confined(bubblewrap, options, privateDir)
      : unconfined(options, privateDir, this.#searchPath));
    const child = spawn(argv[0] as string, argv.slice(1), {
      env: {},
      detached: true,
      stdio: [options.stdin ? "pipe" : "ignore", "pipe", "pipe", "pipe", bubblewrap ? "pipe" : "ignore"],
    });
    const running = new SandboxedProcess(child, { ...plan, privateDir, memoryMb, timeoutMs, signal });
    this.#running.add(running);
    void running.exited.then(() => this.#running.delete(running));
    if (this.#isClosed || signal?.aborted) {
      await running.stop();
      throw signal?.reason ?? new SandboxError("The service is stopping.");
    }
    if (!(await running.started) && !(await running.exited).stoppedBy) {
      throw new SandboxError(`The sandbox didn't start: ${(await text(running.stderr)).trim()}`);
    }
    return running;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#running].map((running) => running.stop()));
  }

  /** A failure isn't kept, so installing bubblewrap takes effect without a restart. */
  async #find(): ReturnType<typeof findBubblewrap> {
    this.#found ??= findBubblewrap(this.#searchPath);
    const found = await this.#found;
    if ("fix" in found) {
      this.#found = undefined;
    }
    return found;
  }
}
