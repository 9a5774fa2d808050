import { type ChildProcess, fork } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { toFindings, verdictOf } from "../faults.ts";
import { type Finding, type SqlCheckResult, SqlGateError } from "../schemas.ts";
import { imagePath, readImage, writeImage } from "./image-cache.ts";
import type { Answer, Job, Progress, Reply, Request } from "./messages.ts";

const START_MS = 120_000;
/** A process that gets no processor time for this long is stalled. */
const STALL_MS = 8000;
/** Deadlines count processor time, so that a busy machine changes no verdict. */
const CHECK_MS = 60_000;
const STEP_MS = 4000;
const LONGEST_MS = 600_000;
const LISTED_STEPS = 12;
const CRASHED = "it ran out of memory or crashed";
const TOO_LONG = "it passed its deadline";
const ENTRY = new URL(`./child${extname(import.meta.url)}`, import.meta.url);

/** A job that didn't finish through no fault of its SQL, as far as one can tell. Another shadow may finish it. */
export interface Interrupted {
  interrupted: "stalled" | "crashed";
  result: SqlCheckResult;
}

/** A confined child process that holds one shadow database and runs one job at a time. */
export class ShadowProcess {
  readonly #child: ChildProcess;
  readonly #exited: Promise<void>;
  readonly #cacheDir: string | undefined;
  readonly #inbox: Reply[] = [];
  #wake: () => void = () => {};
  #started = false;
  #usable = true;
  #cpu = { usedMs: 0, at: Date.now() };
  #isOutOfMemory = false;

  constructor(cacheDir?: string) {
    this.#cacheDir = cacheDir;
    this.#child = fork(ENTRY, {
      env: {},
      execArgv: confinement(),
      serialization: "advanced",
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    let lastOutput = "";
    this.#child.stderr?.on("data", (chunk: Buffer) => {
      lastOutput = (lastOutput + chunk.toString()).slice(-600);
    });
    if (this.#child.stdout) {
      createInterface(this.#child.stdout).on("line", (line) => {
        this.#isOutOfMemory ||= line === "memory";
        this.#cpu = /^\d+$/.test(line) ? { usedMs: Number(line), at: Date.now() } : this.#cpu;
      });
    }
    this.#child.on("message", (reply: Reply) => this.#deliver(reply));
    this.#exited = new Promise((resolve) => {
      const end = (reason: string): void => {
        this.#usable = false;
        this.#deliver({ type: "failed", reason });
        resolve();
      };
      this.#child.on("error", (error) => end(error.message));
      this.#child.on("close", () => end(this.#started ? CRASHED : lastOutput));
    });
  }

  get usable(): boolean {
    return this.#usable;
  }

  /** An idle shadow must not keep its program from ending. */
  holdEventLoop(hold: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#child.stdout, this.#child.stderr]) {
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
    const reply = (await this.#next(START_MS, signal)) ?? { type: "failed", reason: TOO_LONG };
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

  async run(
    job: Job,
    timeoutMs: number | undefined,
    signal: AbortSignal,
    onProgress?: (progress: Progress) => void,
  ): Promise<Answer | Interrupted> {
    await this.started(signal);
    const start = { usedMs: this.#cpu.usedMs, at: Date.now() };
    // DDL on an empty database is quick, so endless SQL needn't hold the pool for the whole deadline.
    const applyingMs = 10_000 + job.files.reduce((sum, file) => sum + file.sql.length, 0) / 20;
    let progress: Progress | undefined;
    const end = (reason: string): Answer => {
      this.#usable = false;
      return { result: unfinished(progress, reason) };
    };
    this.#send({ type: "job", job });
    for (;;) {
      const reply = await this.#next(250, signal);
      if (reply?.type === "answer") {
        this.#usable &&= reply.reusable;
        return reply.answer;
      }
      if (reply?.type === "failed") {
        const isCrash = reply.reason === CRASHED && !this.#isOutOfMemory;
        return { ...end(reply.reason), ...(isCrash && { interrupted: "crashed" }) };
      }
      if (reply?.type === "progress") {
        progress = { ...reply.progress, soFar: reply.progress.soFar ?? progress?.soFar };
        onProgress?.(progress);
      }
      const usedMs = this.#cpu.usedMs - start.usedMs;
      const isLate =
        usedMs >= (timeoutMs ?? Math.min(CHECK_MS + STEP_MS * (progress?.total ?? 0), LONGEST_MS));
      const idleMs = Date.now() - Math.max(this.#cpu.at, start.at);
      if (!reply && idleMs > STALL_MS) {
        return { ...end("it stalled"), interrupted: "stalled" };
      }
      if (isLate || (!progress && usedMs > applyingMs)) {
        return end(TOO_LONG);
      }
    }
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

  async #next(timeoutMs: number, signal: AbortSignal): Promise<Reply | undefined> {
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
    return this.#inbox.shift();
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

/** What was found so far stands, beside a finding that says what wasn't tried. */
function unfinished(progress: Progress | undefined, reason: string): SqlCheckResult {
  if (!progress?.soFar) {
    const finding: Finding = {
      code: "broken",
      severity: "error",
      object: "migration",
      message: `The SQL didn't finish applying to an empty database: ${reason}.`,
      fix: "Remove endless loops, unbounded recursion and bulk data from the migration.",
    };
    return { verdict: "reject", findings: [finding], openings: {}, grid: [] };
  }
  const { soFar, untried } = progress;
  const more = untried.length > LISTED_STEPS ? `, and ${untried.length - LISTED_STEPS} more` : "";
  const finding: Finding = {
    code: "unproven",
    severity: "review",
    object: "migration",
    message: `The SQL applies, but probing it didn't finish: ${reason}. Not tried: ${untried.slice(0, LISTED_STEPS).join(", ")}${more}.`,
    fix: "Allow more time, or look in the first of these for a policy, view, trigger or function that loops or builds a huge result.",
  };
  const findings = toFindings([...soFar.findings, finding]);
  return { ...soFar, verdict: verdictOf(findings), findings, unfinished: true };
}
