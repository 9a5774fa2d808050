import type { ReportItem } from "../api/projects.ts";
import type { Database } from "../platform/store/database.ts";

export async function saveReport(database: Database, projectId: string, items: ReportItem[]): Promise<void> {
  const report = JSON.stringify(items);
  await database
    .insertInto("import_reports")
    .values({ project_id: projectId, report })
    .onConflict((conflict) => conflict.column("project_id").doUpdateSet({ report }))
    .execute();
}

export async function reportOf(database: Database, projectId: string): Promise<ReportItem[]> {
  const query = database.selectFrom("import_reports").select("report").where("project_id", "=", projectId);
  return ((await query.executeTakeFirst())?.report ?? []) as ReportItem[];
}
