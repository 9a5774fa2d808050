import { execFileSync } from "node:child_process";
import { cpSync, existsSync, globSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { AppApi } from "../../src/backend/api/app-api.ts";
import { gatewayTo } from "../../src/backend/api/gateway.ts";
import { UNGUARDED } from "../../src/backend/api/guard.ts";
import { Clusters } from "../../src/backend/embedded/clusters.ts";
import { Copies } from "../../src/backend/embedded/copies.ts";
import { LocalDatabase } from "../../src/backend/embedded/local-database.ts";
import { Pool } from "../../src/backend/embedded/pool.ts";
import { ask } from "../../src/backend/sql/database.ts";
import { scratchDir, sharedCacheDir } from "../support/folders.ts";
import { smallApp } from "../support/mcp-agent.ts";
import { clientOf, KEYS } from "../support/scratch.ts";
import { spawnService } from "../support/service.ts";
import { NOTES, signedUp, visitorOf } from "../support/supabase-client.ts";

/** How many processes have a database under this folder. */
function backendsUnder(dir) {
  const commands = execFileSync("ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" }).split("\n");
  return commands.filter((command) => command.includes("embedded/child") && command.includes(dir)).length;
}

async function foldersFor(...names) {
  const dir = scratchDir();
  for (const name of names) {
    await new Clusters(sharedCacheDir).copyEmpty(join(dir, name));
  }
  return dir;
}

const OPTIONS = { maxRunning: 1, idleMs: 300, liveIdleMs: 600_000, tidyEveryMs: 100 };

test("previews make room for each other, stop when idle, and keep their data", async () => {
  const dir = await foldersFor("a", "b");
  const pool = new Pool(OPTIONS);
  const open = (name) => pool.open(join(dir, name));
  await Promise.all(
    ["a", "b"].map(async (name) => {
      await ask(open(name), `create table named as select '${name}' as name`);
      expect(backendsUnder(dir)).toBeLessThanOrEqual(1);
    }),
  );
  await vi.waitFor(() => expect(backendsUnder(dir)).toBe(0), { timeout: 20_000 });
  expect(await ask(open("a"), "select name from named")).toEqual([{ name: "a" }]);

  writeFileSync(join(dir, "b", "format"), "2");
  await expect(ask(open("b"), "select 1")).rejects.toThrow("newer Stagewright");
  await pool.close();
  expect(backendsUnder(dir)).toBe(0);
});

test("a copy made while the log moves from file to file has every answered row, and none of the spent log", async () => {
  const dir = await foldersFor("a");
  const open = (name) => new LocalDatabase(join(dir, name), { isDurable: false });
  const logOf = (name) => globSync("postgres/pg_wal/0*", { cwd: join(dir, name) });
  const source = open("a");
  onTestFinished(() => source.kill());
  const write = () => ask(source, "insert into marks default values; select pg_switch_wal()");
  await ask(source, "create table marks (id serial)");
  await write().then(write);
  await ask(source, "insert into marks default values; checkpoint");
  await source.copyTo(join(dir, "still"));
  expect([logOf("a").length > 1, logOf("still").length]).toEqual([true, 1]);

  let answered = 3;
  const copying = source.copyTo(join(dir, "busy"));
  for (; answered < 7; answered += 1) {
    await write();
  }
  await copying;
  await source.stop();
  await source.copyTo(join(dir, "stopped"));
  for (const [name, atLeast] of Object.entries({ still: 3, busy: 3, stopped: answered })) {
    const copy = open(name);
    const ids = (await ask(copy, "select id from marks order by id").finally(() => copy.kill())).map(
      ({ id }) => id,
    );
    expect(ids, name).toEqual(Array.from({ length: Math.max(atLeast, ids.length) }, (_, index) => index + 1));
  }
});

test("a spare process opens the next copy, and one that isn't needed ends with the service", async () => {
  const dir = await foldersFor("a");
  const source = new LocalDatabase(join(dir, "a"), { isDurable: false });
  await ask(source, "create extension citext; create table named as select 'Ann'::citext as name");
  await source.close();
  const copies = new Copies(join(dir, "copies"), new Clusters(sharedCacheDir));
  copies.expect();
  const copy = await copies.makeToOpen((target) => source.copyTo(target));
  expect(backendsUnder(copy.dir)).toBe(1);
  expect(await ask(copy.database, "select name = 'ANN' as matches from named")).toEqual([{ matches: true }]);
  expect(backendsUnder(dir)).toBe(1);

  copies.expect();
  await copies.close();
  expect([backendsUnder(dir), globSync("*", { cwd: copies.dir })]).toEqual([0, []]);
});

