import { createReadStream, existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { using } from "../../backend/embedded/copies.ts";
import { isDatabaseId } from "../../backend/sql/engine.ts";
import { openWebhookQueue, type QueuedWebhook, queueWebhook } from "../../platform/accounts/webhook-queue.ts";
import { isDiskFull, messageOf, undefinedIfMissing } from "../../platform/errors.ts";
import { SERVICE_KEY_FILE, TOKEN_FILE } from "../../platform/store/data-folder.ts";
import { readFact, writeFact } from "../../platform/store/facts.ts";
import { serviceKeyOf } from "../../platform/store/keys.ts";
import { knownMigrations } from "../../platform/store/migrate.ts";
import type { Store } from "../../platform/store/store.ts";
import { resetSequences, writeRows } from "../../platform/store/table-rows.ts";
import { blobKey } from "../../projects/projects.ts";
import {
  BACKUP_FORMAT,
  GLOBAL_TABLES,
  type Installation,
  type Manifest,
  PROJECT_TABLES,
} from "./backup-format.ts";
import { checkBackup } from "./check-backup.ts";

export async function checkNotHalfRestored({ database }: Store): Promise<void> {
  if (await readFact(database, "restore began")) {
    throw new Error("A restore was cut off here. Run `stagewright restore` again.");
  }
}

async function checkEmpty({ store: { database, shared }, roster }: Installation): Promise<void> {
  if (shared && (await roster.hasLivingNode())) {
    throw new Error("Nodes are using this database. Stop them, and restore again.");
  }
  const [project, account] = await Promise.all(
    (["projects", "accounts"] as const).map((table) =>
      database.selectFrom(table).select("id").limit(1).executeTakeFirst(),
    ),
  );
  if ((project || account) && !(await readFact(database, "restore began"))) {
    const empty = shared
      ? "STAGEWRIGHT_DATABASE_URL to an empty database"
      : "STAGEWRIGHT_DATA_DIR to a new folder";
    throw new Error(`There are projects or accounts here already, and nothing was changed. Set ${empty}.`);
  }
}

async function unpack(file: string, dir: string): Promise<Manifest> {
  const { extract } = await import("tar");
  await mkdir(dir, { recursive: true });
  let manifest: Manifest;
  try {
    manifest = await checkBackup(file);
    await extract({
      file,
      cwd: dir,
      strict: true,
      preserveOwner: false,
      filter: (_path, { type }) => type === "File" || type === "Directory",
    });
  } catch (error) {
    const cause = messageOf(error).split("\n")[0];
    throw isDiskFull(error)
      ? error
      : new Error(`${file} is not a whole Stagewright backup (${cause}). Nothing was restored.`);
  }
  const known = await knownMigrations();
  if (manifest.format > BACKUP_FORMAT || manifest.schema.some((name) => !known.includes(name))) {
    throw new Error(`${file} was made by a newer Stagewright. Upgrade Stagewright; nothing was restored.`);
  }
  return manifest;
}

async function loadRows({ database }: Store, dir: string, tables: Iterable<string>): Promise<void> {
  for (const table of tables) {
    const file = join(dir, "rows", `${table}.jsonl`);
    // A table that is newer than the backup has no file.
    if (existsSync(file)) {
      await writeRows(database, table, createReadStream(file));
    }
  }
}

async function* databaseParts(dir: string): AsyncGenerator<Buffer> {
  for (const index of (await readdir(dir)).keys()) {
    yield readFile(join(dir, String(index)));
  }
}

/** Either format goes to either engine, by way of a copy in PGlite. */
async function loadDatabases(
  { copies, files, engine }: Installation["databases"],
  projectId: string,
  dir: string,
): Promise<void> {
  const named = (await readdir(join(dir, "databases")).catch(undefinedIfMissing)) ?? [];
  const images = named.map((name) => [join("databases", name), ...name.split(".")]);
  for (const [folder = "", id = "", format] of existsSync(join(dir, "database"))
    ? [["database", projectId, "folder"]]
    : images) {
    if (!isDatabaseId(id) || (format !== "folder" && format !== "rows")) {
      throw new Error(`The backup has a database, ${folder}, of a kind that this Stagewright doesn't know.`);
    }
    await using(copies.of({ format, parts: databaseParts(join(dir, folder)) }), async (copy) => {
      await files.takeFromFolder(projectId, copy);
      await engine.create(id, copy);
    });
  }
}

async function loadProject(
  { store, projects, databases }: Installation,
  id: string,
  dir: string,
): Promise<void> {
  await loadRows(store, dir, PROJECT_TABLES.keys());
  const refs = JSON.parse(await readFile(join(dir, "refs.json"), "utf8"));
  await projects.repository(id).load({ refs, pack: await readFile(join(dir, "repository.pack")) });
  await loadDatabases(databases, id, dir);
  const blobs = join(dir, "blobs");
  const entries = await readdir(blobs, { recursive: true, withFileTypes: true }).catch(undefinedIfMissing);
  for (const entry of entries?.filter((found) => found.isFile()) ?? []) {
    const file = join(entry.parentPath, entry.name);
    await store.blobs.put(blobKey(id, relative(blobs, file)), await readFile(file));
  }
}

async function loadWebhooks({ store: { boss }, policy }: Installation, dir: string): Promise<void> {
  const text = await readFile(join(dir, "webhooks.json"), "utf8").catch(undefinedIfMissing);
  await openWebhookQueue(boss);
  for (const webhook of JSON.parse(text ?? "[]") as QueuedWebhook[]) {
    await queueWebhook(boss, webhook, policy.accounts);
  }
}

/** Removes what a restore that was cut off had written. */
async function clear({ store: { database }, projects, databases }: Installation): Promise<void> {
  for (const row of await database.selectFrom("projects").select("id").execute()) {
    await projects.remove(row);
    await databases.databases.removeAll(row.id);
  }
  await database.deleteFrom("accounts").execute();
}

/** Fills an empty installation of either kind, and gives the number of projects. The whole file is checked first. */
export async function restoreBackup(target: Installation, file: string): Promise<number> {
  const { store, folder } = target;
  const dir = folder.path("backups", "restoring");
  await checkEmpty(target);
  try {
    const manifest = await unpack(file, dir);
    await writeFact(store.database, "restore began", new Date().toISOString());
    await clear(target);
    // The backup may be older than this migration, so the next start makes it again.
    await writeFact(store.database, "branches under main moved");
    await loadRows(store, dir, GLOBAL_TABLES);
    for (const id of manifest.projects) {
      await loadProject(target, id, join(dir, "projects", id));
    }
    await loadWebhooks(target, dir);
    await resetSequences(store.database);
    for (const name of [SERVICE_KEY_FILE, TOKEN_FILE].filter((key) => manifest.keys[key])) {
      await store.keys.put(name, Buffer.from(manifest.keys[name] as string));
    }
    await serviceKeyOf(store);
    await writeFact(store.database, "restore began");
    return manifest.projects.length;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
