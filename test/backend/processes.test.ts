import { execFileSync } from "node:child_process";
import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test, vi } from "vitest";
import { Clusters } from "../../src/backend/embedded/clusters.ts";
import { Pool } from "../../src/backend/embedded/pool.ts";
import { scratchDir, sharedCacheDir } from "../support/folders.ts";
import { spawnService } from "../support/service.ts";
import { NOTES, signedUp, visitorOf } from "../support/supabase-client.ts";

/** How many processes have a database under this folder. */
function backendsUnder(dir) {
  const commands = execFileSync("ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" }).split("\n");
  return commands.filter((command) => command.includes("embedded/child") && command.includes(dir)).length;
}

test("databases make room for each other, stop when idle, and keep their data", async () => {
  const dir = scratchDir();
  const pool = new Pool(new Clusters(sharedCacheDir), { maxRunning: 1, idleMs: 500 });
  const place = (name) => ({
    dir: join(dir, name),
    jwtSecret: "secret",
    anonKey: "key",
    secretKey: "other",
  });
  await Promise.all(
    ["a", "b"].map((name) =>
      pool.use(place(name), async (instance) => {
        await instance.apply({ version: "1", name, sql: NOTES });
        expect(backendsUnder(dir)).toBe(1);
      }),
    ),
  );
  await vi.waitFor(() => expect(backendsUnder(dir)).toBe(0), { timeout: 20_000 });
  expect(await pool.use(place("a"), async ({ applied }) => applied)).toMatchObject([{ name: "a" }]);

  writeFileSync(join(dir, "b", "format"), "2");
  await expect(pool.use(place("b"), async () => {})).rejects.toThrow("newer Stagewright");
  await pool.close();
  expect(backendsUnder(dir)).toBe(0);
});

test("after kill -9 the backend is gone, its rows are kept, and its migration reaches main", async () => {
  let service = await spawnService();
  const agent = await service.scaffold();
  const { id, projectId } = agent.run;
  await agent.mustPass("db_migrate", { name: "notes", sql: NOTES });
  await service.api.cancel(id);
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
  expect(run).toMatchObject({ reason: "interrupted", message: expect.stringContaining("title (applied)") });
  expect(await service.text(projectId, run.migrations[0].path)).toContain("add title");
  expect(await service.text(projectId, "src/lib/database.types.ts")).toContain("title");
  const again = visitorOf(await service.api.supabase(projectId));
  await again.auth.setSession((await ann.auth.getSession()).data.session);
  expect((await again.from("notes").select("body, title")).data).toEqual([{ body: "kept", title: null }]);
});

test("an empty database that lost files in the cache is made again, and not copied", async () => {
  const cacheDir = scratchDir();
  const whole = await new Clusters(sharedCacheDir).empty();
  const damaged = join(cacheDir, basename(whole));
  cpSync(whole, damaged, { recursive: true });
  rmSync(join(damaged, "postgres/global/pg_control"));
  const dir = join(scratchDir(), "new");
  await new Clusters(cacheDir).ensure(dir);
  expect(existsSync(join(dir, "postgres/global/pg_control"))).toBe(true);
});
