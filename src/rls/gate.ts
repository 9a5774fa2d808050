import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import { z } from "zod";
import { assertWithinLimits, parseInput, scriptsAmong } from "./input.ts";
import type { Examined } from "./probe/examine.ts";
import { imagePath } from "./process/image-cache.ts";
import type { Answer, Job } from "./process/messages.ts";
import { ShadowProcess } from "./process/shadow-process.ts";
import type { AppDescription } from "./roles/description.ts";
import {
  type Access,
  accessSchema,
  type ReplayReport,
  type SourceFile,
  type SqlCheckInput,
  type SqlCheckResult,
  type SqlFile,
  SqlGateError,
  sourceFileSchema,
  sqlCheckInputSchema,
  sqlFileSchema,
} from "./schemas.ts";

export interface SqlGateOptions {
  /** Shadow databases at work at once, each in a process of its own. Default 1. */
  concurrency?: number;
  /** The processor time that one check may take. By default 60 s, and 4 s more for each object that it probes. */
  timeoutMs?: number;
  /** A shadow database stops after this long without work. Default 60,000. */
  idleMs?: number;
  /** Keeps an image of the empty shadow database, so that later starts skip initdb. */
  cacheDir?: string;
}

export interface CheckOptions {
  signal?: AbortSignal;
  /** Also return `types`, the text of `database.types.ts`. */
  types?: boolean;
  /** Told before each step of probing. */
  onProgress?: (progress: { done: number; total: number; step: string }) => void;
  /** `false` probes everything, also what an earlier check of the same history has probed. */
  incremental?: boolean;
}

const MAX_QUEUED = 64;

/**
 * Proves who can reach each row by trying migrations on a shadow Postgres.
 *
 * @example
 * const gate = new SqlGate();
 * const { verdict, findings } = await gate.check({ sql, access: { posts: ["public_read"] } });
 * await gate.close();
 */
export class SqlGate {
  readonly #options: SqlGateOptions;
  readonly #limit: LimitFunction;
  readonly #shadows = new Set<ShadowProcess>();
  readonly #idle = new Map<ShadowProcess, NodeJS.Timeout>();
  /** By the files that the schema was built from, or built on. */
  readonly #examined = new LRUCache<string, Examined>({ max: 200 });
  readonly #closing = new AbortController();
  #warming: Promise<void> | undefined;

  constructor(options: SqlGateOptions = {}) {
    this.#options = options;
    this.#limit = pLimit(options.concurrency ?? 1);
  }

  /** Judges one migration by what it adds to, or worsens in, its history. */
  async check(input: SqlCheckInput, options: CheckOptions = {}): Promise<SqlCheckResult> {
    const { history = [], sql, access = {} } = parseInput(sqlCheckInputSchema, input);
    const files = [...nameHistory(history), { name: "migration", sql }];
    return this.#run({ task: "migration", files, access, types: options.types ?? false }, options);
  }

  /** Judges the state that the files leave when applied in the given order. `code`, the app's source files, shows who sets what and which queries a fix must keep. */
  async checkFiles(
    files: SqlFile[],
    options: CheckOptions & { access?: Access; code?: SourceFile[] } = {},
  ): Promise<SqlCheckResult> {
    const job: Job = {
      task: "end-state",
      files: parseInput(z.array(sqlFileSchema), files),
      access: parseInput(accessSchema, options.access ?? {}),
      types: options.types ?? false,
      code: options.code && scriptsAmong(parseInput(z.array(sourceFileSchema), options.code)),
    };
    return this.#run(job, options);
  }

  /** The text of `database.types.ts` for a history, which is applied but not judged. */
  async types(history: string[], options: { signal?: AbortSignal } = {}): Promise<string> {
    const files = nameHistory(parseInput(z.array(z.string()), history));
    const result = await this.#run({ task: "replay", files, access: {}, types: true }, options);
    if (result.types === undefined || result.verdict === "reject") {
      throw refusal(result);
    }
    return result.types;
  }

  /** Applies the files as a history, without judging them, and says what had to be left out. */
  async replay(
    files: SqlFile[],
    options: Pick<CheckOptions, "signal" | "types"> = {},
  ): Promise<ReplayReport & { types?: string }> {
    const job: Job = {
      task: "replay",
      files: parseInput(z.array(sqlFileSchema), files),
      access: {},
      types: options.types ?? false,
    };
    const result = await this.#run(job, options);
    if (!result.replay) {
      throw refusal(result);
    }
    return { ...result.replay, ...(result.types && { types: result.types }) };
  }

  /** The roles of the app that the files make, and rows to try it with. Nothing is judged. */
  async describe(files: SqlFile[], options: Pick<CheckOptions, "signal"> = {}): Promise<AppDescription> {
    const job: Job = {
      task: "describe",
      files: parseInput(z.array(sqlFileSchema), files),
      access: {},
      types: false,
    };
    assertWithinLimits(job.files, job.access);
    const { result, description } = await this.#answer(job, options);
    if (!description) {
      throw refusal(result);
    }
    return description;
  }

