import { randomBytes } from "node:crypto";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { messageOf, undefinedIfMissing } from "../errors.ts";
import { writeAtomically } from "./atomic-write.ts";

export const DATA_FORMAT = 1;

/** With these two files, the command line finds the service that is using a data folder. */
export const ADDRESS_FILE = "address";
export const TOKEN_FILE = "api-token";

export class DataFolderInUse extends Error {}

export type DataFolder = {
  /** The location of something inside the folder. */
  path(...parts: string[]): string;
  /** A random value that is made on first use and readable by this user alone. */
  secret(name: string): Promise<string>;
  release(): void;
};

/** SQLite is Node's only way to an operating-system file lock, which can't outlive a killed process. */
function lock(dir: string): DatabaseSync {
  const file = new DatabaseSync(join(dir, "lock"));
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
  return {
    path: (...parts) => join(dir, ...parts),
    async secret(name) {
      const stored = await readFile(join(dir, name), "utf8").catch(undefinedIfMissing);
      if (stored?.trim()) {
        return stored.trim();
      }
      const made = randomBytes(32).toString("base64url");
      await writeAtomically(join(dir, name), made);
      return made;
    },
    release: () => held.close(),
  };
}
