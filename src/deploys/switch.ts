// Puts a deploy live: its schema, functions, secrets and code. The schema's transaction decides. Before it, a failure or a
// crash changes nothing. After it, whoever finds the deploy marked finishes the rest.

import { signInNameSchema } from "../api/backend.ts";
import type { Deploy } from "../api/deploys.ts";
import type { Databases } from "../backend/databases.ts";
import { using } from "../backend/embedded/copies.ts";
import {
  type Connection,
  EMBEDDED,
  type EnvironmentState,
  isSameDatabase,
} from "../backend/environments/environments.ts";
import type { Jobs } from "../backend/jobs/jobs.ts";
import { MIGRATIONS, type MigrationFile, sqlFilesIn } from "../backend/migration-files.ts";
import { carryLive, isCarriedTo } from "../backend/moving/carry-live.ts";
import type { Sealed } from "../backend/owner/variables.ts";
import { applyTogether, build } from "../backend/sql/apply.ts";
import type { SiteManifest } from "../edge/site.ts";
import { messageOf } from "../platform/errors.ts";
import type { Database } from "../platform/store/database.ts";
import type { Lock } from "../platform/store/turns.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import type { Project } from "../projects/projects.ts";
import type { DeployRecords, DeployRow } from "./deploy-records.ts";
import { type LiveData, liveDataFor } from "./live-data.ts";
import { pointAuthAtSite } from "./site/hosted-auth.ts";
import type { Sites } from "./sites.ts";
import type { Target } from "./target.ts";

export type SwitchParts = {
  database: Database;
  databases: Databases;
  records: DeployRecords;
  sites: Sites;
  targets: Record<Deploy["target"], Target>;
  addresses: PreviewAddresses;
  jobs: Jobs;
};

/** What a marked deploy is about to do. `database` is a new embedded one. `move` takes the customers to Supabase. */
type Mark = { versions: string[]; values: Sealed; database?: string; move?: { wasOffline: boolean } };

type Step = { project: Project; row: DeployRow; lock: Lock };

/** The schema has moved, and the rest is still to follow. */
export class SwitchUnfinished extends Error {}

const connectionOf = (row: DeployRow) => row.connection as Connection;

async function dataFor({ project, row }: Step, { databases }: SwitchParts): Promise<LiveData> {
  const files = sqlFilesIn(await project.repository.tree(row.commit), MIGRATIONS);
  return liveDataFor(
    project,
    { connection: connectionOf(row), copiesData: row.copies_data, files },
    databases,
  );
}

const migrate = ({ isFirstBuild }: LiveData) => (isFirstBuild ? build : applyTogether);

/** Live's first embedded database is made aside, and becomes its own with the promotion. */
function firstDatabase({ project }: Step, data: LiveData, { databases }: SwitchParts): Promise<string> {
  return using(data.copy(), async (copy) => {
    await (data.waiting.length > 0 && migrate(data)(copy.database, data.waiting));
    return databases.databases.make(project.id, copy);
  });
}

async function sendToHosted(
  step: Step,
  { live }: LiveData,
  values: Sealed,
  parts: SwitchParts,
): Promise<void> {
  const { project, row } = step;
  const { hosted, mail, logs } = parts.databases;
  await hosted.sendFunctions(project, live, await project.repository.tree(row.commit), values);
  const smtp = mail.ownServerOf(live);
  // An authorization may lack the right to change these, and the site works without.
  await Promise.all([
    smtp && hosted.remoteOf(project.id, live.connection).useSmtp(smtp),
    ...signInNameSchema.options.map((name) => {
      const client = parts.databases.providers.clientOf(live, name);
      return client && hosted.remoteOf(project.id, live.connection).useProvider(name, client);
    }),
    pointAuthAtSite(project, row, parts),
  ]).catch((error) =>
    logs.add(live, {
      source: "backend",
      level: "error",
      message: `Supabase's sign-in settings were not updated: ${messageOf(error)}`,
    }),
  );
}

/** All that follows the schema. It can be repeated. */
async function finish(
  step: Step,
  data: LiveData,
  { values, database }: Mark,
  parts: SwitchParts,
): Promise<void> {
  const { project, row, lock } = step;
  const { records, sites, targets, databases } = parts;
  const { environments } = databases;
  const connection = connectionOf(row);
  await (connection.mode === "oauth" && sendToHosted(step, data, values, parts));
  lock.signal.throwIfAborted();
  const manifest = row.manifest as SiteManifest | null;
  await targets[row.target].makeLive(
    await sites.of(project),
    manifest && (await records.withEarlierAssets(row, manifest)),
  );
  const [live, preview] = [
    await environments.of(project.id, "live"),
    await environments.of(project.id, "preview"),
  ];
  const next = live.next && !isSameDatabase(live.next, connection) ? live.next : null;
  const state: Partial<EnvironmentState> = {
    isPublished: true,
    connection,
    next,
    filling: null,
    values,
    ...(database && { database }),
  };
  // Before the promotion, so that a crash can't lose it.
  await parts.jobs.published(project, { ...live, ...state });
  await parts.database.transaction().execute(async (transaction) => {
    await lock.fence(transaction);
    await records.promote(row.id, transaction);
    await sites.setOffline(project.id, false, transaction);
    await environments.change(live, state, transaction);
    if (connection.mode !== "embedded" && isSameDatabase(preview.connection, connection)) {
      await environments.change(preview, { connection: EMBEDDED, origin: "live", owed: [] }, transaction);
    }
  });
  environments.changed();
}

