// Brings stored databases to where this installation runs them. Each step can be cut off and repeated.
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { using } from "../../backend/embedded/copies.ts";
import { databaseIds } from "../../backend/embedded/folder-engine.ts";
import { copyFolder } from "../../backend/embedded/folders.ts";
import type { Environment } from "../../backend/environments/environments.ts";
import { measure } from "../../backend/environments/usage.ts";
import { compareEmbedded } from "../../backend/schema/compare.ts";
import { migrationsAt } from "../../backend/schema/preview-schema.ts";
import type { AppDatabase } from "../../backend/sql/database.ts";
import { dumpParts } from "../../backend/sql/dump.ts";
import type { Copy } from "../../backend/sql/engine.ts";
import { messageOf } from "../../platform/errors.ts";
import { blobKey } from "../../projects/projects.ts";
import type { Installation } from "./backup-format.ts";

/** Where several machines of format 1 kept a database: as parts in the bucket, which a row names. */
const DATABASE_PARTS = "database";

type Stored = { id: string; open(): Promise<Copy>; remove(): Promise<void> };

async function inBucket({ store: { database, blobs }, databases }: Installation): Promise<Stored[]> {
  const rows = await database.selectFrom("database_replicas").select(["project_id", "parts"]).execute();
  return rows
    .map(({ project_id: id, parts }) => ({
      id,
      names: (parts as { name: string }[]).map(({ name }) => blobKey(id, DATABASE_PARTS, name)),
    }))
    .filter(({ names }) => names.length > 0)
    .map(({ id, names }) => {
      async function* parts(): AsyncGenerator<Buffer> {
        for (const key of names) {
          yield (await blobs.get(key)) ??
            Promise.reject(new Error(`The bucket lacks ${key}. Restore it from a backup.`));
        }
      }
      return {
        id,
        open: () => databases.copies.of({ format: "folder", parts: parts() }),
        async remove() {
          await database.deleteFrom("database_replicas").where("project_id", "=", id).execute();
          await blobs.removeAll(blobKey(id, DATABASE_PARTS));
        },
      };
    });
}

async function inFolders({ folder, databases }: Installation): Promise<Stored[]> {
  const root = folder.path("databases");
  return (await databaseIds(root)).map((id) => ({
    id,
    open: () => databases.copies.make((dir) => copyFolder(join(root, id), dir)),
    async remove() {
      // In one step, so that a crash leaves no half of it to be moved again.
      await rename(join(root, id), join(databases.copies.dir, id));
      await rm(join(databases.copies.dir, id), { recursive: true });
    },
  }));
}

export async function storedDatabases(installation: Installation): Promise<string[]> {
  const stored = [...(await inBucket(installation)), ...(await inFolders(installation))];
  return [...stored.map(({ id }) => id), ...(await installation.databases.engine.list())];
}

async function environmentOf(
  id: string,
  { databases: { environments } }: Installation,
): Promise<Environment | undefined> {
  const both = await Promise.all(
    (["preview", "live"] as const).map((kind) => environments.of(id.slice(0, 36), kind)),
  );
  return both.find(({ database, retired }) => database === id || retired?.database === id);
}

/** Format 1 had no limits, so an app that is near or over one gets room to go on. */
async function adoptDatabase(
  environment: Environment,
  stored: { dir: string; database: AppDatabase },
  { databases, projects, policy }: Installation,
): Promise<void> {
  const { projectId } = environment;
  // This stores the SQL of the migrations that it knows only by their hashes.
  await compareEmbedded(stored.database, await migrationsAt(await projects.get(projectId)));
  const use = await measure(stored.database);
  const raised = (["rowBytes", "fileBytes"] as const).filter(
    (name) => 2 * use[name] > (environment.limits[name] ?? policy.apps[name]),
  );
  await databases.environments.change(environment, {
    limits: { ...environment.limits, ...Object.fromEntries(raised.map((name) => [name, 2 * use[name]])) },
  });
  await databases.usage.save(environment, use);
  await databases.files.takeFromFolder(projectId, stored);
}

/** The server gets the database whole or not at all. What it was is kept as a snapshot. */
async function moveToServer(
  { id, open, remove }: Stored,
  environment: Environment,
  installation: Installation,
): Promise<void> {
  const { engine, snapshots } = installation.databases;
  await using(open(), async (copy) => {
    await (id === environment.projectId && adoptDatabase(environment, copy, installation));
    await snapshots.take(environment, { before: "the move to Postgres" }, copy.database, {
      format: "rows",
      parts: dumpParts(copy.database),
    });
    await engine.create(id, copy).catch((error) => engine.remove(id).then(() => Promise.reject(error)));
  });
  await remove();
}

/** An app whose database can't be moved holds up no other. It answers 503, keeps all its data, and is tried at the next start. */
export async function moveDatabases(installation: Installation): Promise<void> {
  const { databases, folder } = installation;
  const isServer = databases.engine.hasManyConnections;
  for (const stored of [...(await inBucket(installation)), ...(await inFolders(installation))]) {
    const dir = join(folder.path("databases"), stored.id);
    const isDue = isServer || existsSync(join(dir, "storage"));
    const environment = isDue && (await environmentOf(stored.id, installation));
    if (!environment) {
      continue;
    }
    console.error(`Moving the ${isServer ? "database" : "files"} of project ${environment.projectId}.`);
    await (isServer
      ? moveToServer(stored, environment, installation)
      : adoptDatabase(environment, { dir, database: databases.engine.open(stored.id) }, installation)
    ).catch((error) =>
      console.error(
        `The database of project ${environment.projectId} could not be moved, and is left as it was: ${messageOf(error)}`,
      ),
    );
  }
}
