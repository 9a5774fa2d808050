import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { sql } from "kysely";
import { databasesOf } from "../../backend/environments/app-databases.ts";
import { undeliveredWebhooks } from "../../platform/accounts/webhook-queue.ts";
import { SERVICE_KEY_FILE, TOKEN_FILE } from "../../platform/store/data-folder.ts";
import { type Database, violates } from "../../platform/store/database.ts";
import { storedKey } from "../../platform/store/keys.ts";
import { knownMigrations } from "../../platform/store/migrate.ts";
import { readRows } from "../../platform/store/table-rows.ts";
import { blobKey, PROJECT_FORMAT } from "../../projects/projects.ts";
import { PACKS } from "../../projects/repository-record.ts";
import {
  BACKUP_FORMAT,
  GLOBAL_TABLES,
  type Installation,
  type Manifest,
  PROJECT_TABLES,
} from "./backup-format.ts";

async function put(file: string, content: Parameters<typeof writeFile>[1]): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content);
}

function inOneMoment<Result>(
  { store }: Installation,
  work: (transaction: Database) => Promise<Result>,
): Promise<Result> {
  return store.database.transaction().execute(async (transaction) => {
    await sql`set transaction isolation level repeatable read`.execute(transaction);
    return work(transaction);
  });
}

/** Says whether the project is still there. */
async function saveRows(transaction: Database, id: string, dir: string): Promise<boolean> {
  if (!(await transaction.selectFrom("projects").select("id").where("id", "=", id).executeTakeFirst())) {
    return false;
  }
  for (const [table, column] of PROJECT_TABLES) {
    const where =
      column === "run_id"
        ? sql`run_id in (select id from runs where project_id = ${id})`
        : sql`${sql.id(column)} = ${id}`;
    await put(join(dir, "rows", `${table}.jsonl`), readRows(transaction, table, where));
  }
  return true;
}

/** Rows are read first. What a run adds to git after that is what a crash would leave, and is recovered the same way. */
async function saveProject(source: Installation, id: string, dir: string): Promise<boolean> {
  const { store, projects, databases } = source;
  if (!(await inOneMoment(source, (transaction) => saveRows(transaction, id, dir)))) {
    return false;
  }
  const { refs, pack } = await projects.repository(id).snapshot();
  await put(join(dir, "refs.json"), JSON.stringify(refs));
  await put(join(dir, "repository.pack"), pack);
  for (const kind of ["preview", "live"] as const) {
    for (const database of databasesOf(await databases.environments.of(id, kind))) {
      const { format, parts } = databases.engine.image(database);
      let index = 0;
      for await (const part of parts) {
        await put(join(dir, "databases", `${database}.${format}`, String(index++)), part);
      }
    }
  }
  for await (const { key } of store.blobs.list(blobKey(id))) {
    const name = key.slice(blobKey(id).length + 1);
    const isSavedAbove = name.startsWith(`${PACKS}/`);
    const bytes = !isSavedAbove && (await store.blobs.get(key));
    if (bytes) {
      await put(join(dir, "blobs", name), bytes);
    }
  }
  return true;
}

async function gather(source: Installation, dir: string): Promise<void> {
  const { store, databases, serviceKey } = source;
  const rows = await inOneMoment(source, async (transaction) => {
    for (const table of GLOBAL_TABLES) {
      await put(join(dir, "rows", `${table}.jsonl`), readRows(transaction, table));
    }
    return transaction.selectFrom("projects").select(["id", "format"]).orderBy("position").execute();
  });
  const old = rows.find(({ format }) => format < PROJECT_FORMAT);
  if (old) {
    throw new Error(
      `Project ${old.id} could not be upgraded, so a backup would lack its data. The log has the cause.`,
    );
  }
  const projects: string[] = [];
  for (const { id } of rows) {
    const isSaved = await databases.environments.withLock(id, async ({ signal }) => {
      const save = () => saveProject(source, id, join(dir, "projects", id));
      const isThere = await databases.files
        .whileCopying(id, save)
        .catch((error) => (violates(error, "app_settings_project_id_fkey") ? false : Promise.reject(error)));
      // Without the lock, a migration may have come between the repository and the database.
      signal.throwIfAborted();
      return isThere;
    });
    if (isSaved) {
      projects.push(id);
    }
  }
  // After the runs, so that none is saved as ended without its notice.
  await put(join(dir, "webhooks.json"), JSON.stringify(await undeliveredWebhooks(store.boss)));
  const token = await storedKey(store, TOKEN_FILE);
  const keys = { [SERVICE_KEY_FILE]: serviceKey, ...(token && { [TOKEN_FILE]: token }) };
  const manifest: Manifest = { format: BACKUP_FORMAT, schema: await knownMigrations(), keys, projects };
  await put(join(dir, "manifest.json"), JSON.stringify(manifest));
}

/** The bytes of a backup. The service may be running: each project is taken as it is at one moment. */
export async function* makeBackup(source: Installation): AsyncGenerator<Uint8Array> {
  await mkdir(source.folder.path("backups"), { recursive: true });
  const dir = await mkdtemp(source.folder.path("backups", "new-"));
  try {
    await gather(source, dir);
    const { create } = await import("tar");
    yield* create({ cwd: dir, portable: true, strict: true, gzip: { level: 1 } }, await readdir(dir));
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
