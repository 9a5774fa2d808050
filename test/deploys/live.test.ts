// @tags again-on-shared-store
import { expect, test, vi } from "vitest";
import { publish } from "../../src/cli/mcp-site.ts";
import { cloneOf } from "../support/git.ts";
import { linkIn, startMailServer } from "../support/mail-server.ts";
import { getByHost, startTestService } from "../support/service.ts";
import { kindsOf, migrationFile, SHOP, shopFiles } from "../support/shop-app.ts";
import { button, expectAccessible, openStudio } from "../support/studio.ts";
import { fetchByHost, signedUp, visitorOf } from "../support/supabase-client.ts";

const mail = await startMailServer();
const service = await startTestService();
const { api, deployed } = service;
const KEY_FUNCTION = {
  "supabase/functions/key/index.ts":
    'Deno.serve(() => new Response(Deno.env.get("SHOP_KEY")?.slice(0, 4)));\n',
};
const { id, previewUrl } = await service.project({ ...shopFiles(), ...KEY_FUNCTION }, SHOP);
const clone = await cloneOf(service, id);
const [preview, live] = [api.backend(id, "preview"), api.backend(id, "live")];
const at = { preview: await api.supabase(id), live: await api.supabase(id, "live") };
const account = (email) => ({ email, password: "correct horse" });
const column = async (backend, sql) => (await backend.query(sql)).rows.map((row) => Object.values(row)[0]);

async function signedIn(env, email) {
  const client = visitorOf(at[env]);
  expect((await client.auth.signInWithPassword(account(email))).error).toBeNull();
  return client;
}

/** Publishes a pushed file, and takes it out of git and the preview again. */
async function publishedOnce(file, request = {}) {
  await clone.push(file);
  const deploy = await deployed(id, request);
  await clone.push({ [Object.keys(file)[0]]: null });
  await preview.refreshPreview("migrations");
  return deploy;
}

test("the first publish copies the preview's data less its test users, and from then on they share nothing", async () => {
  const ann = await signedUp(at.preview, "ann@example.com");
  await ann.from("notes").insert({ body: "Before" }).throwOnError();
  await ann.storage.from("receipts").upload("first.txt", "Paid");
  await api.editor(id).testSession("Tester");
  await api.backend(id).setVariable("SHOP_KEY", "test key of the shop");
  await live.setVariable("SHOP_KEY", "live key of the shop");
  await expect(live.rows("notes")).rejects.toMatchObject({ code: "not_published" });

  const { stableUrl, ...deploy } = await deployed(id);
  expect(deploy).toMatchObject({ live: true, held: null });
  expect(await column(live, "select email from auth.users")).toEqual(["ann@example.com"]);
  expect(await column(live, "select count(*) from accounts")).toEqual([1]);
  const onLive = await signedIn("live", "ann@example.com");
  await ann.storage.from("receipts").remove(["first.txt"]);
  expect(await (await onLive.storage.from("receipts").download("first.txt")).data.text()).toBe("Paid");
  await onLive.from("notes").insert({ body: "Live only" }).throwOnError();
  expect(await column(preview, "select body from notes")).toEqual(["Before"]);
  expect([(await ann.functions.invoke("key")).data, (await onLive.functions.invoke("key")).data]).toEqual([
    "test",
    "live",
  ]);

  const { access_token } = (await ann.auth.getSession()).data.session;
  const asLive = (headers) => fetchByHost(`${at.live.url}/rest/v1/notes`, { headers });
  expect((await asLive({ apikey: at.preview.anonKey })).status).toBe(401);
  expect((await asLive({ apikey: at.live.anonKey, authorization: `Bearer ${access_token}` })).status).toBe(
    401,
  );
  const secret = new URL(previewUrl).hostname.split(".")[0].split("-").at(-1);
  expect(stableUrl + deploy.url).not.toContain(secret);
  expect((await getByHost(stableUrl.replace("--live", ""))).status).toBe(404);
});

