import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { FairSlots } from "../../src/platform/processes/fair-slots.ts";
import { clientOf, PROJECT, scratchBackends, treeWith, userOf } from "../support/scratch.ts";
import { NOTES } from "../support/supabase-client.ts";

const SCHEMA = `${NOTES}
grant all on notes to authenticated;
create table tags (id serial primary key, label text not null, loud text generated always as (upper(label)) stored);
grant all on tags, tags_id_seq to authenticated;
insert into tags (label) values ('migrated');
insert into storage.buckets (id, name) values ('files', 'files');
create policy anyone on storage.objects to authenticated using (true) with check (true);`;
const seeded = (sql = "insert into tags (label) values ('seeded');") => ({ "supabase/seed.sql": sql });

const backends = scratchBackends();
const running = () => readdirSync(backends.dir).sort();
const labels = async (scratch) =>
  (await scratch.query("select id, loud from tags order by id")).map(Object.values).join();

test("a lease starts nothing until it is used, and a reset goes back to just after the seed", async () => {
  const scratch = await backends.lease(PROJECT, treeWith([SCHEMA], seeded()));
  await scratch.reset();
  expect(() => running()).toThrow("ENOENT");
  for (let round = 0; round < 2; round += 1) {
    const ann = await userOf(scratch, "ann@example.com");
    expect(await labels(scratch)).toBe("1,MIGRATED,2,SEEDED");
    expect((await ann.from("notes").insert({ body: "a" }).select("id")).data).toEqual([{ id: 1 }]);
    expect((await ann.from("tags").insert({ label: "new" }).select("id")).data).toEqual([{ id: 3 }]);
    await ann.from("tags").update({ label: "changed" }).eq("id", 1);
    await ann.from("tags").delete().eq("id", 2);
    expect((await ann.storage.from("files").upload("a.txt", "text")).error).toBeNull();
    await scratch.reset();
    expect(await scratch.query("select from auth.users union all select from storage.objects")).toEqual([]);
  }
  await scratch.createUser("left@example.com", "correct horse");
  scratch.release();
  await expect(scratch.query("select 1")).rejects.toThrow("has ended");
});

test("a kept process gets the new migrations before the seed, and nothing of the last check", async () => {
  const before = running();
  const later = "alter table tags add rank int; update tags set label = 'renamed';";
  const scratch = await backends.lease(PROJECT, treeWith([SCHEMA, later], seeded()));
  expect(await labels(scratch)).toBe("1,RENAMED,2,SEEDED");
  expect(await scratch.query("select email from auth.users where email = $1", ["left@example.com"])).toEqual(
    [],
  );
  expect(running()).toEqual(before);
  scratch.release();
});

test("an older history gets a database without the newer migration", async () => {
  backends.warm(PROJECT, treeWith([SCHEMA]));
  await vi.waitFor(() => expect(running()).toHaveLength(2), { timeout: 60_000 });
  const scratch = await backends.lease(PROJECT, treeWith([SCHEMA]));
  expect(await labels(scratch)).toBe("1,MIGRATED");
  expect(running()).toHaveLength(2);
  scratch.release();
});

test("a seed or a migration that fails is named, and a trigger's failure is quoted", async () => {
  const badSeed = await backends.lease(PROJECT, treeWith([SCHEMA], seeded("insert into nowhere values (1)")));
  await expect(badSeed.query("select 1")).rejects.toThrow(/supabase\/seed.sql .*"nowhere" does not exist/);
  expect((await clientOf(badSeed).from("tags").select()).error.message).toContain("supabase/seed.sql");
  badSeed.release();

  const trigger = `create function refuse() returns trigger language plpgsql as $$ begin raise 'no room'; end $$;
    create trigger refuse after insert on auth.users for each row execute function refuse();`;
  const refusing = await backends.lease(PROJECT, treeWith([SCHEMA, trigger]));
  await expect(refusing.createUser("ann@example.com", "correct horse")).rejects.toThrow("no room");
  refusing.release();

  const badHistory = await backends.lease(PROJECT, treeWith([SCHEMA, trigger, "create tabel nowhere"]));
  await expect(badHistory.query("select 1")).rejects.toThrow("supabase/migrations/3_step.sql");
  badHistory.release();
});

test("an untidy history builds a database with the rest of its statements", async () => {
  const untidy = `create table tags (); insert into notes (user_id, body) values (gen_random_uuid(), 'a');
    alter table storage.objects disable row level security; alter table made_in_dashboard add x int;
    insert into tags (label) values ('after');`;
  const scratch = await backends.lease(PROJECT, treeWith([SCHEMA, untidy]));
  expect(await labels(scratch)).toBe("1,MIGRATED,2,AFTER");
  expect(await scratch.query("select relrowsecurity as on from pg_class where relname = 'objects'")).toEqual([
    { on: true },
  ]);
  scratch.release();
});

test("an account with many checks waiting doesn't keep another's waiting, and a wait can be given up", async () => {
  const slots = new FairSlots(1);
  const order = [];
  const first = await slots.take("many");
  const given = new AbortController();
  const givenUp = slots.take("gone", given.signal);
  const turns = ["many", "many", "many", "few"].map(async (owner) => {
    const free = await slots.take(owner);
    order.push(owner);
    free();
  });
  given.abort(new Error("given up"));
  await expect(givenUp).rejects.toThrow("given up");
  first();
  await Promise.all(turns);
  expect(order).toEqual(["many", "few", "many", "many"]);
});