test("a live database outlasts idleness and previews, and is vacuumed and analysed", async () => {
  const dir = await foldersFor("live", "preview");
  const pool = new Pool(OPTIONS);
  onTestFinished(() => pool.close());
  const [live, preview] = [pool.open(join(dir, "live"), true), pool.open(join(dir, "preview"))];
  await ask(live, "create table churned as select n, md5(n::text) from generate_series(1, 11000) n");
  const facts = async () =>
    (
      await ask(
        live,
        "select pg_relation_size(oid) as bytes, reltuples from pg_class where relname = 'churned'",
      )
    )[0];
  const first = await facts();
  for (let round = 0; round < 10; round += 1) {
    await ask(live, "update churned set n = n + 1");
    await live.tidy({ checkpoint: false });
  }
  expect((await facts()).reltuples).toBe(11_000);
  expect((await facts()).bytes).toBeLessThan(3 * first.bytes);

  await ask(preview, "select 1");
  await vi.waitFor(() => expect(preview.isRunning).toBe(false), { timeout: 20_000 });
  expect(live.isRunning).toBe(true);
});

test("after kill -9 the backends are gone, rows are kept, and the run's migration is nowhere but in its draft", async () => {
  let service = await spawnService();
  const { id: projectId, head } = await service.project(smallApp(), { name: "notes", sql: NOTES });
  const ann = await signedUp(await service.api.supabase(projectId), "ann@example.com");
  await ann.from("notes").insert({ body: "kept" });

  const editor = await service.edit(projectId);
  await editor.mustPass("db_migrate", { name: "title", sql: "alter table notes add title text" });
  await editor.client.close();
  expect(backendsUnder(service.dataDir)).toBeGreaterThan(0);
  await service.stop("SIGKILL");
  await vi.waitFor(() => expect(backendsUnder(service.dataDir)).toBe(0), { timeout: 10_000 });

  service = await spawnService(service.env);
  const run = await service.api.run(editor.run.id);
  expect(run).toMatchObject({ reason: "interrupted", commit: null });
  expect(await service.text(projectId, run.migrations[0].path, run.draft)).toContain("add title");
  expect((await service.api.project(projectId)).head).toBe(head);
  const again = visitorOf(await service.api.supabase(projectId));
  await again.auth.setSession((await ann.auth.getSession()).data.session);
  expect((await again.from("notes").select()).data).toEqual([
    { id: 1, user_id: expect.any(String), body: "kept" },
  ]);
});

test("an empty database that lost files in the cache is made again, and not copied", async () => {
  const cacheDir = scratchDir();
  const whole = await new Clusters(sharedCacheDir).empty();
  const damaged = join(cacheDir, basename(whole));
  cpSync(whole, damaged, { recursive: true });
  rmSync(join(damaged, "postgres/global/pg_control"));
  const dir = join(scratchDir(), "new");
  await new Clusters(cacheDir).copyEmpty(dir);
  expect(existsSync(join(dir, "postgres/global/pg_control"))).toBe(true);
});

test("an upload that finds the disk full gets 507, and leaves no object behind", async () => {
  const database = new LocalDatabase(join(await foldersFor("a"), "a"), { isDurable: false });
  onTestFinished(() => database.kill());
  const files = { put: (bytes) => writeFile("/dev/full", bytes) };
  const api = new AppApi({ database, keys: KEYS, files, guard: UNGUARDED, log() {} });
  const { storage } = clientOf(
    { app: { fetch: gatewayTo({ serve: (request) => api.serve(request) }) } },
    KEYS.secretKey,
  );
  await storage.createBucket("docs");
  const { error } = await storage.from("docs").upload("a.txt", "Text");
  expect(error).toMatchObject({ statusCode: "507", message: expect.stringContaining("disk is full") });
  expect((await storage.from("docs").list()).data).toEqual([]);
});
