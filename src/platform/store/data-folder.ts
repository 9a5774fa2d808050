import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { messageOf, undefinedIfMissing } from "../errors.ts";
import { writeAtomically } from "./atomic-write.ts";

export const DATA_FORMAT = 1;

/** With these two files, the command line finds the service that is using a data folder. */
export const ADDRESS_FILE = "address";
export const TOKEN_FILE = "api-token";
export const SERVICE_KEY_FILE = "service-key";

export class DataFolderInUse extends Error {}

export type DataFolder = {
  /** The location of something inside the folder. */
  path(...parts: string[]): string;
  release(): void;
};

/** Node 22 calls the module experimental as it loads, in the middle of the JSON log. */
function loadSqliteQuietly() {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return process.getBuiltinModule("node:sqlite");
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** SQLite is Node's only way to an operating-system file lock, which can't outlive a killed process. */
function lock(dir: string): DatabaseSync {
  const sqlite = loadSqliteQuietly();
  const file = new sqlite.DatabaseSync(join(dir, "lock"));
  try {
    file.exec("pragma journal_mode = memory; begin exclusive");
    return file;
  } catch (error) {
    file.close();
    if (!messageOf(error).includes("locked")) {
      throw error;
    }
    throw new DataFolderInUse(
      `Another Stagewright process is already using ${dir}. Stop it, or set STAGEWRIGHT_DATA_DIR to another folder.`,
    );
  }
}

async function checkFormat(dir: string): Promise<void> {
  const file = join(dir, "format");
  const format = await readFile(file, "utf8").catch(undefinedIfMissing);
  if (format === undefined) {
    await writeAtomically(file, `${DATA_FORMAT}\n`);
  } else if (Number(format) !== DATA_FORMAT) {
    throw new Error(
      `${dir} has data format ${format.trim()}, and this version of Stagewright reads format ${DATA_FORMAT}. Upgrade Stagewright; the folder was not changed.`,
    );
  }
}

/** Takes the data folder for this process alone, creating it if needed. */
export async function openDataFolder(dir: string): Promise<DataFolder> {
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const held = lock(dir);
  try {
    await checkFormat(dir);
  } catch (error) {
    held.close();
    throw error;
  }
  return { path: (...parts) => join(dir, ...parts), release: () => held.close() };
}

export async function nodeFolders(dataDir: string): Promise<string[]> {
  const names = await readdir(join(dataDir, "nodes")).catch(undefinedIfMissing);
  return (names ?? []).map((name) => join(dataDir, "nodes", name));
}

/** An emptied folder for one of several nodes on this machine. Nothing in it is the only copy. */
export async function openNodeFolder(dataDir: string): Promise<DataFolder> {
  for (let number = 1; ; number += 1) {
    try {
      const folder = await openDataFolder(join(dataDir, "nodes", String(number)));
      const leftovers = (await readdir(folder.path())).filter((name) => name !== "lock" && name !== "format");
      await Promise.all(leftovers.map((name) => rm(folder.path(name), { recursive: true, force: true })));
      return folder;
    } catch (error) {
      if (!(error instanceof DataFolderInUse)) {
        throw error;
      }
    }
  }
}
