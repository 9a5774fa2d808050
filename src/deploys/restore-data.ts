import type { EnvironmentKind, Restored, RestoreLoss, RestoreRequest } from "../api/backend.ts";
import type { Databases } from "../backend/databases.ts";
import { using } from "../backend/embedded/copies.ts";
import type { WithDatabase } from "../backend/environments/app-databases.ts";
import type { Connection } from "../backend/environments/environments.ts";
import type { Jobs } from "../backend/jobs/jobs.ts";
import { compareEmbedded } from "../backend/schema/compare.ts";
import { checkEmbedded, restorePreview } from "../backend/schema/going-back.ts";
import { migrationsAt } from "../backend/schema/preview-schema.ts";
import type { Copy } from "../backend/sql/engine.ts";
import { putBack } from "../backend/sql/put-back.ts";
import { keepRowsOf, rowChanges } from "../backend/sql/row-changes.ts";
import { RequestError } from "../platform/errors.ts";
import type { Project } from "../projects/projects.ts";
import type { DeployRecords, DeployRow } from "./deploy-records.ts";

type Parts = { databases: Databases; records: DeployRecords; jobs: Pick<Jobs, "follow"> };
type Opened = {
  environment: WithDatabase;
  snapshot: Copy;
  current<Outcome>(work: (copy: Pick<Copy, "database">) => Promise<Outcome>): Promise<Outcome>;
};

const count = (number: number, one: string) =>
  `${number.toLocaleString("en")} ${one}${number === 1 ? "" : "s"}`;

async function withSnapshot<Outcome>(
  project: Project,
  kind: EnvironmentKind,
  id: string,
  { databases: parts }: Parts,
  work: (opened: Opened) => Promise<Outcome>,
): Promise<Outcome> {
  const { environments, snapshots, embedded, databases, engine } = parts;
  const known = checkEmbedded(await environments.of(project.id, kind));
  const stored = await snapshots.get(known, id);
  const environment = await embedded.ready(project, known);
  const current: Opened["current"] = (read) =>
    engine.hasManyConnections
      ? read({ database: databases.open(environment) })
      : using(databases.copyOf(environment), read);
  return using(snapshots.open(project.id, stored), (snapshot) => work({ environment, snapshot, current }));
}

/** Code that needs a migration which the snapshot lacks can't stay live. The latest that needs none takes its place. */
async function deployFor(
  project: Project,
  { environment, snapshot }: Opened,
  { records }: Parts,
): Promise<DeployRow | undefined> {
  const published = environment.kind === "live" ? await records.promoted(project.id, "local") : [];
  for (const row of published.filter(({ connection }) => (connection as Connection).mode === "embedded")) {
    if (
      (await compareEmbedded(snapshot.database, await migrationsAt(project, row.commit))).waiting.length === 0
    ) {
      return row === published[0] ? undefined : row;
    }
  }
  return undefined;
}

async function lossIn(project: Project, opened: Opened, parts: Parts): Promise<RestoreLoss> {
  const { snapshot, current } = opened;
  const changes = await rowChanges(
    snapshot.database,
    await current(({ database }) => keepRowsOf(database, snapshot.database)),
  );
  const removedFrom = (name: string) => changes.find(({ table }) => table === name)?.removed ?? 0;
  const tables = changes
    .filter(({ table }) => !/^(auth|storage)\./.test(table))
    .map(({ table, removed, changed, added }) => ({ table, newer: removed, changed, deleted: added }));
  const sum = (key: "newer" | "changed") => tables.reduce((all, table) => all + table[key], 0);
  const loss = {
    users: removedFrom("auth.users"),
    files: removedFrom("storage.objects"),
    rows: sum("newer"),
    changedRows: sum("changed"),
  };
  const deploy = await deployFor(project, opened, parts);
  const lost = `This loses ${count(loss.users, "user")}, ${count(loss.rows, "row")} and ${count(loss.files, "file")} that are newer, and changes ${count(loss.changedRows, "row")} back.`;
  const code = deploy
    ? ` The site goes back to version ${deploy.commit.slice(0, 7)}, which fits that schema.`
    : "";
  return { ...loss, tables, deployId: deploy?.id ?? null, message: lost + code };
}

/** What restoring a snapshot whole would lose. */
export function restoreLoss(
  project: Project,
  kind: EnvironmentKind,
  id: string,
  parts: Parts,
): Promise<RestoreLoss> {
  return withSnapshot(project, kind, id, parts, (opened) => lossIn(project, opened, parts));
}

/** The state before is kept as a snapshot. Live loses nothing unless the owner has confirmed it. */
export async function restoreData(
  project: Project,
  kind: EnvironmentKind,
  id: string,
  { table, confirm }: RestoreRequest,
  parts: Parts,
): Promise<Restored> {
  const { environments, databases, snapshots } = parts.databases;
  if (kind === "preview" && !table) {
    return { commit: await restorePreview(project, id, parts.databases) };
  }
  return withSnapshot(project, kind, id, parts, async (opened) => {
    const { environment, snapshot, current } = opened;
    if (table) {
      return environments.withLock(project.id, async () => {
        await databases.snapshot(environment, { before: "restore" });
        const rows = await putBack(databases.open(environment), snapshot.database, table, (read) =>
          current(({ database }) => read(database)),
        );
        await snapshots.prune(environment);
        return { commit: null, rows };
      });
    }
    const loss = confirm ? undefined : await lossIn(project, opened, parts);
    if (loss && (loss.users + loss.rows + loss.files + loss.changedRows > 0 || loss.deployId)) {
      throw new RequestError(
        409,
        "restore_would_lose",
        `${loss.message} Send "confirm": true to go on, or "table" to put back one table and keep newer rows.`,
      );
    }
    const deploy = await deployFor(project, opened, parts);
    await environments.withLock(project.id, () =>
      databases.replace(
        environment,
        snapshot,
        { before: "restore" },
        async (transaction) => deploy && parts.records.promote(deploy.id, transaction),
      ),
    );
    await parts.jobs.follow(project);
    return { commit: null };
  });
}
