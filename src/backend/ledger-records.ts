import type { RunMigration } from "../api/database.ts";
import type { Database, Fence } from "../platform/store/database.ts";
import { IS_ACTIVE } from "../platform/store/tables.ts";
import { MIGRATIONS, type Migration, PENDING, pathIn } from "./migration-files.ts";

export type Entry = Migration &
  Pick<RunMigration, "verdict" | "findings" | "openings"> & {
    id: string;
    projectId: string;
    runId: string | null;
    /** `intended`: sent to the database or about to be, with no answer yet. */
    status: RunMigration["status"] | "intended";
    /** Whether main has had its file. */
    landed: boolean;
    /** Equal for equal calls, so that a retry is known as one. */
    requestHash: string;
    target: string;
    namesakes: string[];
    /** The pending file that it came from. */
    replaces: string | null;
    /** `database.types.ts` with this migration in place. */
    types: string | null;
    triedAt: number;
    /** Set on a pending one that its run applies when it commits. If the run doesn't, it simply stays pending. */
    atCommit?: { types: string | null };
  };

export function pathOf(entry: Entry): string {
  return pathIn(entry.status === "pending" ? PENDING : MIGRATIONS, entry);
}

/** The entry as a Run reports it; nothing while its outcome is unknown. */
export function reportOf(entry: Entry): RunMigration[] {
  const { name, status, verdict, findings, openings } = entry;
  return status === "intended" ? [] : [{ name, path: pathOf(entry), status, verdict, findings, openings }];
}

/** What was sent to each project's database. It is written before the database is, so a crash loses nothing. */
export class LedgerRecords {
  readonly #database: Database;
  readonly #fence: Fence | undefined;

  constructor(database: Database, fence?: Fence) {
    this.#database = database;
    this.#fence = fence;
  }

  /** The same ledger, whose writes are refused once the project's lock is lost. */
  fencedBy(fence: Fence): LedgerRecords {
    return new LedgerRecords(this.#database, fence);
  }

  async #write(change: (transaction: Database) => Promise<unknown>): Promise<void> {
    await this.#database.transaction().execute(async (transaction) => {
      await this.#fence?.(transaction);
      await change(transaction);
    });
  }

  /** Oldest first. */
  async of(projectId: string): Promise<Entry[]> {
    const query = this.#database.selectFrom("migration_ledger").selectAll();
    const rows = await query.where("project_id", "=", projectId).orderBy("position").execute();
    return rows.map(({ entry, id, landed }) => ({ ...(entry as Entry), id, projectId, landed }));
  }

  async save({ id, projectId, landed, ...rest }: Entry): Promise<void> {
    const values = { landed, entry: JSON.stringify(rest) };
    await this.#write((transaction) =>
      transaction
        .insertInto("migration_ledger")
        .values({ id, project_id: projectId, ...values })
        .onConflict((conflict) => conflict.column("id").doUpdateSet(values))
        .execute(),
    );
  }

  async remove({ id }: Entry): Promise<void> {
    await this.#write((transaction) =>
      transaction.deleteFrom("migration_ledger").where("id", "=", id).execute(),
    );
  }

  /** A project's active run settles for itself when it ends. */
  async unsettledProjects(): Promise<string[]> {
    const query = this.#database.selectFrom("migration_ledger").select("project_id").distinct();
    const busy = this.#database.selectFrom("runs").select("project_id").where(IS_ACTIVE);
    const rows = await query.where("landed", "=", false).where("project_id", "not in", busy).execute();
    return rows.map((row) => row.project_id);
  }
}
