import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { RemoteProject } from "../../src/backend/hosted/remote-project.ts";
import {
  MIGRATIONS,
  nextVersionIn,
  pathIn,
  STAND_IN,
  sqlFilesIn,
} from "../../src/backend/migration-files.ts";
import { Tree } from "../../src/projects/tree.ts";
import { startFakeSupabase } from "../support/fake-supabase.ts";

const journalFor = (dialect) => ({
  "drizzle/migrations/meta/_journal.json": JSON.stringify({ version: "7", dialect, entries: [] }),
});
const nextPathIn = (files) => {
  const tree = new Tree().with(files);
  return pathIn(MIGRATIONS, { version: nextVersionIn(tree, sqlFilesIn(tree, MIGRATIONS)), name: "next" });
};

test.each([
  [journalFor("postgresql"), /^drizzle.migrations.0000_next/],
  [
    { "drizzle/migrations/0009_a.sql": "", "drizzle/migrations/0009_end.sql": STAND_IN },
    /^drizzle.migrations.0010_next/,
  ],
  [{ ...journalFor("sqlite"), "drizzle/migrations/0000_a.sql": "" }, /^supabase.migrations.20\d{12}_next/],
])("after %j the next migration is %s", (files, path) => expect(nextPathIn(files)).toMatch(path));

test("a hosted project isn't sent what Drizzle ran there, and Drizzle won't run what it is sent", async () => {
  const { postgres, rows } = await startFakeSupabase();
  const remote = new RemoteProject(
    "ref",
    async (_path, _schema, { json }) => (await postgres.exec(json.query)).at(-1).rows,
  );
  const sources = ["a", "b", "c"].map((name, place) => [
    `drizzle/migrations/000${place}_${name}.sql`,
    `create table ${name} ();`,
  ]);
  const files = sqlFilesIn(new Tree().with(Object.fromEntries(sources)), MIGRATIONS);
  await postgres.exec(`create schema drizzle;
    create table drizzle.__drizzle_migrations (id serial primary key, hash text not null, created_at bigint);
    insert into drizzle.__drizzle_migrations (hash, created_at) values ('${hash("sha256", files[1].sql)}', 1)`);

  expect((await remote.tracked(files)).map(({ name }) => name)).toEqual(["a", "b"]);
  await remote.apply(files.slice(2), "apply");
  expect(await rows("select hash from drizzle.__drizzle_migrations where created_at > 1")).toEqual([
    { hash: hash("sha256", files[2].sql) },
  ]);
});
