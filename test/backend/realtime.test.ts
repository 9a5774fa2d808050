import { once } from "node:events";
import { createServer } from "node:http";
import { createClient } from "@supabase/supabase-js";
import { afterAll, afterEach, expect, test } from "vitest";
import { upgradeToBackend } from "../../src/preview/backend-socket.ts";
import { askBackend } from "../../src/preview/serve.ts";
import { contract, KEYS, treeWith } from "../support/scratch.ts";
import { listening } from "../support/supabase-client.ts";

const SCHEMA = `
create table members (team int, user_id uuid);
create table tasks (id serial primary key, team int not null, title text, cost int);
create table unpublished (id int);
alter table tasks enable row level security;
create policy team on tasks for all to authenticated
  using (team in (select team from members where user_id = auth.uid()));
grant select on members to authenticated;
grant all on tasks, tasks_id_seq to authenticated;
alter publication supabase_realtime add table tasks;
create policy team on realtime.messages for all to authenticated
  using (realtime.topic() in (select 'team:' || team from public.members where user_id = auth.uid()));`;

const scratch = await contract.backend(treeWith([SCHEMA]));
const server = createServer().on("upgrade", (...upgrade) => upgradeToBackend(scratch.app, ...upgrade));
await once(server.listen(0, "127.0.0.1"), "listening");
afterAll(() => void server.close());

const clients = [];
afterEach(() => Promise.all(clients.map((client) => client.removeAllChannels())));

async function person(name, team, realtime = {}) {
  const client = createClient(`http://127.0.0.1:${server.address().port}/_supabase`, KEYS.anonKey, {
    global: { fetch: (input, init) => askBackend(scratch.app, new Request(input, init)) },
    auth: { persistSession: false, autoRefreshToken: false },
    realtime,
  });
  clients.push(client);
  if (team) {
    const session = await scratch.createUser(`${name}@example.com`, "correct horse");
    await scratch.query("insert into members values ($1, $2)", [team, session.user.id]);
    await client.auth.setSession(session);
  }
  return client;
}

const [ann, bob, eve, visitor] = [
  await person("ann", 1),
  await person("bob", 1, { vsn: "1.0.0" }),
  await person("eve", 2),
  await person("visitor"),
];
const TASKS = { event: "*", schema: "public", table: "tasks" };
const watch = (client, more = {}) =>
  listening(client.channel(crypto.randomUUID()), "postgres_changes", { ...TASKS, ...more });

test("a change reaches only those whose policies let them read the row, and a deletion gives all its key alone", async () => {
  const [his, hers, nobodys] = await Promise.all([bob, eve, visitor].map((client) => watch(client)));
  const { data } = await ann.from("tasks").insert({ team: 1, title: "Plan" }).select().single();
  await ann.from("tasks").update({ title: "Build" }).eq("id", data.id);
  await ann.from("tasks").delete().eq("id", data.id);
  await eve.from("tasks").insert({ team: 2, title: "Her own" });
  await expect.poll(() => [his.length, hers.length]).toEqual([3, 2]);
  expect(his).toMatchObject([
    { eventType: "INSERT", new: data, table: "tasks" },
    { eventType: "UPDATE", new: { title: "Build" }, old: { id: data.id } },
    { eventType: "DELETE" },
  ]);
  expect(his[2].old).toEqual({ id: data.id });
  expect(hers).toMatchObject([{ eventType: "DELETE" }, { new: { title: "Her own" } }]);
  expect(hers[0].old).toEqual({ id: data.id });
  expect(nobodys).toEqual([]);
});

test("filters and events narrow a subscription, and a write that is undone is never announced", async () => {
  const dear = await watch(bob, { filter: "cost=gt.10", event: "INSERT" });
  const named = await watch(bob, { filter: "title=in.(a,c)" });
  const refused = await ann.from("tasks").insert([
    { team: 1, title: "a", cost: 99 },
    { team: 2, title: "x", cost: 1 },
  ]);
  expect(refused.error.code).toBe("42501");
  await ann.from("tasks").insert([
    { team: 1, title: "a", cost: 9 },
    { team: 1, title: "b", cost: 100 },
  ]);
  await ann.from("tasks").update({ title: "c" }).eq("title", "b");
  await expect.poll(() => named.map((change) => change.new.title)).toEqual(["a", "c"]);
  await expect.poll(() => dear.map((change) => change.new.title)).toEqual(["b"]);
});

test("a subscription to a table outside the publication says how to add it", async () => {
  await watch(ann, { table: "unpublished" });
  expect(scratch.takeLogs()[0].message).toContain(
    "alter publication supabase_realtime add table public.unpublished",
  );
});

test("broadcasts go by socket and by HTTP, and not back to their sender", async () => {
  const [hers, his] = [ann.channel("room"), bob.channel("room")];
  const [own, heard] = await Promise.all(
    [hers, his].map((channel) => listening(channel, "broadcast", { event: "move" })),
  );
  await hers.send({ type: "broadcast", event: "move", payload: { x: 1 } });
  await expect.poll(() => heard).toMatchObject([{ payload: { x: 1 } }]);
  await visitor.channel("room").httpSend("move", { x: 2 });
  await expect.poll(() => own).toMatchObject([{ payload: { x: 2 } }]);
});

test("presence follows who joins and leaves", async () => {
  const hers = ann.channel("lobby", { config: { presence: { key: "ann" } } });
  const his = bob.channel("lobby");
  await listening(hers, "presence", { event: "sync" });
  await hers.track({ mood: "busy" });
  await listening(his, "presence", { event: "sync" });
  await expect.poll(() => his.presenceState()).toMatchObject({ ann: [{ mood: "busy" }] });
  await ann.removeChannel(hers);
  await expect.poll(() => his.presenceState()).toEqual({});
});

test("a private channel follows the policies on realtime.messages, and hears the database", async () => {
  const join = (client) =>
    listening(client.channel("team:1", { config: { private: true } }), "broadcast", { event: "*" });
  const heard = await join(bob);
  await expect(join(eve)).rejects.toThrow("Unauthorized");
  await scratch.query(`select realtime.send('{"n": 1}', 'ping', 'team:1')`);
  await expect.poll(() => heard).toMatchObject([{ event: "ping", payload: { n: 1 } }]);
});
