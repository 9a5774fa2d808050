import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { urlToHttpOptions } from "node:url";
import { messageOf } from "../platform/errors.ts";
import { forwardRequest } from "../platform/forward-request.ts";
import { readSettings, type Settings } from "../platform/settings.ts";
import { writeAtomically } from "../platform/store/atomic-write.ts";
import { ADDRESS_FILE, DataFolderInUse, SERVICE_KEY_FILE } from "../platform/store/data-folder.ts";
import { closable } from "../server/assembly/closing.ts";
import { NO_URLS, openStoredParts, takeFolder } from "../server/assembly/stored-parts.ts";
import { BACKUP_PATH, backupPass, type Installation } from "../server/upkeep/backup-format.ts";
import { checkBackup } from "../server/upkeep/check-backup.ts";
import { makeBackup } from "../server/upkeep/make-backup.ts";
import { checkNotHalfRestored, restoreBackup } from "../server/upkeep/restore-backup.ts";
import { readArguments, UsageError } from "./arguments.ts";
import { readTrimmed } from "./connection.ts";

async function withInstallation<Result>(
  settings: Settings,
  work: (installation: Installation) => Promise<Result>,
): Promise<Result> {
  const installation = await closable(async (onClose) =>
    openStoredParts(settings, await takeFolder(settings, onClose), NO_URLS, onClose),
  );
  try {
    return await work(installation);
  } finally {
    await installation.close();
  }
}

/** The service that has the data folder makes the backup itself. */
async function saveFromService({ dataDir }: Settings, file: string): Promise<void> {
  const url = URL.parse(BACKUP_PATH, await readTrimmed(dataDir, ADDRESS_FILE));
  if (!url) {
    throw new Error("The service is starting or stopping. Try again in a moment.");
  }
  const authorization = `Bearer ${backupPass((await readTrimmed(dataDir, SERVICE_KEY_FILE)) ?? "")}`;
  const request = new Request(url, { method: "POST", headers: { authorization } });
  try {
    const response = await forwardRequest(request, urlToHttpOptions(url));
    if (!response.ok || !response.body) {
      throw new Error(`it answered ${response.status}`);
    }
    await writeAtomically(file, response.body);
  } catch (error) {
    await rm(file, { force: true });
    throw new Error(
      `No backup was made (${messageOf(error)}). See the service's log, or stop it and try again.`,
    );
  }
}

export async function backupCommand(args: string[]): Promise<number> {
  const file = resolve(readArguments(args, ["<file>"], {}).positionals[0] as string);
  const settings = readSettings(process.env);
  if (existsSync(file)) {
    throw new UsageError(`${file} exists already. Name a new file.`);
  }
  if (!settings.cluster && !existsSync(join(settings.dataDir, "format"))) {
    throw new Error(
      `${settings.dataDir} holds no Stagewright data. Set STAGEWRIGHT_DATA_DIR to the service's folder.`,
    );
  }
  try {
    await withInstallation(settings, async (source) => {
      await checkNotHalfRestored(source.store);
      await writeAtomically(file, makeBackup(source));
    });
  } catch (error) {
    if (!(error instanceof DataFolderInUse)) {
      throw error;
    }
    await saveFromService(settings, file);
  }
  await checkBackup(file).catch(async (error) => {
    await rm(file, { force: true });
    throw new Error(`No backup was made: it could not be read back (${messageOf(error)}). Try again.`);
  });
  console.log(`Saved ${file}. It holds the keys to every secret, so keep it safe.`);
  return 0;
}

export async function restoreCommand(args: string[]): Promise<number> {
  const file = resolve(readArguments(args, ["<file>"], {}).positionals[0] as string);
  const settings = readSettings(process.env);
  if (!existsSync(file)) {
    throw new UsageError(`${file} doesn't exist. Name a file that \`stagewright backup\` made.`);
  }
  const count = await withInstallation(settings, (target) => restoreBackup(target, file));
  const where = settings.cluster ? "the database and the bucket" : settings.dataDir;
  console.log(`Restored ${count} ${count === 1 ? "project" : "projects"} into ${where}.`);
  return 0;
}
