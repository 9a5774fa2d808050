import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { hasCode, RequestError } from "../../platform/errors.ts";
import { hashOf } from "../checks.ts";
import { BackendProcess } from "./backend-process.ts";
import { setupScripts } from "./setup.ts";

/** Raise it, and upgrade older folders, whenever setup.sql or Postgres's major version changes. */
const FORMAT = "1";
const CREATE_MS = 180_000;

/** Makes the folders of embedded databases, by copying an empty one that is made once. */
export class Clusters {
  readonly #cacheDir: string;
  #making: Promise<string> | undefined;

  constructor(cacheDir: string) {
    this.#cacheDir = cacheDir;
  }

  /** After a crash the folder is whole or absent. */
  async ensure(dir: string): Promise<void> {
    if (!existsSync(dir)) {
      const partial = `${dir}.partial`;
      await rm(partial, { recursive: true, force: true });
      await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
      await cp(await this.empty(), partial, { recursive: true });
      await rename(partial, dir);
    }
    if ((await readFile(join(dir, "format"), "utf8")) !== FORMAT) {
      const message = "This app's database was written by a newer Stagewright. Upgrade Stagewright.";
      throw new RequestError(503, "backend_too_new", message);
    }
  }

  empty(): Promise<string> {
    this.#making ??= this.#findOrMake().finally(() => {
      this.#making = undefined;
    });
    return this.#making;
  }

  async #findOrMake(): Promise<string> {
    const pglite = dirname(createRequire(import.meta.url).resolve("@electric-sql/pglite"));
    const recipe = [FORMAT, await readFile(join(pglite, "..", "package.json"), "utf8"), setupScripts()];
    const dir = join(this.#cacheDir, `empty-backend-${hashOf(recipe).slice(0, 16)}`);
    if (existsSync(dir)) {
      return dir;
    }
    const partial = `${dir}.${randomUUID()}`;
    await mkdir(partial, { recursive: true });
    const child = new BackendProcess(partial);
    try {
      await child.run("create", null, CREATE_MS);
      await writeFile(join(partial, "format"), FORMAT);
      await rename(partial, dir);
    } catch (error) {
      // Another service that shares the cache got there first.
      if (!hasCode(error, "ENOTEMPTY", "EEXIST")) {
        throw error;
      }
    } finally {
      await child.kill();
      await rm(partial, { recursive: true, force: true });
    }
    return dir;
  }
}
