import type { Database } from "../../platform/store/database.ts";
import type { Place } from "../environments/environments.ts";

export async function keepNewest(
  database: Database,
  table: "app_logs" | "app_mail",
  { projectId, kind }: Place,
  count: number,
): Promise<void> {
  const rows = database
    .selectFrom(table)
    .select("position")
    .where("project_id", "=", projectId)
    .where("environment", "=", kind);
  await database
    .deleteFrom(table)
    .where("project_id", "=", projectId)
    .where("environment", "=", kind)
    .where("position", "<=", rows.orderBy("position", "desc").offset(count).limit(1))
    .execute();
}
