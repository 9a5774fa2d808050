import { readdir, readFile } from "node:fs/promises";

const MIGRATIONS = new URL("./migrations/", import.meta.url);

type RunScript = (sql: string) => Promise<{ rows: unknown[] }>;

export async function knownMigrations(): Promise<string[]> {
  return (await readdir(MIGRATIONS)).sort();
}

/** Applies the files of `migrations/` that the database lacks, each in one transaction, in name order. */
export async function migrate(run: RunScript): Promise<void> {
  await run("create table if not exists schema_migrations (name text primary key)");
  const { rows } = await run("select name from schema_migrations");
  const applied = (rows as { name: string }[]).map((row) => row.name);
  const known = await knownMigrations();

  const unknown = applied.find((name) => !known.includes(name));
  if (unknown) {
    throw new Error(
      `The database was written by a newer Stagewright (it has ${unknown}). Upgrade Stagewright.`,
    );
  }
  for (const name of known.filter((file) => !applied.includes(file))) {
    const script = await readFile(new URL(name, MIGRATIONS), "utf8");
    await run(`begin;\n${script}\ninsert into schema_migrations values ('${name}');\ncommit;`);
  }
}
