import { RequestError } from "../../platform/errors.ts";
import type { Standing } from "../../rls/replay/replay.ts";
import { refusedByPostgres } from "../backend.ts";
import { hashOf } from "../checks.ts";
import { MIGRATIONS, type Migration, pathIn } from "../migration-files.ts";
import { BackendProcess } from "./backend-process.ts";
import type { Applied, Jobs, Keys, WireRequest, WireResponse } from "./messages.ts";

/** One running embedded database. */
export class Instance {
  readonly #process: BackendProcess;
  readonly applied: Applied[];
  /** So that a file that can't be applied isn't tried again for each request. */
  #refused: { hash: string; error: Error } | undefined;
  /** The first request also loads the APIs, and the first after a migration reads the schema. */
  #isWarm = false;

  private constructor(child: BackendProcess, applied: Applied[]) {
    this.#process = child;
    this.applied = applied;
  }

  static async open(dir: string, keys: Keys, { isScratch = false } = {}): Promise<Instance> {
    const child = new BackendProcess(dir);
    return new Instance(child, await child.run("open", { ...keys, isScratch }));
  }

  get isAlive(): boolean {
    return this.#process.isAlive;
  }

  run<Job extends keyof Jobs>(job: Job, input: Parameters<Jobs[Job]>[0]) {
    this.#isWarm &&= job !== "apply" && job !== "seed";
    return this.#process.run(job, input);
  }

  async apply({ version, name, sql }: Migration, standing: Standing = "new"): Promise<void> {
    const hash = hashOf(sql);
    const failure = await this.run("apply", { version, name, sql, hash, standing });
    if (failure) {
      throw refusedByPostgres(failure.code, failure.message);
    }
    this.applied.push({ version, name, hash });
  }

  /** Applies the files that came by import or push. A file that a move to Supabase renumbered is not new. */
  async catchUp(files: Migration[], beforeFirst?: (file: Migration) => Promise<void>): Promise<void> {
    let prepare = this.#refused && this.#refused.hash === hashOf(files) ? undefined : beforeFirst;
    const isSame = (a: Applied, b: Migration) => a.version === b.version && a.name === b.name;
    const unclaimed = new Set(this.applied.filter((row) => !files.some((file) => isSame(row, file))));
    for (const file of files.filter((candidate) => !this.applied.some((row) => isSame(row, candidate)))) {
      const hash = hashOf(file.sql);
      const renamed = [...unclaimed].find((row) => row.version === file.version || row.hash === hash);
      if (renamed) {
        unclaimed.delete(renamed);
      } else {
        await prepare?.(file);
        prepare = undefined;
        await this.#applyFromGit(file, hashOf(files), file === files.at(-1) ? "latest" : "old");
      }
    }
  }

  async warmUp(): Promise<void> {
    if (!this.#isWarm) {
      await this.run("warmUp", null);
      this.#isWarm = true;
    }
  }

  async serve(request: WireRequest): Promise<WireResponse> {
    await this.warmUp();
    return this.run("serve", request);
  }

  async close(): Promise<void> {
    // What a failed close leaves, the next start recovers from the log.
    await this.run("close", null).catch(() => undefined);
    await this.#process.kill();
  }

  kill(): Promise<void> {
    return this.#process.kill();
  }

  async #applyFromGit(file: Migration, hash: string, standing: Standing): Promise<void> {
    if (this.#refused?.hash === hash) {
      throw this.#refused.error;
    }
    await this.apply(file, standing).catch((cause: Error) => {
      const message = `${pathIn(MIGRATIONS, file)} could not be applied. Correct or remove it in git. ${cause.message}`;
      this.#refused = { hash, error: new RequestError(409, "history_failed", message) };
      throw this.#refused.error;
    });
  }
}
