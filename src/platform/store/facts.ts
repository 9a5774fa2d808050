import type { Database } from "./database.ts";

/** What the database knows of the installation as a whole. */
type Fact =
  | "model choice"
  | "service key hash"
  | "restore began"
  | "apps' server"
  | "collected at"
  | "events removed up to run"
  | "branches under main moved";

export async function readFact(database: Database, name: Fact): Promise<string | undefined> {
  return (await database.selectFrom("facts").select("value").where("name", "=", name).executeTakeFirst())
    ?.value;
}

/** With no value, the fact is removed. */
export async function writeFact(database: Database, name: Fact, value?: string): Promise<void> {
  await (value === undefined
    ? database.deleteFrom("facts").where("name", "=", name).execute()
    : database
        .insertInto("facts")
        .values({ name, value })
        .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
        .execute());
}
