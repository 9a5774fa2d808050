import type { DatabaseInfo } from "../api/database.ts";
import type { Checks } from "./checks.ts";
import type { MigrationLedger } from "./migration-ledger.ts";
import { entryBehind, pendingName } from "./pending.ts";

/** What the database holds and who can reach it. An embedded database isn't started for this. */
export async function overviewOf(
  ledger: MigrationLedger,
  checks: Checks,
  signal?: AbortSignal,
): Promise<DatabaseInfo> {
  const { backend, migrations } = ledger;
  const history = await backend.history(migrations, signal);
  const { tables = [], grid, openings, findings } = await checks.endState(history, signal);
  const applied = new Set(await backend.inEffect(migrations));
  const pending: DatabaseInfo["pending"] = [];
  for (const file of ledger.pending) {
    const judged = entryBehind(ledger, file) ?? (await checks.migration(history, { sql: file.sql }, signal));
    pending.push({ name: pendingName(file), path: file.path, sql: file.sql, findings: judged.findings });
  }
  return {
    mode: backend.mode,
    tables,
    grid,
    openings,
    findings,
    migrations: migrations.map(({ version, name, path }) => ({
      version,
      name,
      path,
      status: applied.has(version) ? "applied" : "saved",
    })),
    pending,
  };
}
