// The database that a publish changes, as it is before that.
import type { Databases } from "../backend/databases.ts";
import { hasDatabase, type WithDatabase } from "../backend/environments/app-databases.ts";
import type { Connection, Environment } from "../backend/environments/environments.ts";
import { asHistory, type MigrationFile } from "../backend/migration-files.ts";
import { compareEmbedded, type EmbeddedComparison } from "../backend/schema/compare.ts";
import { runFiles } from "../backend/sql/apply.ts";
import type { Copy } from "../backend/sql/engine.ts";
import { endSessions, removeTestUsers } from "../backend/sql/people.ts";
import type { Project } from "../projects/projects.ts";

export type LiveData = EmbeddedComparison & {
  /** Live as it will be connected. */
  live: Environment;
  /** The embedded database that has the rows: live's own, or at the first publish the preview's. */
  source: WithDatabase | undefined;
  /** With the rows where they can be had, and otherwise the schema alone. */
  copy(): Promise<Copy>;
};

type Parts = Pick<Databases, "environments" | "databases" | "schema" | "hosted" | "copies" | "checks">;

/** What the next publish builds for. At the first, a hosted preview's project becomes live's unless the owner chose another. */
export async function nextConnection(
  projectId: string,
  { environments }: Pick<Parts, "environments">,
): Promise<Connection> {
  const live = await environments.of(projectId, "live");
  return live.next ?? (live.isPublished ? live : await environments.of(projectId, "preview")).connection;
}

async function sourceOf(
  project: Project,
  live: Environment,
  copiesData: boolean,
  { environments, schema }: Parts,
): Promise<WithDatabase | undefined> {
  if (live.isPublished) {
    return live.database || live.origin ? schema.makeLive(project) : undefined;
  }
  const preview = await environments.of(project.id, "preview");
  return copiesData && preview.connection.mode === "embedded" && hasDatabase(preview) ? preview : undefined;
}

async function filled(making: Promise<Copy>, fill: (copy: Copy) => Promise<unknown>): Promise<Copy> {
  const copy = await making;
  await fill(copy).catch((error) => copy.remove().then(() => Promise.reject(error)));
  return copy;
}

/** For a caller that has the project's lock. */
export async function liveDataFor(
  project: Project,
  { connection, copiesData, files }: { connection: Connection; copiesData: boolean; files: MigrationFile[] },
  parts: Parts,
): Promise<LiveData> {
  const { environments, databases, hosted, copies, checks } = parts;
  const live = { ...(await environments.of(project.id, "live")), connection };
  if (connection.mode !== "embedded") {
    // What the preview sent to this project is live's once the project is.
    live.hosted = { ...(await environments.of(project.id, "preview")).hosted, ...live.hosted };
    const backend = hosted.backendOf(project, live);
    const comparison = await backend.compare(files);
    const withSchema = async ({ database }: Copy) => {
      for (const file of await backend.scratchHistory(
        files.filter((each) => !comparison.waiting.includes(each)),
      )) {
        await runFiles(database, [file], "old");
      }
    };
    return {
      ...comparison,
      live,
      source: undefined,
      isFirstBuild: connection.mode === "paste",
      copy: () => filled(copies.empty(), withSchema),
    };
  }
  const source = await sourceOf(project, live, copiesData, parts);
  if (!source) {
    const nothing = { history: asHistory([]), waiting: files, changed: [], ahead: [], isFirstBuild: true };
    return { ...nothing, live, source, copy: () => copies.empty() };
  }
  const forLive = async ({ database }: Copy) =>
    source.kind === "preview" && (await removeTestUsers(database).then(() => endSessions(database)));
  const comparison = await compareEmbedded(databases.open(source), files, checks.of(project.accountId));
  return { ...comparison, live, source, copy: () => filled(databases.copyOf(source), forLive) };
}
