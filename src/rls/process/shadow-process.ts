import { type ChildProcess, fork } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Finding, type SqlCheckResult, SqlGateError } from "../schemas.ts";
import { imagePath, readImage, writeImage } from "./image-cache.ts";
import type { Job, Reply, Request } from "./messages.ts";

const START_MS = 120_000;
const ENTRY = new URL(`./child${extname(import.meta.url)}`, import.meta.url);

/** A confined child process that holds one shadow database and runs one job at a time. */
export class ShadowProcess {
  readonly #child: ChildProcess;
  readonly #exited: Promise<void>;
  readonly #cacheDir: string | undefined;
  readonly #inbox: Reply[] = [];
  #wake: () => void = () => {};
  #started = false;
  #usable = true;

  constructor(cacheDir?: string) {
    this.#cacheDir = cacheDir;
    this.#child = fork(ENTRY, {
      env: {},
      execArgv: confinement(),
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    let lastOutput = "";
    this.#child.stderr?.on("data", (chunk: Buffer) => {
      lastOutput = (lastOutput + chunk.toString()).slice(-600);
    });
    this.#child.on("message", (reply: Reply) => this.#deliver(reply));
    this.#exited = new Promise((resolve) => {
      const end = (reason: string): void => {
        this.#usable = false;
        this.#deliver({ type: "failed", reason });
        resolve();
      };
      this.#child.on("error", (error) => end(error.message));
      this.#child.on("exit", () => end(this.#started ? "it ran out of memory or crashed" : lastOutput));
    });
  }

  get usable(): boolean {
    return this.#usable;
  }

  /** An idle shadow must not keep its program from ending. */
  holdEventLoop(hold: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr]) {
      (handle as Partial<Pick<ChildProcess, "ref" | "unref">> | null)?.[hold ? "ref" : "unref"]?.();
    }
  }

  async started(signal: AbortSignal): Promise<void> {
    if (this.#started) {
      return;
    }
    const path = this.#cacheDir === undefined ? undefined : await imagePath(this.#cacheDir);
    const image = path === undefined ? undefined : await readImage(path);
    this.#send({ type: "start", image, wantImage: path !== undefined });
    const reply = await this.#next(START_MS, signal);
    if (reply.type !== "started") {
      this.#usable = false;
      const reason = reply.type === "failed" ? reply.reason : reply.type;
      throw new SqlGateError("unavailable", `The shadow database didn't start: ${reason}`);
    }
    this.#started = true;
    if (path !== undefined && reply.image) {
      await writeImage(path, reply.image);
    }
  }

  async run(job: Job, timeoutMs: number, signal: AbortSignal): Promise<SqlCheckResult> {
    await this.started(signal);
    const deadline = Date.now() + timeoutMs;
    // DDL on an empty database is quick, so endless SQL needn't hold the pool for the whole deadline.
    const characters = job.files.reduce((sum, file) => sum + file.sql.length, 0);
    this.#send({ type: "job", job });
    let reply = await this.#next(Math.min(timeoutMs, 10_000 + characters / 20), signal);
    const applied = reply.type === "applied";
    if (applied) {
      reply = await this.#next(deadline - Date.now(), signal);
    }
    if (reply.type === "result") {
      this.#usable &&= reply.reusable;
      return reply.result;
    }
    this.#usable = false;
    return unfinished(applied, reply.type === "failed" ? reply.reason : reply.type);
  }

  async stop(): Promise<void> {
    this.#usable = false;
    this.holdEventLoop(true);
    this.#child.kill("SIGKILL");
    await this.#exited;
  }

  #send(request: Request): void {
    // A closed channel means the child has ended, which its exit reports.
    this.#child.send(request, () => {});
  }

  #deliver(reply: Reply): void {
    this.#inbox.push(reply);
    this.#wake();
  }

  async #next(timeoutMs: number, signal: AbortSignal): Promise<Reply> {
    if (this.#inbox.length === 0 && !signal.aborted) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const wake = (): void => resolve();
      const timer = setTimeout(wake, Math.max(timeoutMs, 0));
      this.#wake = wake;
      signal.addEventListener("abort", wake);
      await promise;
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
    }
    this.#usable &&= !signal.aborted;
    signal.throwIfAborted();
    return this.#inbox.shift() ?? { type: "failed", reason: "it passed its deadline" };
  }
}

/** The child reads code and nothing else. It can't write a file or start a program. */
export function confinement(): string[] {
  const library = fileURLToPath(new URL("..", import.meta.url));
  const packageFolders = (createRequire(import.meta.url).resolve.paths("zod") ?? []).filter(
    (folder) => folder.endsWith("node_modules") && existsSync(folder),
  );
  // Linked installs keep the real files in a store above the folder that holds the links.
  const store = /^.*?[\\/]node_modules(?=[\\/])/.exec(library) ?? [];
  const readable = new Set([
    realpathSync(library),
    join(dirname(dirname(library)), "package.json"),
    ...store,
    ...packageFolders.flatMap((folder) => [folder, realpathSync(folder)]),
  ]);
  return [
    "--permission",
    ...[...readable].map((path) => `--allow-fs-read=${path}`),
    // For the watchdog, and for the formatter of generated types.
    "--allow-worker",
    "--allow-addons",
    "--no-warnings",
    // Optimising Postgres's huge functions costs hundreds of megabytes, and a check is too short to gain.
    "--liftoff-only",
    "--max-old-space-size=512",
    // Postgres must reach its own stack limit, an ordinary error, before V8 reaches this one.
    `--stack-size=${process.platform === "win32" ? 900 : 4000}`,
  ];
}

function unfinished(applied: boolean, reason: string): SqlCheckResult {
  const finding: Finding = applied
    ? {
        code: "unproven",
        severity: "review",
        object: "migration",
        message: `The SQL applies, but probing it didn't finish: ${reason}.`,
        fix: "Look for a policy, view, trigger or function that loops or builds a huge result.",
      }
    : {
        code: "broken",
        severity: "error",
        object: "migration",
        message: `The SQL didn't finish applying to an empty database: ${reason}.`,
        fix: "Remove endless loops, unbounded recursion and bulk data from the migration.",
      };
  return { verdict: applied ? "review" : "reject", findings: [finding], openings: {}, grid: [] };
}