/** Gives a hosted project back the functions and secrets of what is published. */
async function undoHosted({ project, row }: Step, { records, databases }: SwitchParts): Promise<void> {
  const [live, published] = [
    await databases.environments.of(project.id, "live"),
    await records.live(project.id, row.target),
  ];
  if (published && live.connection.mode === "oauth" && isSameDatabase(live.connection, connectionOf(row))) {
    await databases.hosted.sendFunctions(
      project,
      live,
      await project.repository.tree(published.commit),
      live.values ?? {},
    );
  }
}

async function moveSchema(
  data: LiveData,
  { databases: { databases, hosted, environments } }: SwitchParts,
): Promise<void> {
  const { live, source, waiting } = data;
  if (live.connection.mode !== "embedded") {
    await environments.change(live, { hosted: live.hosted });
    await hosted.apply(live, waiting);
  } else if (source?.kind === "live" && waiting.length > 0) {
    await migrate(data)(databases.open(source), waiting).finally(() => databases.schemaChanged(source));
  }
}

/** The site is closed meanwhile, so that nothing is written after the copy. */
async function moveCustomers({ project, row }: Step, { sites, databases }: SwitchParts): Promise<void> {
  await sites.setOffline(project.id, true);
  databases.environments.changed();
  databases.databases.closeSockets({ projectId: project.id, kind: "live" });
  const files = sqlFilesIn(await project.repository.tree(row.commit), MIGRATIONS);
  await carryLive(project, connectionOf(row), files, databases);
}

/** Whether the mark's migrations are in. One that moved no schema has changed nothing that must be finished. */
function hasMoved({ versions }: Mark, { waiting }: { waiting: MigrationFile[] }): boolean {
  return versions.length > 0 && !waiting.some(({ version }) => versions.includes(version));
}

async function resumeMarked(step: Step, parts: SwitchParts): Promise<boolean> {
  const mark = step.row.switch as Mark;
  if (mark.move) {
    await parts.sites.setOffline(step.project.id, mark.move.wasOffline);
    parts.databases.environments.changed();
  }
  const data = await dataFor(step, parts);
  if (hasMoved(mark, data)) {
    await finish(step, data, mark, parts);
    return true;
  }
  await undoHosted(step, parts);
  const published = await parts.records.live(step.project.id, step.row.target);
  const manifest = published?.manifest as SiteManifest | null | undefined;
  const site = await parts.sites.of(step.project);
  await (published &&
    manifest &&
    !site.isOffline &&
    parts.targets[published.target].makeLive(
      site,
      await parts.records.withEarlierAssets(published, manifest),
    ));
  await parts.records.mark(step.row.id, null);
  return false;
}

/** Finishes or undoes whatever switch of the project was cut off. */
export function resumeSwitches(project: Project, parts: SwitchParts): Promise<void> {
  return parts.databases.environments.withLock(project.id, async (lock) => {
    for (const row of await parts.records.marked(project.id)) {
      await resumeMarked({ project, row, lock }, parts);
    }
  });
}

export function switchTo(project: Project, row: DeployRow, parts: SwitchParts): Promise<void> {
  const { environments, databases, snapshots, variables } = parts.databases;
  return environments.withLock(project.id, async (lock) => {
    const step = { project, row, lock };
    const data = await dataFor(step, parts);
    const { live, source, waiting } = data;
    const isFirstDatabase =
      live.connection.mode === "embedded" &&
      source?.kind !== "live" &&
      (source !== undefined || waiting.length > 0);
    const isMove = await isCarriedTo(
      await environments.of(project.id, "live"),
      live.connection,
      parts.databases,
    );
    const mark: Mark = {
      ...(isMove && { move: { wasOffline: (await parts.sites.of(project)).isOffline } }),
      // Until a move is finished, live has its own database as it was.
      versions: isFirstDatabase || isMove ? [] : waiting.map(({ version }) => version),
      values: await variables.sealed(project.id, "live"),
      ...(isFirstDatabase && { database: await firstDatabase(step, data, parts) }),
    };
    await (source?.kind === "live" && databases.snapshot(source, { before: "publish" }));
    lock.signal.throwIfAborted();
    await parts.records.mark(row.id, mark);
    try {
      await moveSchema(data, parts);
      await (isMove && moveCustomers(step, parts));
      await finish(step, data, mark, parts);
    } catch (error) {
      const isLive = await resumeMarked({ ...step, row: { ...row, switch: mark } }, parts).catch((cause) =>
        mark.versions.length > 0
          ? Promise.reject(new SwitchUnfinished(messageOf(cause)))
          : parts.records.mark(row.id, null),
      );
      if (!isLive) {
        throw error;
      }
    }
    await snapshots.prune(live);
  });
}
