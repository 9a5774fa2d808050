import { expect, test } from "vitest";
import { REF, startFakeSupabase } from "../support/fake-supabase.ts";
import { cloneOf } from "../support/git.ts";
import { startTestService } from "../support/service.ts";
import { kindsOf, migrationFile, SHOP, shopFiles } from "../support/shop-app.ts";
import { visitorOf } from "../support/supabase-client.ts";

const fake = await startFakeSupabase();
const service = await startTestService(fake.env);
const { api, deployed } = service;
const signUp = `import { supabase } from "@/lib/supabase";\nexport const join = (email: string, password: string) => supabase.auth.signUp({ email, password });\n`;
const { id } = await service.project({ ...shopFiles(), "src/lib/join.ts": signUp }, SHOP);
const clone = await cloneOf(service, id);
const hook = (text) => ({
  "supabase/functions/hook/index.ts": `Deno.serve(() => new Response("${text}"));\n`,
});
const titles = async () => (await fake.rows("select title from offers")).map(({ title }) => title);

test("a preview's Supabase project becomes live at the first publish, and the preview goes embedded", async () => {
  await fetch(await fake.consent(service, id), { redirect: "manual" });
  await api.connectSupabase(id, { mode: "oauth", projectRef: REF });
  expect((await api.site(id)).warnings).toMatchObject([
    { message: expect.stringContaining("only the members") },
  ]);
  const { stableUrl, live, rehearsal } = await deployed(id);
  expect([live, rehearsal.notes[0]]).toEqual([true, expect.stringContaining("schema alone")]);
  expect(await api.supabase(id, "live")).toMatchObject({ mode: "oauth", projectRef: REF });
  expect(fake.auth.site_url).toBe(stableUrl);

  const preview = await api.supabase(id);
  expect(preview.mode).toBe("embedded");
  expect((await visitorOf(preview).from("offers").select()).error).toBeNull();
  await expect(api.connectSupabase(id, { mode: "oauth", projectRef: REF })).rejects.toMatchObject({
    code: "same_database",
  });
});

test("migrations, functions and secrets reach it only with a publish, which asks before it writes or replaces", async () => {
  fake.functions.set("hook", { version: 7 });
  fake.secrets.set("THEIR_OWN", "kept");
  await api.backend(id).setVariable("SHOP_KEY", "a secret value");
  await clone.push({ ...hook("One"), ...migrationFile("shout", "update offers set title = upper(title);") });
  expect(kindsOf(await deployed(id))).toEqual(["changes_rows", "replaces_hosted"]);
  expect([await titles(), fake.functions.get("hook").version, fake.secrets.size]).toEqual([
    ["Ten classes"],
    7,
    1,
  ]);

  expect(await deployed(id, { confirm: true })).toMatchObject({ live: true });
  expect([await titles(), fake.functions.get("hook").version, [...fake.secrets.keys()]]).toEqual([
    ["TEN CLASSES"],
    8,
    ["THEIR_OWN", "SHOP_KEY"],
  ]);
});

test("a migration that its rows refuse leaves the code and the functions as they were", async () => {
  await clone.push({
    ...hook("Two"),
    ...migrationFile("short", "alter table offers add check (title <> 'TEN CLASSES' or id < 100);"),
  });
  await fake.postgres.exec("insert into offers values (100, 'TEN CLASSES')");
  const deploy = await deployed(id, { confirm: true });
  expect([deploy.live, kindsOf(deploy), fake.functions.get("hook").version]).toEqual([
    false,
    ["migration_failed"],
    8,
  ]);
});

test("a pasted project holds the publish until the owner has run the SQL", async () => {
  const other = await service.project(shopFiles(), SHOP);
  const pasted = { mode: "paste", url: `${service.url}/rest/v1/`, anonKey: "sb_publishable_made_up" };
  await api.connectSupabase(other.id, pasted, "live");
  const held = await deployed(other.id, { holdIfBroken: false });
  expect(held.held).toEqual([{ kind: "sql_to_run", message: expect.stringContaining("_shop.sql") }]);
  expect(await deployed(other.id, { confirm: true })).toMatchObject({ live: true });
  expect(await deployed(other.id)).toMatchObject({ live: true, rehearsal: { migrations: [] } });
});
