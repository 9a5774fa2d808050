// Projects of format 1 had one database for the preview and the live site, and a ledger of migrations.
import { sql } from "kysely";
import { loadModule } from "libpg-query";
import {
  type Connection,
  EMBEDDED,
  type EnvironmentState,
  type HostedState,
  isSameDatabase,
} from "../../backend/environments/environments.ts";
import { MIGRATIONS, type Migration, PENDING, pathIn, sqlFilesIn } from "../../backend/migration-files.ts";
import { digestOf } from "../../backend/schema/compare.ts";
import { deployedFileKey } from "../../deploys/local-target.ts";
import type { SiteManifest } from "../../edge/site.ts";
import { messageOf } from "../../platform/errors.ts";
import { uniqueName } from "../../projects/naming.ts";
import { PROJECT_FORMAT, type Project, treeAt } from "../../projects/projects.ts";
import { commitOnHead } from "../../projects/versions.ts";
import type { Installation } from "./backup-format.ts";
import { storedDatabases } from "./move-databases.ts";

type LedgerEntry = Migration & { status: string; replaces: string | null; types: string | null };
type OldSettings = {
  confirmEmail?: boolean;
  deployed?: { target: string } & Omit<HostedState, "migrations">;
};

/** A run that the last release's end cut off may have applied SQL that main lacks. SQL that may not have arrived waits for review. */
async function commitLedger(project: Project, { store: { database } }: Installation): Promise<void> {
  const query = database.selectFrom("migration_ledger").select("entry").where("project_id", "=", project.id);
  const entries = (await query.where("landed", "=", false).orderBy("position").execute()).map(
    ({ entry }) => entry as LedgerEntry,
  );
  const head = entries.length > 0 ? await treeAt(project, await project.repository.head()) : undefined;
  const known = head ? [MIGRATIONS, PENDING].flatMap((folder) => sqlFilesIn(head, folder)) : [];
  const changes: Record<string, string | null> = {};
  for (const entry of entries) {
    const isIn = entry.status === "applied" || entry.status === "saved";
    const path = pathIn(isIn ? MIGRATIONS : PENDING, entry);
    if (!known.some((file) => file.path === path)) {
      Object.assign(changes, entry.replaces && { [entry.replaces]: null }, { [path]: entry.sql });
      Object.assign(changes, isIn && entry.types && { [project.template.databaseTypes]: entry.types });
    }
  }
  await (Object.keys(changes).length > 0 &&
    commitOnHead(project, "Record the migrations of an unfinished run", (tree) => tree.with(changes)));
}

/** What is known of the hosted projects. A pasted one is taken to have what the published commit needs. */
async function hostedStates(
  project: Project,
  { deployed }: OldSettings,
  published?: { commit: string; connection: Connection },
): Promise<Record<string, HostedState>> {
  const states: Record<string, HostedState> = {};
  if (deployed) {
    states[`https://${deployed.target.replace("oauth:", "")}.supabase.co`] = {
      migrations: {},
      functions: deployed.functions,
      secrets: deployed.secrets,
    };
  }
  if (published?.connection.mode === "paste") {
    await loadModule();
    const files = sqlFilesIn(await project.repository.tree(published.commit), MIGRATIONS);
    states[published.connection.url] = {
      migrations: Object.fromEntries(files.map((file) => [file.version, digestOf(file.sql)])),
      functions: {},
      secrets: {},
    };
  }
  return states;
}

/** A deploy from before connections were recorded was built for the project's, unless its files lack that one's key. */
async function recordConnections(
  projectId: string,
  connection: Connection,
  { store: { database, blobs } }: Installation,
): Promise<void> {
  const rows = database
    .selectFrom("deploys")
    .select(["id", "target", "manifest"])
    .where("project_id", "=", projectId);
  for (const { id, target, manifest } of await rows
    .where("connection", "is", null)
    .where("status", "=", "succeeded")
    .execute()) {
    const scripts = Object.entries((manifest as SiteManifest | null)?.files ?? {}).filter(([path]) =>
      /\.(m?js|html)$/.test(path),
    );
    let isOwn = connection.mode === "embedded" || target === "cloudflare" || !manifest;
    for (const [, { hash }] of scripts) {
      isOwn ||=
        "anonKey" in connection &&
        (await blobs.get(deployedFileKey(projectId, hash)))?.includes(connection.anonKey) === true;
    }
    await database
      .updateTable("deploys")
      .set({ connection: JSON.stringify(isOwn ? connection : EMBEDDED) })
      .where("id", "=", id)
      .execute();
  }
}

