import pLimit from "p-limit";
import { RequestError } from "../../platform/errors.ts";
import type { SqlFile } from "../../rls/index.ts";
import { hashOf } from "../checks.ts";
import type { Copies } from "../embedded/copies.ts";
import { FileRefused, runFiles } from "../sql/apply.ts";
import type { AppDatabase } from "../sql/database.ts";
import type { Copy } from "../sql/engine.ts";
import { backToSeed, seed, undoSeed } from "./saved-rows.ts";

/** What a scratch database starts from. */
export type Recipe = { history: SqlFile[]; seed: SqlFile };

/** It holds no real row, so the whole of Postgres's message may be shown. */
function failed(code: string, { file, code: state, message }: FileRefused): RequestError {
  return new RequestError(
    409,
    code,
    `${file.name} failed on an empty database with error ${state}: ${message}`,
  );
}

/** One throwaway database of one project. It does one job at a time, and starts its process for the first. */
export class ScratchDatabase {
  readonly projectId: string;
  readonly #copies: Copies;
  readonly #inTurn = pLimit(1);
  #copy: Copy | undefined;
  /** The hashes of the files that it was last asked to hold, and of those that it does. */
  #wanted: string[] = [];
  #applied: string[] = [];
  #seed: { hash: string; isUndoable: boolean } | undefined;
  #built: { recipe: Recipe; error?: RequestError } | undefined;
  #isClosed = false;

  constructor(projectId: string, copies: Copies) {
    this.projectId = projectId;
    this.#copies = copies;
  }

  /** How many of the recipe's migrations it has already, or -1 if it has others and would have to start over. */
  headStart({ history }: Recipe): number {
    const isPrefix = this.#wanted.every((hash, index) => hash === hashOf(history[index]?.sql ?? null));
    return isPrefix ? this.#wanted.length : -1;
  }

  use<Outcome>(recipe: Recipe, work: (database: AppDatabase) => Promise<Outcome>): Promise<Outcome> {
    if (this.#built?.recipe !== recipe) {
      this.#wanted = recipe.history.map(({ sql }) => hashOf(sql));
    }
    return this.#inTurn(async () => work(await this.#ready(recipe)));
  }

  reset(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#copy && this.#seed) {
        await backToSeed(this.#copy.database).catch((error) =>
          this.#discard().then(() => Promise.reject(error)),
        );
      }
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#copy?.remove();
    await this.#inTurn(() => this.#discard());
  }

  async #ready(recipe: Recipe): Promise<AppDatabase> {
    if (this.#built?.recipe !== recipe) {
      this.#built = undefined;
      this.#built = { recipe, error: await this.#build(await this.#startedFor(recipe), recipe) };
    }
    return this.#built.error ? Promise.reject(this.#built.error) : (this.#copy as Copy).database;
  }

  /** The running one if the recipe only adds to what it holds, or else a new one. */
  async #startedFor({ history, seed: file }: Recipe): Promise<AppDatabase> {
    const hashes = history.map(({ sql }) => hashOf(sql));
    const isPrefix = this.#applied.every((hash, index) => hash === hashes[index]);
    const isSame = hashes.length === this.#applied.length && this.#seed?.hash === hashOf(file.sql);
    if (this.#copy && isPrefix && (isSame || this.#seed?.isUndoable !== false)) {
      if (this.#seed && !isSame) {
        await undoSeed(this.#copy.database);
        this.#seed = undefined;
      }
      return this.#copy.database;
    }
    await this.#discard();
    if (this.#isClosed) {
      throw new RequestError(503, "stopping", "This check's database was closed.");
    }
    this.#copy = await this.#copies.empty();
    return this.#copy.database;
  }

  async #build(database: AppDatabase, { history, seed: file }: Recipe): Promise<RequestError | undefined> {
    try {
      for (const next of history.slice(this.#applied.length)) {
        await runFiles(database, [next], next === history.at(-1) ? "latest" : "old");
        this.#applied.push(hashOf(next.sql));
      }
    } catch (error) {
      return error instanceof FileRefused ? failed("history_failed", error) : Promise.reject(error);
    }
    if (this.#seed) {
      return undefined;
    }
    const { failure, isUndoable } = await seed(database, file);
    this.#seed = { hash: failure ? "" : hashOf(file.sql), isUndoable };
    return failure && failed("seed_failed", failure);
  }

  async #discard(): Promise<void> {
    await this.#copy?.remove();
    this.#copy = undefined;
    this.#built = undefined;
    this.#applied = [];
    this.#seed = undefined;
  }
}
