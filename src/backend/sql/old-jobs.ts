import { loadModule } from "libpg-query";
import { splitStatements } from "../../rls/sql/statements.ts";
import { type AppDatabase, ask, SqlError } from "./database.ts";

/** Schedules what a database's migrations asked for while that did nothing. */
export async function readOldJobs(database: AppDatabase): Promise<void> {
  const files = await ask<{ sql: string | null }>(
    database,
    "select sql from stagewright.migrations where exists (table stagewright.unread_jobs) order by position",
  );
  if (files.length === 0) {
    return;
  }
  await loadModule();
  for (const { node, text } of files.flatMap((file) =>
    /cron\./i.test(file.sql ?? "") ? splitStatements(file.sql ?? "") : [],
  )) {
    if ("SelectStmt" in node && /\bcron\.(un)?schedule\b/i.test(text)) {
      await database
        .use("owner", (connection) => connection.exec(text))
        .catch((error) => (error instanceof SqlError ? undefined : Promise.reject(error)));
    }
  }
  await ask(database, "delete from stagewright.unread_jobs");
}
