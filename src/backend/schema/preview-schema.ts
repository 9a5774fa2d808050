import { LRUCache } from "lru-cache";
import type { EnvironmentKind } from "../../api/backend.ts";
import { hasCode, messageOf, RequestError } from "../../platform/errors.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import { refusedByPostgres } from "../backend.ts";
import type { Copies } from "../embedded/copies.ts";
import { type AppDatabases, hasDatabase, type WithDatabase } from "../environments/app-databases.ts";
import type { Environment, Environments } from "../environments/environments.ts";
import type { Snapshots } from "../environments/snapshots.ts";
import type { HostedProjects } from "../hosted/hosted-projects.ts";
import { MIGRATIONS, type Migration, type MigrationFile, pathIn, sqlFilesIn } from "../migration-files.ts";
import type { AppLogs } from "../owner/app-logs.ts";
import { applyTogether, build, FileRefused, hashOfSql } from "../sql/apply.ts";
import { type AppDatabase, ask, sql } from "../sql/database.ts";
import type { Copy } from "../sql/engine.ts";
import { endSessions } from "../sql/people.ts";
import { BASELINE, compareEmbedded } from "./compare.ts";

/** A file that failed isn't tried again for each request, but soon after its owner has mended the rows. */
const RETRY_MS = 2000;

type Parts = {
  environments: Environments;
  databases: AppDatabases;
  snapshots: Snapshots;
  copies: Copies;
  hosted: HostedProjects;
  logs: AppLogs;
};

export async function migrationsAt(project: Project, commit?: string): Promise<MigrationFile[]> {
  return sqlFilesIn(await treeAt(project, commit ?? (await project.repository.head())), MIGRATIONS);
}

export const notPublished = (): RequestError =>
  new RequestError(409, "not_published", "There is no live database until the app is published.");

export const HISTORY_FAILED = "history_failed";

/** Its message may go to an agent, so it quotes no stored value. */
export function historyFailed({ file, code, message }: FileRefused): RequestError {
  const path = pathIn(MIGRATIONS, file as Migration);
  const advice = `${path} could not be applied. Correct or remove it in git, or start the preview's database anew under Database > Settings.`;
  return new RequestError(409, HISTORY_FAILED, `${advice} ${refusedByPostgres(code, message).message}`);
}

/** Brings a database up to the files. Only its first build is tolerant: after that, each file applies whole or not at all. */
export async function catchUp(
  database: AppDatabase,
  files: MigrationFile[],
  before?: (first: MigrationFile) => Promise<unknown>,
): Promise<void> {
  const { waiting, isFirstBuild } = await compareEmbedded(database, files);
  try {
    if (isFirstBuild) {
      return await build(database, waiting);
    }
    await (waiting[0] && before?.(waiting[0]));
    for (const file of waiting) {
      await applyTogether(database, [file]);
    }
  } catch (error) {
    throw error instanceof FileRefused ? historyFailed(error) : error;
  }
}

