import type { Database } from "../../platform/store/database.ts";

export async function keepNewest(
  database: Database,
  table: "app_logs" | "app_mail",
  projectId: string,
  count: number,
): Promise<void> {
  const rows = database.selectFrom(table).select("position").where("project_id", "=", projectId);
  await database
    .deleteFrom(table)
    .where("project_id", "=", projectId)
    .where("position", "<=", rows.orderBy("position", "desc").offset(count).limit(1))
    .execute();
}
