import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { hasCode, RequestError, undefinedIfMissing } from "../../platform/errors.ts";
import { hashOf } from "../checks.ts";
import { DROP_TEMPLATES, SETUP, UPGRADE } from "../sql/setup.ts";
import { BackendProcess } from "./backend-process.ts";
import { copyFolder } from "./folders.ts";

/** Raise it, and upgrade older folders, whenever Postgres's major version changes. */
const FORMAT = "1";
const CONTENTS = "contents";

/** Every file and folder, with each file's size. */
async function contentsOf(dir: string): Promise<string> {
  const paths = (await readdir(dir, { recursive: true })).filter((path) => path !== CONTENTS).sort();
  const stats = await Promise.all(paths.map((path) => stat(join(dir, path))));
  return paths.map((path, index) => `${path} ${stats[index]?.isFile() ? stats[index].size : ""}\n`).join("");
}

/** A cleaner of old files takes some of a cache's files and leaves the rest. */
async function isWhole(dir: string): Promise<boolean> {
  const listed = await readFile(join(dir, CONTENTS), "utf8").catch(undefinedIfMissing);
  return listed !== undefined && listed === (await contentsOf(dir).catch(undefinedIfMissing));
}

export async function checkFormat(dir: string): Promise<void> {
  const format = await readFile(join(dir, "format"), "utf8").catch(undefinedIfMissing);
  if (format === undefined) {
    const message = "This app's database is missing from the data folder. Restore a snapshot or a backup.";
    throw new RequestError(503, "backend_missing", message);
  }
  if (format !== FORMAT) {
    const message = "This app's database was written by a newer Stagewright. Upgrade Stagewright.";
    throw new RequestError(503, "backend_too_new", message);
  }
}

/** Makes the folders of embedded databases, by copying an empty one that is made once. */
export class Clusters {
  readonly #cacheDir: string;
  #making: Promise<string> | undefined;

  constructor(cacheDir: string) {
    this.#cacheDir = cacheDir;
  }

  empty(): Promise<string> {
    this.#making ??= this.#findOrMake().finally(() => {
      this.#making = undefined;
    });
    return this.#making;
  }

  /** The copy is checked too, because a cleaner may come while it is made. */
  async copyEmpty(target: string): Promise<void> {
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    for (let tries = 0; tries < 2; tries += 1) {
      await rm(target, { recursive: true, force: true });
      await copyFolder(await this.empty(), target).catch(undefinedIfMissing);
      if (await isWhole(target)) {
        return rm(join(target, CONTENTS));
      }
    }
    throw new RequestError(
      503,
      "backend_failed",
      "Files are being removed from the service's cache folder. Try again.",
    );
  }

  async #findOrMake(): Promise<string> {
    const pglite = dirname(createRequire(import.meta.url).resolve("@electric-sql/pglite"));
    const recipe = [
      FORMAT,
      await readFile(join(pglite, "..", "package.json"), "utf8"),
      DROP_TEMPLATES,
      SETUP,
      UPGRADE,
      CONTENTS,
    ];
    const dir = join(this.#cacheDir, `empty-backend-${hashOf(recipe).slice(0, 16)}`);
    if (await isWhole(dir)) {
      return dir;
    }
    await rm(dir, { recursive: true, force: true });
    const partial = `${dir}.${randomUUID()}`;
    await mkdir(partial, { recursive: true });
    const child = new BackendProcess(partial);
    try {
      await child.run("create", null);
      await writeFile(join(partial, "format"), FORMAT);
      await writeFile(join(partial, CONTENTS), await contentsOf(partial));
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
