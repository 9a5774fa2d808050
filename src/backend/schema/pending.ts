import type { PendingDetail } from "../../api/backend.ts";
import type { PendingResult } from "../../api/database.ts";
import { RequestError } from "../../platform/errors.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import { commitOnHead } from "../../projects/versions.ts";
import type { SqlFile } from "../../rls/index.ts";
import type { Backend } from "../backend.ts";
import { describeFindings } from "../checks.ts";
import type { Databases } from "../databases.ts";
import { withJournal } from "../drizzle.ts";
import {
  asHistory,
  MIGRATIONS,
  type MigrationFile,
  migrationName,
  nextVersionIn,
  PENDING,
  pathIn,
  sqlFilesIn,
} from "../migration-files.ts";
import { impactOf } from "./impact.ts";

type Parts = Pick<Databases, "backendOf" | "checks" | "schema" | "hosted" | "environments">;

export function pendingName({ path }: MigrationFile): string {
  return path.slice(PENDING.length + 1, -".sql".length);
}

/** What new SQL is judged against. A pasted project is taken to hold all of git's, since its owner runs them. */
export async function historyOf(
  backend: Backend,
  files: MigrationFile[],
  signal?: AbortSignal,
): Promise<SqlFile[]> {
  return backend.mode === "paste" ? asHistory(files) : (await backend.compare(files, signal)).history;
}

async function open(project: Project, name: string, { backendOf, checks }: Parts) {
  const head = await treeAt(project, await project.repository.head());
  const file = sqlFilesIn(head, PENDING).find((candidate) => pendingName(candidate) === name);
  if (!file) {
    const message = `No SQL named "${name}" is pending.`;
    throw new RequestError(404, "pending_not_found", message, "List it with GET /v1/projects/{id}/database.");
  }
  const files = sqlFilesIn(head, MIGRATIONS);
  const backend = await backendOf(project, "preview");
  const promoted = { version: nextVersionIn(head, [...files, file]), name: migrationName(file.name) };
  const path = pathIn(MIGRATIONS, promoted);
  const commit = (sql: string, types?: string) =>
    commitOnHead(project, `Record the migration ${promoted.name}`, (tree) => {
      if (!tree.files.has(file.path)) {
        throw new RequestError(404, "pending_not_found", `"${name}" is no longer pending.`);
      }
      return tree.with({
        [file.path]: null,
        ...withJournal(tree, { [path]: sql }),
        ...(types && { [project.template.databaseTypes]: types }),
      });
    });
  return {
    head,
    file,
    backend,
    commit,
    promoted: { ...promoted, path },
    checks: checks.of(project.accountId),
    history: () => historyOf(backend, files),
  };
}

export async function pendingDetail(project: Project, name: string, parts: Parts): Promise<PendingDetail> {
  const { head, file, backend, checks, history } = await open(project, name, parts);
  const held = await history();
  const [before, after] = [await checks.endState(held), await checks.migration(held, { sql: file.sql })];
  return { sql: file.sql, ...(await impactOf(backend, head, before, after)) };
}

/** The database may have changed since the SQL was held, so it is gated again. A person can't approve a leak. */
export async function approvePending(project: Project, name: string, parts: Parts): Promise<PendingResult> {
  const { file, checks, history, promoted, commit } = await open(project, name, parts);
  const {
    verdict,
    findings,
    recordedSql: sql = file.sql,
    types,
  } = await checks.migration(await history(), { sql: file.sql });
  if (verdict === "reject") {
    const faults = describeFindings(findings.filter(({ severity }) => severity === "error"));
    const message = `The gate rejects this SQL on today's database. Discard it and ask for the change again.\n${faults}`;
    throw new RequestError(409, "migration_rejected", message);
  }
  const landed = await parts.schema.land(
    project,
    [{ ...promoted, sql }],
    async () => (await commit(sql, types)) ?? undefined,
  );
  return { commit: landed ?? null, path: promoted.path };
}

/** Tracking it at Supabase too keeps its CLI from running it again. */
export async function markPendingApplied(
  project: Project,
  name: string,
  parts: Parts,
): Promise<PendingResult> {
  const { environments, hosted } = parts;
  const { file, backend, checks, history, promoted, commit } = await open(project, name, parts);
  if (!backend.hosted) {
    throw new RequestError(
      409,
      "not_hosted",
      "SQL can't be run by hand on the embedded database. Approve it instead.",
    );
  }
  const held = [...(await history()), ...(backend.mode === "paste" ? asHistory([file]) : [])];
  // SQL that the shadow can't run leaves the types as they are.
  const types = (await checks.endState(held)).tables ? await checks.types(held) : undefined;
  return environments.withLock(project.id, async () => {
    await hosted.apply(await environments.of(project.id, "preview"), [{ ...promoted, sql: file.sql }], {
      ranByHand: true,
    });
    return { commit: await commit(file.sql, types), path: promoted.path };
  });
}

export async function discardPending(project: Project, name: string, parts: Parts): Promise<PendingResult> {
  const { file } = await open(project, name, parts);
  const message = `Discard the pending migration ${file.name}`;
  return {
    commit: await commitOnHead(project, message, (head) => head.with({ [file.path]: null })),
    path: null,
  };
}
