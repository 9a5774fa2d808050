import type { EnvironmentKind } from "../../api/backend.ts";
import type { ConnectRequest } from "../../api/database.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import { commitOnHead } from "../../projects/versions.ts";
import type { SqlFile } from "../../rls/index.ts";
import { type Checks, describeFindings } from "../checks.ts";
import type { Databases } from "../databases.ts";
import { hostedSchema } from "../hosted/schema.ts";
import { asHistory, type MigrationFile } from "../migration-files.ts";
import { checkPublicKey, pastedConnection } from "../paste.ts";
import { migrationsAt } from "../schema/preview-schema.ts";
import { type Connection, type Environment, isSameDatabase } from "./environments.ts";

type Parts = Pick<Databases, "environments" | "accounts" | "hosted" | "checks">;

/** A replay may neither leak nor destroy what the hosted project already holds. */
async function gateReplay(checks: Checks, hosted: SqlFile[], missing: MigrationFile[]): Promise<void> {
  const before = await checks.endState(hosted);
  const after = await checks.endState([...hosted, ...asHistory(missing)]);
  const old = new Set(before.findings.map(({ code, object }) => `${code} ${object}`));
  // Supabase runs each file whole, and would stop at what the shadow skipped.
  const skipped = new Set(after.replay?.skipped.map(({ file, line }) => `${file}:${line}`));
  const faults = after.findings.filter(
    ({ severity, code, object }) =>
      (severity === "error" || skipped.has(object)) && !old.has(`${code} ${object}`),
  );
  if (before.tables?.length !== 0) {
    const together = await checks.migration(hosted, { sql: missing.map(({ sql }) => sql).join("\n;\n") });
    faults.push(...together.findings.filter(({ code }) => code === "destructive"));
  }
  if (faults.length > 0) {
    const message = `The migrations can't be replayed on this Supabase project, so nothing was applied. Mend these, or pick an empty project. If you ran a migration by hand, record it with \`supabase migration repair --status applied <version>\`.\n${describeFindings(faults)}`;
    throw new RequestError(409, "replay_refused", message);
  }
}

/** Gives a hosted preview the migrations that it lacks, and git the types of all that it has. */
async function replay(project: Project, preview: Environment, { hosted, checks: all }: Parts): Promise<void> {
  const checks = all.of(project.accountId);
  const { history, waiting } = await hosted.backendOf(project, preview).compare(await migrationsAt(project));
  if (waiting.length > 0) {
    await gateReplay(checks, history, waiting);
    await hosted.apply(preview, waiting);
  }
  const schema = [await hostedSchema(hosted.remoteOf(project.id, preview.connection))];
  if ((await project.repository.head()) && (await checks.endState(schema)).tables?.length) {
    const types = await checks.types(schema);
    await commitOnHead(project, "Match the types to the Supabase project", (head) =>
      head.with({ [project.template.databaseTypes]: types }),
    );
  }
}

async function connectionFor(
  { id }: Project,
  request: ConnectRequest,
  { accounts }: Parts,
): Promise<Connection> {
  if (request.mode !== "oauth") {
    return request.mode === "paste" ? pastedConnection(request) : request;
  }
  const remote = accounts.project(id, request.projectRef);
  await remote.checkIsUp();
  const anonKey = await remote.publicKey();
  checkPublicKey(anonKey);
  return { mode: "oauth", projectRef: remote.ref, url: remote.url, anonKey };
}

/** The preview moves at once. Live moves with the next publish, which is rehearsed like any other. */
export async function connect(
  project: Project,
  kind: EnvironmentKind,
  request: ConnectRequest,
  parts: Parts,
): Promise<void> {
  const { environments, hosted } = parts;
  const connection = await connectionFor(project, request, parts);
  await environments.withLock(project.id, async () => {
    const live = await environments.of(project.id, "live");
    if (kind === "live") {
      return environments.change(live, { next: connection });
    }
    if (live.isPublished && connection.mode !== "embedded" && isSameDatabase(connection, live.connection)) {
      const message =
        "The live app uses this Supabase project, and building must not touch it. Pick another for the preview, or keep it embedded.";
      throw new RequestError(409, "same_database", message);
    }
    const preview = { ...(await environments.of(project.id, "preview")), connection };
    await (connection.mode === "oauth" && replay(project, preview, parts));
    await environments.change(preview, { connection, owed: [] });
  });
  await hosted.settle(project);
}

/** The account is forgotten unless the other environment needs it. A live site keeps its database until the next publish. */
export async function disconnect(project: Project, kind: EnvironmentKind, parts: Parts): Promise<void> {
  await connect(project, kind, { mode: "embedded" }, parts);
  const other = await parts.environments.of(project.id, kind === "live" ? "preview" : "live");
  if ((other.next ?? other.connection).mode !== "oauth") {
    await parts.accounts.disconnect(project.id);
  }
}
