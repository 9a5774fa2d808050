import { rm } from "node:fs/promises";
import { RequestError } from "../../platform/errors.ts";
import type { SqlFile } from "../../rls/index.ts";
import { hashOf } from "../checks.ts";
import type { Clusters } from "../embedded/clusters.ts";
import { Instance } from "../embedded/instance.ts";
import type { Failure, Keys } from "../embedded/messages.ts";

/** What a scratch database starts from. */
export type Recipe = { history: SqlFile[]; seed: SqlFile };

type Parts = { projectId: string; dir: string; keys: Keys; clusters: Clusters };

/** It holds no real row, so the whole of Postgres's message may be shown. */
function failed(code: string, { name }: SqlFile, { code: state, message }: Failure): RequestError {
  return new RequestError(409, code, `${name} failed on an empty database with error ${state}: ${message}`);
}

/** One throwaway database of one project. It does one job at a time, and starts its process for the first. */
export class ScratchDatabase {
  readonly projectId: string;
  readonly #parts: Parts;
  #instance: Instance | undefined;
  #last: Promise<unknown> = Promise.resolve();
  /** The hashes of the files that it was last asked to hold, and of those that it does. */
  #wanted: string[] = [];
  #applied: string[] = [];
  #seed: { hash: string; isUndoable: boolean } | undefined;
  #built: { recipe: Recipe; error?: RequestError } | undefined;
  #isWritten = false;
  #isClosed = false;

  constructor(parts: Parts) {
    this.projectId = parts.projectId;
    this.#parts = parts;
  }

  /** How many of the recipe's migrations it has already, or -1 if it has others and would have to start over. */
  headStart({ history }: Recipe): number {
    const isPrefix = this.#wanted.every((hash, index) => hash === hashOf(history[index]?.sql ?? null));
    return isPrefix ? this.#wanted.length : -1;
  }

  use<Result>(
    recipe: Recipe,
    mayWrite: boolean,
    work: (instance: Instance) => Promise<Result>,
  ): Promise<Result> {
    if (this.#built?.recipe !== recipe) {
      this.#wanted = recipe.history.map(({ sql }) => hashOf(sql));
    }
    return this.#inTurn(async () => {
      const instance = await this.#ready(recipe);
      this.#isWritten ||= mayWrite;
      return work(instance);
    });
  }

  reset(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#isWritten && this.#instance?.isAlive) {
        await this.#instance.run("backToSeed", null);
      }
      this.#isWritten = false;
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#instance?.kill();
    await this.#inTurn(() => this.#discard());
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(work);
    this.#last = Promise.allSettled([result]);
    return result;
  }

  async #ready(recipe: Recipe): Promise<Instance> {
    if (this.#built?.recipe === recipe && this.#built.error) {
      throw this.#built.error;
    }
    if (this.#built?.recipe === recipe && this.#instance?.isAlive) {
      return this.#instance;
    }
    this.#built = undefined;
    const instance = await this.#startedFor(recipe);
    const error = await this.#build(instance, recipe);
    this.#built = { recipe, error };
    if (error) {
      throw error;
    }
    return instance;
  }

  /** The running process if the recipe only adds to what it holds, or else a new one. */
  async #startedFor({ history, seed }: Recipe): Promise<Instance> {
    const hashes = history.map(({ sql }) => hashOf(sql));
    const isPrefix = this.#applied.every((hash, index) => hash === hashes[index]);
    const isSame = hashes.length === this.#applied.length && this.#seed?.hash === hashOf(seed.sql);
    if (this.#instance?.isAlive && isPrefix && (isSame || this.#seed?.isUndoable !== false)) {
      if (this.#seed && !isSame) {
        await this.#instance.run("undoSeed", null);
        this.#seed = undefined;
      }
      return this.#instance;
    }
    await this.#discard();
    if (this.#isClosed) {
      throw new RequestError(503, "stopping", "This check's database was closed.");
    }
    const { dir, keys, clusters } = this.#parts;
    await clusters.ensure(dir);
    this.#instance = await Instance.open(dir, keys, { isScratch: true });
    return this.#instance;
  }

  async #build(instance: Instance, { history, seed }: Recipe): Promise<RequestError | undefined> {
    for (const file of history.slice(this.#applied.length)) {
      const hash = hashOf(file.sql);
      const standing = file === history.at(-1) ? "latest" : "old";
      const failure = await instance.run("apply", {
        ...file,
        version: String(this.#applied.length),
        hash,
        standing,
      });
      if (failure) {
        return failed("history_failed", file, failure);
      }
      this.#applied.push(hash);
    }
    if (this.#seed) {
      return undefined;
    }
    const { failure, isUndoable } = await instance.run("seed", seed);
    this.#seed = { hash: failure ? "" : hashOf(seed.sql), isUndoable };
    this.#isWritten = false;
    return failure && failed("seed_failed", seed, failure);
  }

  async #discard(): Promise<void> {
    await this.#instance?.kill();
    this.#instance = undefined;
    this.#applied = [];
    this.#seed = undefined;
    await rm(this.#parts.dir, { recursive: true, force: true });
  }
}
