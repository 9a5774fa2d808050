// The ways to give the preview another database. The one that it had is kept as a snapshot.

import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import { commitOnHead } from "../../projects/versions.ts";
import type { Databases } from "../databases.ts";
import { withJournal } from "../drizzle.ts";
import { using } from "../embedded/copies.ts";
import type { Environment } from "../environments/environments.ts";
import { asHistory, MIGRATIONS, type MigrationFile, nameOf, PENDING, pathIn } from "../migration-files.ts";
import { heldBy } from "../sql/apply.ts";
import type { Copy } from "../sql/engine.ts";
import { compareEmbedded } from "./compare.ts";
import { catchUp, migrationsAt } from "./preview-schema.ts";
import type { Changes } from "./run-database.ts";

type Parts = Pick<
  Databases,
  "environments" | "databases" | "snapshots" | "schema" | "checks" | "copies" | "backendOf"
>;

export function checkEmbedded(environment: Environment): Environment {
  if (environment.connection.mode !== "embedded") {
    const message = `The ${environment.kind} database is at Supabase. This is for the embedded one: use Supabase's own backups there.`;
    throw new RequestError(409, "not_embedded", message);
  }
  return environment;
}

/** Of these files, those that live holds. */
async function publishedAmong(
  project: Project,
  files: MigrationFile[],
  { environments, backendOf }: Parts,
): Promise<MigrationFile[]> {
  if (files.length === 0 || !(await environments.of(project.id, "live")).isPublished) {
    return [];
  }
  const all = await migrationsAt(project);
  const { waiting } = await (await backendOf(project, "live")).compare(all);
  return files.filter(({ path }) => !waiting.some((file) => file.path === path));
}

/** Makes the preview a copy of live, or an empty database, with head's migrations. If one of them fails there, nothing changes. */
export function refreshPreview(project: Project, from: "live" | "migrations", parts: Parts): Promise<void> {
  const { environments, databases, schema, copies } = parts;
  return environments.withLock(project.id, async () => {
    const preview = checkEmbedded(await environments.of(project.id, "preview"));
    const files = await migrationsAt(project);
    const source = from === "live" ? await schema.copyOfLive(project, files) : undefined;
    await using(source ? Promise.resolve(source) : copies.empty(), async (copy) => {
      await catchUp(copy.database, files);
      await databases.replace(preview, copy, { before: "refresh" });
    });
  });
}

/** The files that make git agree with a copy that goes back in time. Later migrations go back to pending, unless live has them. */
async function matchingFiles(project: Project, { database }: Copy, parts: Parts): Promise<Changes> {
  const files = await migrationsAt(project);
  const { waiting, ahead } = await compareEmbedded(database, files);
  const published = await publishedAmong(project, waiting, parts);
  const missing = (await heldBy(database)).filter(
    ({ version, name, sql }) => sql && ahead.includes(nameOf({ version, name })),
  );
  const changes: Changes = {};
  for (const file of waiting.filter((each) => !published.includes(each))) {
    Object.assign(changes, { [file.path]: null, [pathIn(PENDING, file)]: file.sql });
  }
  for (const file of missing) {
    Object.assign(changes, { [pathIn(MIGRATIONS, file)]: file.sql, [pathIn(PENDING, file)]: null });
  }
  await catchUp(
    database,
    files.filter(({ path }) => changes[path] !== null),
  );
  if (Object.keys(changes).length > 0) {
    const { history } = await compareEmbedded(database, files);
    changes[project.template.databaseTypes] = await parts.checks.of(project.accountId).types(history);
  }
  return changes;
}

/** Gives the commit, if one was needed. After a crash before it, the preview gets the later migrations again. */
export function restorePreview(project: Project, snapshotId: string, parts: Parts): Promise<string | null> {
  const { environments, databases, snapshots } = parts;
  return environments.withLock(project.id, async () => {
    const preview = checkEmbedded(await environments.of(project.id, "preview"));
    return using(snapshots.open(project.id, await snapshots.get(preview, snapshotId)), async (copy) => {
      const changes = await matchingFiles(project, copy, parts);
      await databases.replace(preview, copy, { before: "restore" });
      return commitOnHead(project, "Match the migrations to the restored database", (head) =>
        head.with(withJournal(head, changes)),
      );
    });
  });
}

/** Why the preview can't be taken back to before these migrations, if it can't. */
export async function whyKept(
  project: Project,
  added: MigrationFile[],
  parts: Parts,
): Promise<string | undefined> {
  const preview = await parts.environments.of(project.id, "preview");
  const newest = (await migrationsAt(project)).slice(-added.length);
  if (preview.connection.mode !== "embedded") {
    return "They are in your Supabase project, where only a new migration can undo them.";
  }
  if (!added.every(({ path }, index) => newest[index]?.path === path)) {
    return "Later migrations build on them.";
  }
  if ((await publishedAmong(project, added, parts)).length > 0) {
    return "They were published, so only a new migration can undo them.";
  }
  return undefined;
}

/**
 * Takes back the newest migrations: the preview gets its snapshot from before them, or with none is built anew, and
 * `commit` gets the changes to git's files.
 */
export function takeBack<Outcome>(
  project: Project,
  added: MigrationFile[],
  parts: Parts,
  commit: (changes: Changes) => Promise<Outcome>,
): Promise<Outcome> {
  const { environments, databases, snapshots, copies, checks } = parts;
  return environments.withLock(project.id, async () => {
    const preview = await environments.of(project.id, "preview");
    const kept = (await migrationsAt(project)).slice(0, -added.length);
    const types =
      kept.length > 0
        ? await checks.of(project.accountId).types(asHistory(kept))
        : project.template.tree.text(project.template.databaseTypes);
    const changes = {
      ...Object.fromEntries(added.map(({ path }) => [path, null])),
      ...(types && { [project.template.databaseTypes]: types }),
    };
    if (preview.database) {
      const snapshot = (await snapshots.of(preview)).find(({ next }) => next === added[0]?.version);
      await using(snapshot ? snapshots.open(project.id, snapshot) : copies.empty(), async (copy) => {
        await catchUp(copy.database, kept);
        await databases.replace(preview, copy, { before: "undo" });
      });
    }
    return commit(changes);
  });
}