/** The preview's schema follows main: at once for the service's own commits, and at its next use after a push. */
export class PreviewSchema {
  readonly #parts: Parts;
  readonly #followed = new LRUCache<string, { head: string | null; following: Promise<WithDatabase> }>({
    max: 5000,
  });

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** An environment with its embedded database made, and for the preview up to head. */
  async ready(project: Project, kind: EnvironmentKind): Promise<WithDatabase> {
    const { environments } = this.#parts;
    const environment = await environments.recent(project.id, kind);
    const isMade = hasDatabase(environment) && !environment.origin;
    if (kind === "live") {
      return isMade ? environment : environments.withLock(project.id, () => this.makeLive(project));
    }
    const head = await project.repository.head();
    const known = this.#followed.get(project.id);
    const followed = known?.head === head && (await known.following);
    if (followed && isMade && followed.database === environment.database) {
      return environment;
    }
    const entry = { head, following: environments.withLock(project.id, () => this.follow(project)) };
    const forget = () => this.#followed.get(project.id) === entry && this.#followed.delete(project.id);
    this.#followed.set(project.id, entry);
    entry.following.catch((error) =>
      hasCode(error, HISTORY_FAILED) ? setTimeout(forget, RETRY_MS).unref() : forget(),
    );
    return entry.following;
  }

  /** The same for the preview, for a caller that has the project's lock. */
  async follow(project: Project): Promise<WithDatabase> {
    const { environments, databases, snapshots, logs } = this.#parts;
    const files = await migrationsAt(project);
    const known = await environments.of(project.id, "preview");
    const environment =
      hasDatabase(known) && !known.origin
        ? known
        : await databases.replace(known, known.origin ? await this.copyOfLive(project, files) : undefined, {
            before: "refresh",
          });
    const keep = (first: MigrationFile) =>
      databases.snapshot(environment, { before: first.name, next: first.version });
    let kept: Awaited<ReturnType<typeof keep>> | undefined;
    try {
      await catchUp(databases.open(environment), files, async (first) => {
        // A file that failed is tried again and again, and must not push out the other snapshots.
        const [last] = await snapshots.of(environment);
        kept = await keep(first);
        await (last?.next === first.version && snapshots.remove(project.id, last));
      });
      return environment;
    } catch (error) {
      logs.add(environment, { source: "backend", level: "error", message: messageOf(error) });
      throw error;
    } finally {
      databases.schemaChanged(environment);
      await (kept && snapshots.prune(environment));
    }
  }

  /** Live's database as an upgrade left it: it has yet to be made, or to get the published commit's migrations. */
  async makeLive(project: Project): Promise<WithDatabase> {
    const { environments, databases, logs } = this.#parts;
    const known = await environments.of(project.id, "live");
    if (!known.isPublished) {
      throw notPublished();
    }
    const database = known.database ?? (await databases.make(project.id));
    const environment = { ...known, database, origin: null };
    await (known.database ?? environments.change(known, { database }));
    if (known.origin && known.origin !== "live") {
      const keep = (first: MigrationFile) => databases.snapshot(environment, { before: first.name });
      await catchUp(
        databases.open(environment),
        await migrationsAt(project, known.origin.commit),
        keep,
      ).catch((error) =>
        hasCode(error, HISTORY_FAILED)
          ? logs.add(known, { source: "backend", level: "error", message: error.message })
          : Promise.reject(error),
      );
      databases.schemaChanged(environment);
      await environments.change(known, { origin: null });
    }
    return environment;
  }

  /** Live with its users signed out. Of a hosted one, the schema alone. */
  async copyOfLive(project: Project, files: MigrationFile[]): Promise<Copy | undefined> {
    const { environments, databases } = this.#parts;
    const live = await environments.of(project.id, "live");
    if (live.connection.mode !== "embedded") {
      return this.schemaOfHosted(project, live, files);
    }
    const copy = await databases.copyOf(await this.makeLive(project));
    await endSessions(copy.database).catch((error) => copy.remove().then(() => Promise.reject(error)));
    return copy;
  }

  /** Nothing where the files alone build all that the hosted project has. */
  async schemaOfHosted(
    project: Project,
    environment: Environment,
    files: MigrationFile[],
  ): Promise<Copy | undefined> {
    const { hosted, copies } = this.#parts;
    const history = await hosted.backendOf(project, environment).scratchHistory(files);
    const [first] = history;
    if (!first || files.some(({ path }) => path === first.name)) {
      return undefined;
    }
    const copy = await copies.empty();
    await build(copy.database, [{ version: BASELINE, name: "hosted_schema", sql: first.sql }]);
    for (const { version, name, sql: text } of files.filter(
      ({ path }) => !history.some((file) => file.name === path),
    )) {
      await ask(
        copy.database,
        sql`insert into stagewright.migrations (version, name, hash, sql) values (${version}, ${name}, ${hashOfSql(text)}, '')`,
      );
    }
    return copy;
  }

  /**
   * Gives the preview new migrations together with the commit that has their files. If `commit` gives nothing, or
   * the preview's rows refuse them, nothing changes. After a crash in between, the preview follows the commit.
   */
  land<Commit>(
    project: Project,
    files: MigrationFile[],
    commit: () => Promise<Commit | undefined>,
  ): Promise<Commit | undefined> {
    const { environments, hosted } = this.#parts;
    if (files.length === 0) {
      return commit();
    }
    return environments.withLock(project.id, async () => {
      const environment = await environments.of(project.id, "preview");
      if (environment.connection.mode === "oauth") {
        return hosted.land(project, environment, files, commit);
      }
      // A database that nobody has used yet is built at its first use.
      const isUsed =
        environment.connection.mode === "embedded" && (environment.database || environment.origin);
      return isUsed ? this.#landEmbedded(await this.follow(project), files, commit) : commit();
    });
  }

  async #landEmbedded<Commit>(
    environment: WithDatabase,
    files: MigrationFile[],
    commit: () => Promise<Commit | undefined>,
  ): Promise<Commit | undefined> {
    const { databases, snapshots } = this.#parts;
    const [{ name, version }] = files as [MigrationFile];
    const snapshot = await databases.snapshot(environment, { before: name, next: version });
    let committed: Commit | undefined;
    try {
      await applyTogether(databases.open(environment), files, async () => {
        committed = await commit();
        return committed !== undefined;
      });
    } catch (error) {
      if (committed === undefined) {
        throw error instanceof FileRefused ? refusedByPostgres(error.code, error.message) : error;
      }
    } finally {
      databases.schemaChanged(environment);
      // A snapshot too many is removed the next time.
      await (committed === undefined
        ? snapshots.remove(environment.projectId, snapshot)
        : snapshots.prune(environment)
      ).catch(() => {});
    }
    return committed;
  }
}