test("a change to existing rows is counted and held, and one table can be put back with newer rows kept", async () => {
  await signedUp(at.live, "bob@example.com");
  await clone.push(migrationFile("reset", "update accounts set credits = 0;"));
  const told = await vi.waitUntil(
    () => publish(api, { project: id }).then(({ content: [{ text }] }) => !text.startsWith("Still") && text),
    { timeout: 240_000 },
  );
  expect(told).toContain("- changes_rows: A migration changes or removes rows");
  expect(told, "an agent hears nothing of live's rows").not.toMatch(/\d|credits/);
  const [held] = await api.deploys(id);
  expect(held).toMatchObject({
    live: false,
    held: [{ kind: "changes_rows", message: "This sets credits to 0 in 2 rows of accounts." }],
    rehearsal: { rows: [{ table: "public.accounts", added: 0, changed: 2, removed: 0 }] },
  });
  expect(kindsOf(await deployed(id, { holdIfBroken: false }))).toEqual(["changes_rows"]);
  expect(await column(live, "select credits from accounts")).toEqual([10, 10]);

  const page = await openStudio(service, `/projects/${id}`);
  await button(page, "Publish").click();
  await page.getByText("This sets credits to 0 in 2 rows").waitFor();
  await expectAccessible(page, "publish-rows");
  await button(page, "Publish anyway").click();
  await expect.poll(() => column(live, "select credits from accounts")).toEqual([0, 0]);

  await signedUp(at.live, "paid-since@example.com");
  const [snapshot] = await live.snapshots();
  expect(await live.restoreLoss(snapshot.id)).toMatchObject({ users: 1, rows: 1, changedRows: 2 });
  await expect(live.restoreSnapshot(snapshot.id)).rejects.toThrow("This loses 1 user, 1 row");
  await page.goto(`${service.url}/projects/${id}/database?env=live`);
  await page.getByText("Your customers' data").waitFor();
  await button(page, "Restore…").first().click();
  await page.getByText("This loses 1 user").waitFor();
  await expectAccessible(page, "restore");
  await button(page, "Put back").click();
  await page.getByText("2 rows put back").waitFor();
  expect(await column(live, "select credits from accounts")).toEqual([10, 10, 10]);
});

test("the preview can be refreshed from live, whose sessions don't come along", async () => {
  const { session } = (await (await signedIn("live", "bob@example.com")).auth.getSession()).data;
  await preview.refreshPreview();
  expect(await column(preview, "select body from notes order by id")).toEqual(["Before", "Live only"]);
  expect((await visitorOf(at.preview).auth.refreshSession(session)).error).not.toBeNull();
});

test("pushed SQL that leaks, or that one of live's rows refuses, changes nothing there", async () => {
  const open =
    "alter table notes disable row level security; grant select on notes to anon; alter table accounts drop credits;";
  const leaking = await publishedOnce(migrationFile("open", open));
  expect(kindsOf(leaking)).toEqual(expect.arrayContaining(["leak", "changes_rows"]));
  expect((await visitorOf(at.live).from("notes").select()).error.code).toBe("42501");

  const convert =
    "alter table notes add number int; update notes set number = body::int; alter table notes drop body;";
  const failing = await publishedOnce(migrationFile("convert", convert), {
    confirm: true,
    holdIfBroken: false,
  });
  expect(kindsOf(failing)).toEqual(["migration_failed"]);
  await expect(api.rollBack(id, failing.id, { confirm: true })).rejects.toMatchObject({
    code: "deploy_held",
  });
  expect((await live.rows("notes")).columns.map(({ name }) => name)).toEqual(["id", "user_id", "body"]);
});

test("a file that was changed after it was applied is drift, and screens show what the database holds", async () => {
  const { path } = (await api.database(id)).migrations[0];
  const original = await service.text(id, path);
  await clone.push({ [path]: original.replace("for select using (true)", "for select using (false)") });
  for (const env of ["preview", "live"]) {
    const { findings, grid } = await api.database(id, { env });
    expect(findings).toContainEqual(expect.objectContaining({ code: "drift", severity: "error" }));
    expect(grid.find(({ object }) => object === "public.offers").visitor.read).toBe(true);
  }
  expect(kindsOf(await deployed(id))).toContain("drift");
  await clone.push({ [path]: original });
});

