import type { ReportItem } from "../api/projects.ts";
import type { Databases } from "../backend/databases.ts";
import type { Database } from "../platform/store/database.ts";
import type { Previews } from "../preview/previews.ts";
import type { AppFor } from "../preview/project-app.ts";
import { type Project, treeAt } from "../projects/projects.ts";
import { buildItems, databaseItems, fileItems, functionItems } from "./adopt/findings.ts";

const ORDER = ["needs_you", "changed", "ok"];

type Parts = { database: Database; databases: Databases; previews: Previews; appFor: AppFor };

export function inOrder(items: ReportItem[]): ReportItem[] {
  return items.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
}

export async function saveReport(database: Database, projectId: string, items: ReportItem[]): Promise<void> {
  const report = JSON.stringify(items);
  await database
    .insertInto("import_reports")
    .values({ project_id: projectId, report })
    .onConflict((conflict) => conflict.column("project_id").doUpdateSet({ report }))
    .execute();
}

/** What the import did, with what it found wrong tried again on head. */
export async function reportOf(
  project: Project,
  { database, databases, previews, appFor }: Parts,
): Promise<ReportItem[]> {
  const query = database.selectFrom("import_reports").select("report").where("project_id", "=", project.id);
  const stored = ((await query.executeTakeFirst())?.report ?? []) as ReportItem[];
  const head = stored.length > 0 ? await project.repository.head() : null;
  const isAsImported = !head || (await project.repository.git(["rev-list", "--count", head])).trim() === "1";
  const tree = await treeAt(project, head);
  const trials: Partial<Record<ReportItem["topic"], () => Promise<ReportItem[]>>> = {
    security: () => databaseItems(tree, databases.checks.of(project.accountId)),
    build: async () => buildItems(await appFor(project, tree), previews),
    functions: () => functionItems(tree, databases.functions),
  };
  // A secret key that visitors were handed is the one such item with a fix and no place. No commit takes that back.
  const isTrials = ({ topic, fix, file }: ReportItem) => topic !== "security" || !fix || file !== undefined;
  let items = stored;
  for (const [topic, trial] of isAsImported ? [] : Object.entries(trials)) {
    if (stored.some((item) => item.topic === topic && item.status === "needs_you")) {
      const fresh = (await trial()).filter((item) => item.topic === topic);
      items = [...fresh, ...items.filter((item) => item.topic !== topic || !isTrials(item))];
    }
  }
  const set = Object.keys(await databases.variables.sealed(project.id, "preview"));
  const isMended = ({ topic, file, variables }: ReportItem) =>
    variables?.every((name) => set.includes(name)) ||
    (topic === "files" && file && !fileItems(tree).some((item) => item.file === file));
  return inOrder(items.filter((item) => !isMended(item)));
}
