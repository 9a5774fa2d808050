import { setTimeout as sleep } from "node:timers/promises";
import type { ImportResult, ReportItem } from "../api/projects.ts";
import type { Databases } from "../backend/databases.ts";
import type { Checker } from "../gates/checker.ts";
import type { CommitChecks } from "../gates/map/commit-checks.ts";
import { messageOf } from "../platform/errors.ts";
import type { Policy } from "../platform/policy/policy.ts";
import type { Database } from "../platform/store/database.ts";
import { planFor } from "../preview/plan.ts";
import type { Previews } from "../preview/previews.ts";
import type { AppFor } from "../preview/project-app.ts";
import { checkUsable } from "../preview/usable-template.ts";
import type { Project, Projects } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { requireHead } from "../projects/versions.ts";
import { adopt } from "./adopt/adopt.ts";
import { readEnvFiles } from "./adopt/env-files.ts";
import { buildItems, databaseItems, fileItems, functionItems } from "./adopt/findings.ts";
import { titleOf } from "./adopt/title.ts";
import { counted, listed } from "./adopt/wording.ts";
import { appFilesIn, leaveOutBy } from "./app-files.ts";
import { findApp } from "./find-app.ts";
import { inOrder, saveReport } from "./import-reports.ts";
import { checkNoSecrets } from "./no-secrets.ts";
import type { Source, SourceEntry } from "./source.ts";

const WAIT_MS = 90_000;

export type ImportParts = {
  projects: Projects;
  policy: Policy;
  previews: Previews;
  databases: Databases;
  appFor: AppFor;
  database: Database;
  checker: Pick<Checker, "mapWhenIdle">;
  commitChecks: CommitChecks;
};

/** `root` is the app's folder in the source. */
export type Imported = { project: Project; root: string; commit: string } & Pick<
  ImportResult,
  "leftOut" | "report"
>;

function filesItem(tree: Tree, leftOut: ImportResult["leftOut"]): ReportItem {
  const rest = leftOut.length > 0 ? ` Left out: ${listed(leftOut.map(({ path }) => path))}.` : "";
  return {
    status: "ok",
    topic: "files",
    message: `The project has ${counted(tree.files.size, "file")}.${rest}`,
  };
}

/** Tries the app. What takes too long to wait for joins the stored report when it is done. */
async function finishReport(
  project: Project,
  tree: Tree,
  known: ReportItem[],
  parts: ImportParts,
): Promise<ReportItem[]> {
  const { databases, previews, appFor, database } = parts;
  const trials: [ReportItem["topic"], what: string, Promise<ReportItem[]>][] = [
    ["build", "The app's first build", appFor(project, tree).then((app) => buildItems(app, previews))],
    ["security", "The check of the database", databaseItems(tree, databases.checks.of(project.accountId))],
    ["functions", "The check of the functions", functionItems(tree, databases.functions)],
  ];
  const found = trials.map(([topic, what]): ReportItem[] => [
    {
      status: "needs_you",
      topic,
      message: `${what} had not finished. Open the report again in a few minutes.`,
    },
  ]);
  const report = () => inOrder([...found.flat(), ...known]);
  const finished = Promise.all(
    trials.map(async ([topic, what, trial], index) => {
      found[index] = await trial.catch((error) => [
        { status: "needs_you", topic, message: `${what} failed: ${messageOf(error)}` },
      ]);
    }),
  );
  await saveReport(database, project.id, report());
  // By then the project may be deleted, or the service stopped.
  const saved = finished.then(() => saveReport(database, project.id, report())).catch(() => {});
  await Promise.race([saved, sleep(WAIT_MS, undefined, { ref: false })]);
  return report();
}

/** Makes a project with one commit from existing code. Nothing is stored unless all of it passes. */
export async function importProject<Entry extends SourceEntry>(
  source: Source<Entry>,
  parts: ImportParts,
  accountId?: string,
): Promise<Imported> {
  const { projects, policy, previews, databases } = parts;
  const leaveOut = leaveOutBy(policy.imports.leaveOut);
  const candidates = source.entries.filter(({ path, isLink }) => !isLink && !leaveOut(path));
  const { root, template: base, packageName } = await findApp(source, candidates, projects.templates);
  const { tree: given, leftOut } = await appFilesIn(source, root, {
    leaveOut,
    policy: projects.policyFor(base),
  });
  checkNoSecrets(given.files);
  await checkUsable(previews, base, planFor(base, given));

  const { tree, template, variables, report } = await adopt(
    { tree: given, template: base, env: await readEnvFiles(source, root) },
    { checks: databases.checks.of(accountId), functions: databases.functions },
  );
  const folder = root
    .split("/")
    .at(-2)
    ?.replace(/-(main|master)$/, "");
  const title = source.title ?? titleOf(tree, [folder, source.name, packageName]);
  const project = await projects.create(title, template, accountId, (id, insert) =>
    projects.repository(id).commit({ parent: null, tree, message: `Import ${title}`, fence: insert }),
  );
  const commit = await requireHead(project);
  for (const [name, value] of Object.entries(variables)) {
    await databases.variables.set(project.id, name, value);
  }
  if (template.isImported) {
    parts.checker.mapWhenIdle(project, commit, parts.commitChecks);
  }
  const known = [...report, ...fileItems(tree), filesItem(tree, leftOut)];
  return { project, root, commit, leftOut, report: await finishReport(project, tree, known, parts) };
}
