import { extname } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { Tinypool } from "tinypool";
import { messageOf, Refusal } from "../../platform/errors.ts";
import type { GlobTask, GrepTask } from "./search-worker.ts";
import type { Stage } from "./stage.ts";
import { isBinary } from "./text-file.ts";

const MAX_THREADS = 8;

type GlobQuery = { pattern: string; path?: string };
type GrepQuery = GlobQuery & { glob?: string; ignoresCase?: boolean; most: number };

/** Runs agents' patterns on worker threads under a deadline, since any pattern may backtrack for ever. */
export class Searches {
  readonly #seconds: number;
  readonly #threads = pLimit(MAX_THREADS);
  // One search at a time for each stage, so that one run can't fill the pool.
  readonly #turns = new WeakMap<Stage, LimitFunction>();
  readonly #pool = new Tinypool({
    filename: new URL(`./search-worker${extname(import.meta.url)}`, import.meta.url).href,
    minThreads: 1,
    maxThreads: MAX_THREADS,
    idleTimeout: 10_000,
  });

  constructor(seconds: number) {
    this.#seconds = seconds;
  }

  /** Paths from the project root. The pattern is relative to `path`. */
  async glob(stage: Stage, { pattern, path }: GlobQuery, signal: AbortSignal): Promise<string[]> {
    if (/^\/|(^|\/)\.\.(\/|$)/.test(pattern)) {
      throw new Refusal(
        "The pattern leaves the project. Give it relative to the root, such as src/**/*.tsx.",
      );
    }
    const all = stage.list(path);
    const folder = stage.policy.readablePath(path ?? "");
    const prefix = folder === "" || all.includes(folder) ? "" : `${folder}/`;
    const paths = all.map((file) => file.slice(prefix.length));
    const found = await this.#run(stage, "glob", { pattern, paths }, signal);
    return found.map((file) => prefix + file);
  }

  /** Lines as `path:line:text`. There is one more than `most` when some were left out. */
  async grep(
    stage: Stage,
    { pattern, path, glob, ignoresCase, most }: GrepQuery,
    signal: AbortSignal,
  ): Promise<string[]> {
    const filter = glob && !glob.includes("/") ? `**/${glob}` : glob;
    const paths = filter ? await this.glob(stage, { pattern: filter, path }, signal) : stage.list(path);
    const files = paths.flatMap((file): [string, string][] => {
      const bytes = stage.tree.files.get(file);
      return bytes && !isBinary(bytes) ? [[file, new TextDecoder().decode(bytes)]] : [];
    });
    // Models write ripgrep's `(?i)`, which JavaScript spells as a flag.
    const flags = ignoresCase || pattern.startsWith("(?i)") ? "i" : "";
    return this.#run(stage, "grep", { pattern: pattern.replace(/^\(\?i\)/, ""), flags, files, most }, signal);
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  #run(stage: Stage, name: string, task: GlobTask | GrepTask, signal: AbortSignal): Promise<string[]> {
    const turn = this.#turns.get(stage) ?? pLimit(1);
    this.#turns.set(stage, turn);
    return turn(() => this.#threads(() => this.#runWithDeadline(name, task, signal)));
  }

  async #runWithDeadline(name: string, task: GlobTask | GrepTask, signal: AbortSignal): Promise<string[]> {
    const deadline = AbortSignal.timeout(this.#seconds * 1000);
    try {
      return await this.#pool.run(task, { name, signal: AbortSignal.any([signal, deadline]) });
    } catch (error) {
      signal.throwIfAborted();
      throw new Refusal(
        deadline.aborted
          ? "The pattern was too slow and the search was stopped. Simplify it: avoid nested repeats such as (a+)+."
          : `The pattern is invalid (${messageOf(error)}). Escape special characters with a backslash.`,
      );
    }
  }
}