test("a rule that trusts an address is held until live can confirm addresses", async () => {
  await clone.push(
    migrationFile(
      "gifts",
      `create table gifts (id serial primary key, email text not null);
       alter table gifts enable row level security; grant select on gifts to authenticated;
       create policy addressed on gifts for select to authenticated using (email = (select auth.jwt() ->> 'email'));
       insert into gifts (email) values ('boss@example.com');`,
    ),
  );
  expect(kindsOf(await deployed(id))).toEqual(["trusts_address"]);
  const from = "Shop <shop@example.com>";
  await expect(live.auth({ smtp: { url: "smtp://127.0.0.1:1", from } })).rejects.toMatchObject({
    code: "smtp_failed",
  });
  expect(await live.auth({ smtp: { url: mail.url, from } })).toMatchObject({ confirmEmail: true });
  await expect(live.auth({ confirmEmail: false })).rejects.toMatchObject({ code: "confirmation_required" });
  expect(await deployed(id)).toMatchObject({ live: true });

  const bob = await signedIn("live", "bob@example.com");
  await bob.auth.updateUser({ email: "boss@example.com" });
  await bob.auth.refreshSession();
  expect((await bob.from("gifts").select()).data).toEqual([]);
  const { auth } = visitorOf(at.live);
  expect((await auth.signUp(account("new@example.com"))).data.session).toBeNull();
  const message = await vi.waitUntil(() => mail.sent.find((each) => each.includes("To: new@example.com")), {
    timeout: 30_000,
  });
  expect(message).toContain("From: Shop <shop@example.com>");
  expect((await fetchByHost(linkIn(message))).headers.get("location")).toContain(new URL(at.live.url).origin);
  await signedIn("live", "new@example.com");

  await auth.signUp(account("gone@example.com"));
  await expect.poll(() => live.mail()).toMatchObject([{ to: "gone@example.com" }]);
  await visitorOf(at.preview).auth.signInWithOtp({ email: "stays@example.com" });
  await expect.poll(() => preview.mail()).toMatchObject([{ to: "stays@example.com" }]);
  expect(mail.sent.join()).not.toContain("stays@");
});

test("a new password ends the other sessions, and an admin who is removed loses the role at once", async () => {
  const [thief, ann] = [await signedIn("live", "ann@example.com"), await signedIn("live", "ann@example.com")];
  expect((await ann.auth.updateUser({ password: "another horse" })).error).toBeNull();
  expect((await thief.auth.refreshSession()).error).not.toBeNull();

  await clone.push(
    migrationFile(
      "role",
      `create function my_role() returns text language sql stable set search_path = ''
      as $$ select auth.jwt() -> 'app_metadata' ->> 'role' $$; grant execute on function my_role to authenticated;`,
    ),
  );
  await deployed(id);
  const { user } = (await ann.auth.getUser()).data;
  await live.setAdmin(user.id, true);
  await ann.auth.refreshSession();
  expect((await ann.rpc("my_role")).data).toBe("admin");
  await live.setAdmin(user.id, false);
  expect((await ann.rpc("my_role")).data).toBeNull();
});

test("an open tab still gets its scripts after a publish, and a site that is offline keeps its data", async () => {
  const { url } = await api.site(id);
  const script = new URL(/src="(\/assets\/[^"]+\.js)"/.exec((await getByHost(url)).body)[1], url);
  await clone.push(shopFiles("title", "A new shop"));
  const deploy = await deployed(id);
  expect((await getByHost(url)).body).not.toContain(script.pathname);
  expect((await getByHost(script, { accept: "*/*" })).status).toBe(200);

  await api.takeOffline(id);
  for (const address of [url, deploy.url, `${url}_supabase/rest/v1/offers?apikey=${at.live.anonKey}`]) {
    expect((await getByHost(address)).status).toBe(404);
  }
  await api.rollBack(id, deploy.id, { confirm: true });
  await signedIn("live", "bob@example.com");
});

test("a whole restore of live is kept as a snapshot in its turn", async () => {
  const [snapshot] = await live.snapshots();
  await live.query("update accounts set credits = 99");
  await live.restoreSnapshot(snapshot.id, { confirm: true });
  expect(await column(live, "select max(credits) from accounts")).toEqual([10]);
  await live.restoreSnapshot((await live.snapshots())[0].id, { confirm: true });
  expect(await column(live, "select min(credits) from accounts")).toEqual([99]);
});

test("a first publish can start empty", async () => {
  const other = await service.project(shopFiles(), SHOP);
  await signedUp(await api.supabase(other.id), "ann@example.com");
  await deployed(other.id, { copyData: false });
  const counts = "select count(*) from auth.users union all select count(*) from offers";
  expect(await column(api.backend(other.id, "live"), counts)).toEqual([0, 1]);
});
