import type { DataImport, EnvironmentKind } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import type { Databases } from "../databases.ts";
import { hasDatabase } from "../environments/app-databases.ts";
import { LONG_STATEMENT_MS, queryOn, SqlError } from "../sql/database.ts";
import { type Cargo, cannotMove } from "./cargo.ts";
import { hasUsers, hostedTarget } from "./hosted.ts";
import { load, planLoad, type Target } from "./load.ts";

type Parts = Pick<Databases, "environments" | "databases" | "schema" | "snapshots" | "files" | "hosted">;
type Request = { env: EnvironmentKind; preview?: boolean; replace?: boolean };

function checkReplaces({ tables }: DataImport, { preview, replace }: Request): void {
  const filled = tables
    .filter(({ replaces }) => replaces > 0)
    .map(({ name, replaces }) => `${name} (${replaces})`);
  if (filled.length > 0 && !preview && !replace) {
    const message = `Nothing was changed. This would replace the rows that these tables have: ${filled.join(", ")}. To do that, add replace=true.`;
    throw new RequestError(409, "would_replace", message);
  }
}

/** Gives an environment the users, rows and files of a dump or of another project, all or nothing. */
export async function importData(
  project: Project,
  cargo: Cargo,
  request: Request,
  parts: Parts,
): Promise<DataImport> {
  const { environments, databases, schema, snapshots, files, hosted } = parts;
  const { connection } = await environments.of(project.id, request.env);
  await (connection.mode === "embedded" && schema.ready(project, request.env));
  return environments.withLock(project.id, async () => {
    const environment = await environments.of(project.id, request.env);
    if (environment.connection.mode !== "embedded" || !hasDatabase(environment)) {
      const remote = hosted.remoteOf(project.id, environment.connection);
      if (await hasUsers(remote)) {
        throw cannotMove(
          "The Supabase project has users already, and no snapshot could bring them back. Use an empty one.",
        );
      }
      const { outcome } = await planLoad(cargo, hostedTarget(remote));
      checkReplaces(outcome, request);
      return request.preview ? outcome : load(cargo, hostedTarget(remote));
    }
    const asTarget = <Outcome>(work: (target: Target) => Promise<Outcome>) =>
      databases
        .open(environment)
        .use("admin", (session) =>
          work({
            isHosted: false,
            query: queryOn(session, { timeoutMs: LONG_STATEMENT_MS }),
            store: (_name, bytes) => files.of(project.id).put(bytes),
          }),
        )
        .catch((error) =>
          Promise.reject(error instanceof SqlError ? cannotMove(`${error.message}.`) : error),
        );
    const { outcome } = await asTarget((target) => planLoad(cargo, target));
    if (request.preview) {
      return outcome;
    }
    checkReplaces(outcome, request);
    await databases.snapshot(environment, { before: "import" });
    const done = await asTarget((target) => load(cargo, target));
    await snapshots.prune(environment);
    return done;
  });
}
