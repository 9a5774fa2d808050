// Live's customers go with it when a publish moves it from its embedded database to Supabase.
import type { Project } from "../../projects/projects.ts";
import type { Databases } from "../databases.ts";
import { using } from "../embedded/copies.ts";
import type { Connection, Environment } from "../environments/environments.ts";
import type { MigrationFile } from "../migration-files.ts";
import { catchUp } from "../schema/preview-schema.ts";
import { LONG_STATEMENT_MS, queryOn } from "../sql/database.ts";
import { hasUsers, hostedTarget } from "./hosted.ts";
import { load } from "./load.ts";
import { readDatabase } from "./read-database.ts";

type Parts = Pick<Databases, "environments" | "databases" | "schema" | "files" | "hosted">;

/** Never into a project that has users of its own. Those of an earlier try that failed aren't. */
export async function isCarriedTo(
  live: Environment,
  to: Connection,
  { hosted }: Pick<Parts, "hosted">,
): Promise<boolean> {
  const hasData =
    live.isPublished && live.connection.mode === "embedded" && Boolean(live.database || live.origin);
  return (
    hasData &&
    to.mode === "oauth" &&
    (live.filling === to.url || !(await hasUsers(hosted.remoteOf(live.projectId, to))))
  );
}

/** The hosted project has these migrations already, and a copy of live gets them too. Live itself is only read. */
export async function carryLive(
  project: Project,
  to: Connection,
  migrations: MigrationFile[],
  parts: Parts,
): Promise<void> {
  const { environments, databases, schema, files, hosted } = parts;
  const remote = hosted.remoteOf(project.id, to);
  const live = await schema.makeLive(project);
  const rows = await using(databases.copyOf(live), async ({ database }) => {
    await catchUp(database, migrations);
    return database.use("admin", (session) =>
      readDatabase(queryOn(session, { timeoutMs: LONG_STATEMENT_MS })),
    );
  });
  await environments.change(live, { filling: remote.url });
  await load(
    { ...rows, file: (_name, version) => files.of(project.id).get(version ?? "") },
    hostedTarget(remote),
  );
}
