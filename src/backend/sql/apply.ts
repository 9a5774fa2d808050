import { hash } from "node:crypto";
import { loadModule } from "libpg-query";
import { messageOf } from "../../platform/errors.ts";
import type { SqlFile } from "../../rls/index.ts";
import { type Migration as Parsed, parseMigration } from "../../rls/replay/migration.ts";
import { ReplayError, replayFile, type Skipped, type Standing } from "../../rls/replay/replay.ts";
import { retryAfter } from "../../rls/replay/retry.ts";
import type { Migration } from "../migration-files.ts";
import { type AppDatabase, ask, type Connection, SqlError, sql } from "./database.ts";
import { addedValue, UNSAFE_NEW_VALUE } from "./enum-values.ts";
import { readOldJobs } from "./old-jobs.ts";
import { WATCH_PUBLISHED } from "./setup.ts";

/** A migration that a database holds. An older release kept only the hash of its SQL. */
export type Held = Omit<Migration, "sql"> & { sql: string | null; hash: string; isBuilding: boolean };

/** Postgres refused a file, and nothing of its transaction was kept. The message may quote a stored value. */
export class FileRefused extends Error {
  readonly code: string;
  readonly file: SqlFile;

  constructor(file: SqlFile, cause: ReplayError | SqlError) {
    super(messageOf(cause));
    this.code = cause.code;
    this.file = file;
  }
}

export const hashOfSql = (text: string): string => hash("sha256", JSON.stringify(text));

/** Gives `Held` rows, in the order in which they were applied. */
export const HELD =
  'select version, name, sql, hash, is_building as "isBuilding" from stagewright.migrations order by position';

export const heldBy = (database: AppDatabase): Promise<Held[]> => ask(database, HELD);

export function recordSql({ version, name, sql: text }: Migration, isBuilding = false): string {
  return sql`insert into stagewright.migrations (version, name, hash, sql, is_building)
    values (${version}, ${name}, ${hashOfSql(text)}, ${text}, ${isBuilding})`;
}

function parsed(file: SqlFile): Parsed {
  const migration = parseMigration(file);
  const statements = migration.statements.map((each) => ({ ...each, text: addedValue(each) ?? each.text }));
  return { ...migration, statements };
}

/** Runs authors' files, and then `last`, in one transaction. It is kept unless `last` gives false. Gives what is skipped, of `earlier` files too. */
export async function runFiles(
  database: AppDatabase,
  files: SqlFile[],
  standing: Standing,
  last: (connection: Connection) => Promise<unknown> = async () => {},
  earlier: Skipped[] = [],
): Promise<Skipped[]> {
  await loadModule();
  let skipped = earlier;
  await database.use("admin", async (connection) => {
    const migrator = database.migrator(connection);
    await connection.exec("begin; select stagewright.unwatch()");
    for (const file of files) {
      await connection.exec(migrator.enter);
      const migration = parsed(file);
      skipped = await replayFile(migrator, migration, standing)
        .then(async (own) => [...(await retryAfter(migrator, migration, skipped)), ...own])
        .catch((error) => {
          throw error instanceof ReplayError || error instanceof SqlError
            ? new FileRefused(file, error)
            : error;
        });
      await connection.exec(migrator.leave);
    }
    await connection.exec(`${WATCH_PUBLISHED}; delete from stagewright.changes`);
    if ((await last(connection)) !== false) {
      await connection.exec("commit");
    }
  });
  return skipped;
}

/**
 * Applies migrations whole and together, or not at all. Their record is in the same transaction, so it is the truth
 * after any crash. `commit` runs last, and undoes them by giving false.
 */
export async function applyTogether(
  database: AppDatabase,
  files: Migration[],
  commit: () => Promise<boolean> = async () => true,
): Promise<void> {
  await readOldJobs(database);
  const apply = () =>
    runFiles(database, files, "new", async (connection) => {
      await connection.exec(files.map((file) => recordSql(file)).join(";"));
      return commit();
    });
  try {
    await apply();
  } catch (error) {
    if (!(error instanceof FileRefused) || error.code !== UNSAFE_NEW_VALUE) {
      throw error;
    }
    const values = files.flatMap((file) =>
      parseMigration(file).statements.flatMap((each) => addedValue(each) ?? []),
    );
    await runFiles(database, [{ name: error.file.name, sql: values.join(";\n") }], "old");
    await apply();
  }
}

/** A database's first build, which skips what fails in an untidy history. One that is cut off goes on the same way. */
export async function build(database: AppDatabase, files: Migration[]): Promise<void> {
  let skipped: Skipped[] = [];
  for (const file of files) {
    const isLast = file === files.at(-1);
    const done = isLast ? "; update stagewright.migrations set is_building = false" : "";
    const record = (connection: Connection) => connection.exec(recordSql(file, true) + done);
    skipped = await runFiles(database, [file], isLast ? "latest" : "old", record, skipped);
  }
}