  /** Starts a shadow database ahead of the first check. */
  async warm(): Promise<void> {
    if (!this.#warming && this.#shadows.size === 0) {
      this.#warming = this.#withShadow((shadow, signal) => shadow.started(signal)).finally(() => {
        this.#warming = undefined;
      });
    }
    await this.#warming;
  }

  /** Makes the cached image that shadows start from, if there is none, and leaves no shadow running for it. */
  async prepare(): Promise<void> {
    const { cacheDir } = this.#options;
    if (cacheDir !== undefined && !existsSync(await imagePath(cacheDir))) {
      await this.#withShadow((shadow, signal) => shadow.started(signal).finally(() => shadow.stop()));
    }
  }

  /** Stops every shadow database. Checks under way are rejected. */
  async close(): Promise<void> {
    this.#closing.abort(new SqlGateError("unavailable", "The SQL gate was closed. Make a new one."));
    await Promise.all([...this.#shadows].map((shadow) => this.#retire(shadow)));
  }

  async #run(job: Job, options: CheckOptions): Promise<SqlCheckResult> {
    assertWithinLimits(job.files, job.access);
    const history = job.task === "migration" ? job.files.slice(0, -1) : job.files;
    const keys = keysOfPrefixes(history, job.code ? hash("sha256", JSON.stringify(job.code)) : "");
    const known =
      options.incremental === false
        ? undefined
        : keys.map((key) => this.#examined.get(key)).findLast(Boolean);
    const { result, examined } = await this.#answer({ ...job, known }, options);
    const next = job.task === "migration" ? [job.files.at(-1)?.sql, result.recordedSql] : [];
    const longer = next.flatMap((sql) => (sql ? keyAfter(keys.at(-1) ?? "", sql) : []));
    for (const key of examined ? [...keys.slice(-1), ...longer] : []) {
      this.#examined.set(key, examined);
    }
    return result;
  }

  /** A stalled or crashed shadow says nothing about the SQL, so a new one gets the job. */
  async #answer(job: Job, { signal, onProgress }: CheckOptions): Promise<Answer> {
    const { timeoutMs } = this.#options;
    const attempt = () =>
      this.#withShadow(
        (shadow, stop) =>
          shadow.run(job, timeoutMs, stop, ({ done, total, untried: [step = ""] }) =>
            onProgress?.({ done, total, step }),
          ),
        signal,
      );
    // Waiting for the shadow that is starting beats starting another beside it.
    await this.#warming?.catch(() => {});
    const first = await attempt();
    const last = "interrupted" in first ? await attempt() : first;
    if ("interrupted" in last && last.interrupted === "stalled") {
      throw new SqlGateError(
        "unavailable",
        "The shadow database stalled twice. The machine may be overloaded; try again.",
      );
    }
    return last;
  }

  async #withShadow<T>(
    work: (shadow: ShadowProcess, signal: AbortSignal) => Promise<T>,
    callerSignal?: AbortSignal,
  ): Promise<T> {
    const signal = AbortSignal.any([this.#closing.signal, ...(callerSignal ? [callerSignal] : [])]);
    signal.throwIfAborted();
    if (this.#limit.pendingCount >= MAX_QUEUED) {
      throw new SqlGateError("busy", `${MAX_QUEUED} SQL checks are already waiting. Try again shortly.`);
    }
    // A caller who gives up while queued is answered at once, not when its turn comes.
    const abandoned = Promise.withResolvers<never>();
    const abandon = (): void => abandoned.reject(signal.reason);
    signal.addEventListener("abort", abandon);
    const done = this.#limit(async () => {
      signal.throwIfAborted();
      const shadow = this.#take();
      try {
        return await work(shadow, signal);
      } finally {
        await this.#release(shadow);
      }
    });
    try {
      return await Promise.race([done, abandoned.promise]);
    } finally {
      signal.removeEventListener("abort", abandon);
    }
  }

  #take(): ShadowProcess {
    // The shadow that worked last is the likeliest to hold the history already.
    for (const [shadow, timer] of [...this.#idle].toReversed()) {
      clearTimeout(timer);
      this.#idle.delete(shadow);
      if (shadow.usable) {
        shadow.holdEventLoop(true);
        return shadow;
      }
      this.#shadows.delete(shadow);
    }
    const shadow = new ShadowProcess(this.#options.cacheDir);
    this.#shadows.add(shadow);
    return shadow;
  }

  async #release(shadow: ShadowProcess): Promise<void> {
    if (!shadow.usable) {
      return this.#retire(shadow);
    }
    shadow.holdEventLoop(false);
    const timer = setTimeout(() => void this.#retire(shadow), this.#options.idleMs ?? 60_000);
    this.#idle.set(shadow, timer.unref());
  }

  async #retire(shadow: ShadowProcess): Promise<void> {
    clearTimeout(this.#idle.get(shadow));
    this.#idle.delete(shadow);
    await shadow.stop();
    this.#shadows.delete(shadow);
  }
}

/** One check on a gate of its own. Keep a {@link SqlGate} to check more than once. */
export async function checkSql(
  input: SqlCheckInput,
  options: CheckOptions & Pick<SqlGateOptions, "timeoutMs" | "cacheDir"> = {},
): Promise<SqlCheckResult> {
  const gate = new SqlGate(options);
  try {
    return await gate.check(input, options);
  } finally {
    await gate.close();
  }
}

function nameHistory(history: string[]): SqlFile[] {
  return history.map((sql, index) => ({ name: `history[${index}]`, sql }));
}

function keyAfter(key: string, sql: string): string {
  return hash("sha256", key + sql);
}

function keysOfPrefixes(files: SqlFile[], start: string): string[] {
  let key = start;
  return files.map(({ sql }) => {
    key = keyAfter(key, sql);
    return key;
  });
}

function refusal({ findings }: SqlCheckResult): SqlGateError {
  const reasons = findings.map(({ object, message, fix }) => `${object}: ${message} ${fix}`);
  return new SqlGateError("invalid_input", reasons.join("\n"));
}