async function upgrade(project: Project, hasDatabase: boolean, installation: Installation): Promise<void> {
  const { store, databases } = installation;
  const { environments, variables } = databases;
  const { id } = project;
  await commitLedger(project, installation);
  const stored = await store.database
    .selectFrom("supabase_connections")
    .select("connection")
    .where("project_id", "=", id)
    .executeTakeFirst();
  const connection = (stored?.connection as Connection | undefined) ?? EMBEDDED;
  const settings = (await databases.settings.of(id)) as OldSettings;
  await recordConnections(id, connection, installation);
  const promoted = await store.database
    .selectFrom("deploys")
    .select(["commit", "connection", "target"])
    .where("project_id", "=", id)
    .where("promotion", "is not", null)
    .orderBy("promotion", "desc")
    .execute();
  const live = (["local", "cloudflare"] as const).flatMap(
    (target) => promoted.find((row) => row.target === target) ?? [],
  );
  const latest = promoted[0] && {
    commit: promoted[0].commit,
    connection: promoted[0].connection as Connection,
  };
  const onEmbedded = live.find((row) => (row.connection as Connection).mode === "embedded");
  const hosted = await hostedStates(project, settings, latest);
  const shared = { confirmEmail: settings.confirmEmail ?? false, hosted };
  const own: Partial<EnvironmentState> = { database: hasDatabase ? id : null, keyName: id };
  const values = await variables.sealed(id, "live");

  await store.database.transaction().execute(async (transaction) => {
    if (!latest) {
      await environments.change(
        { projectId: id, kind: "preview" },
        { ...shared, ...own, connection },
        transaction,
      );
    } else {
      const isShared =
        isSameDatabase(connection, latest.connection) ||
        (connection.mode === "embedded" && onEmbedded !== undefined);
      // The embedded database is live's, with its keys, unless only the preview was using it.
      const isLives = onEmbedded !== undefined || connection.mode !== "embedded";
      const origin = onEmbedded ? { commit: onEmbedded.commit } : null;
      const forLive = {
        ...shared,
        ...(isLives && own),
        isPublished: true,
        connection: latest.connection,
        origin,
        values,
      };
      const forPreview: Partial<EnvironmentState> = {
        ...shared,
        ...(isLives ? { keyName: `${id} preview` } : own),
        ...(isShared ? { connection: EMBEDDED, origin: "live" } : { connection }),
      };
      await environments.change({ projectId: id, kind: "live" }, forLive, transaction);
      await environments.change({ projectId: id, kind: "preview" }, forPreview, transaction);
      // The site keeps the name that its visitors know, so the preview gets another.
      await transaction.insertInto("sites").values({ project_id: id, name: project.name }).execute();
      await transaction
        .updateTable("projects")
        .set({ preview_name: uniqueName(project.title) })
        .where("id", "=", id)
        .execute();
      for (const table of isLives ? (["app_mail", "app_logs", "database_snapshots"] as const) : []) {
        await transaction
          .updateTable(table)
          .set({ environment: "live" })
          .where("project_id", "=", id)
          .execute();
      }
    }
    for (const table of ["migration_ledger", "supabase_connections"] as const) {
      await transaction.deleteFrom(table).where("project_id", "=", id).execute();
    }
    const rest = sql<string>`settings - 'confirmEmail' - 'deployed'`;
    await transaction
      .updateTable("app_settings")
      .set({ settings: rest })
      .where("project_id", "=", id)
      .execute();
    await transaction.updateTable("projects").set({ format: PROJECT_FORMAT }).where("id", "=", id).execute();
  });
  environments.changed();
}

/** A project that can't be upgraded holds up no start, is served nowhere, and is tried at the next. */
export async function upgradeProjects(installation: Installation): Promise<void> {
  const { store, projects } = installation;
  const old = await store.database
    .selectFrom("projects")
    .select("id")
    .where("format", "<", PROJECT_FORMAT)
    .execute();
  const stored = new Set(old.length > 0 ? await storedDatabases(installation) : []);
  for (const { id } of old) {
    await projects
      .getOfAnyFormat(id)
      .then((project) => upgrade(project, stored.has(id), installation))
      .catch((error) =>
        console.error(`Project ${id} could not be upgraded, and is left as it was: ${messageOf(error)}`),
      );
  }
}
