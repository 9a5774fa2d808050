import type { EnvironmentKind } from "../../api/backend.ts";
import type { DatabaseInfo } from "../../api/database.ts";
import { hasCode } from "../../platform/errors.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import type { Finding } from "../../rls/index.ts";
import type { Databases } from "../databases.ts";
import {
  asHistory,
  MIGRATIONS,
  PENDING,
  shownVersion,
  sqlFilesIn,
  unversionedIn,
} from "../migration-files.ts";
import { driftIn } from "./compare.ts";
import { withOpenedData } from "./opened-data.ts";
import { pendingName } from "./pending.ts";
import { HISTORY_FAILED } from "./preview-schema.ts";

type Parts = Pick<Databases, "backendOf" | "checks" | "schema">;

function missingFile(name: string): Finding {
  const message = "The database holds this migration, and git no longer has its file.";
  return {
    code: "drift",
    severity: "error",
    object: name,
    message,
    fix: "Put the file back, and undo its effect in a new migration if you want that.",
  };
}

async function whyBehind(project: Project, path: string, { schema }: Parts): Promise<Finding[]> {
  return schema.ready(project, "preview").then(
    () => [],
    (error): Finding[] | Promise<never> =>
      hasCode(error, HISTORY_FAILED)
        ? [
            {
              code: "broken",
              severity: "error",
              object: path,
              file: path,
              message: error.message,
              fix: "Correct the file, or the rows that refuse it.",
            },
          ]
        : Promise.reject(error),
  );
}

/** What an environment's database holds, whatever git says, and who can reach it. One that was never used isn't made for this. */
export async function overviewOf(
  project: Project,
  kind: EnvironmentKind,
  parts: Parts,
  signal?: AbortSignal,
): Promise<DatabaseInfo> {
  const checks = parts.checks.of(project.accountId);
  const head = await treeAt(project, await project.repository.head());
  const files = sqlFilesIn(head, MIGRATIONS);
  const backend = await parts.backendOf(project, kind);
  const comparison = await backend.compare(files, signal);
  const { waiting, ahead } = comparison;
  const isPreview = kind === "preview";
  const history = isPreview && backend.mode === "paste" ? asHistory(files) : comparison.history;
  const state = await checks.overview(history, head, signal);
  const { tables = [], grid, openings, findings } = state;
  const failure =
    isPreview && backend.mode === "embedded" && waiting[0]
      ? await whyBehind(project, waiting[0].path, parts)
      : [];
  const pending: DatabaseInfo["pending"] = [];
  for (const file of isPreview ? sqlFilesIn(head, PENDING) : []) {
    const judged = await withOpenedData(
      await checks.migration(history, { sql: file.sql }, signal),
      async () => state,
    );
    pending.push({
      name: pendingName(file),
      path: file.path,
      sql: file.sql,
      findings: judged.findings.filter(({ inHistory }) => !inHistory),
    });
  }
  return {
    environment: kind,
    mode: backend.mode,
    tables,
    grid,
    openings,
    findings: [
      ...failure,
      ...driftIn(comparison),
      ...(isPreview ? [...ahead.map(missingFile), ...unversionedIn(head)] : []),
      ...findings,
    ],
    migrations: files.map((file) => ({
      version: shownVersion(file.version),
      name: file.name,
      path: file.path,
      status: waiting.includes(file) ? "saved" : "applied",
    })),
    pending,
  };
}
