import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { OWNED_PREFIX } from "../../src/platform/sandbox/owned-folders.ts";
import { collectCache } from "../../src/preview/cache/collect.ts";
import { ensureEntry, newEntry, relyingOn } from "../../src/preview/cache/entries.ts";
import { loadTemplates } from "../../src/projects/templates.ts";
import { scratchDir } from "../support/folders.ts";
import { appWith, expectSound, get, home, newPreviews, signal, template } from "./apps.ts";

const MB = 2 ** 20;
const HOUR = 3_600_000;
const plain = (await loadTemplates(join(import.meta.dirname, "sandboxed/more-templates"))).get("plain");

function lastUsed(dir: string, hoursAgo: number) {
  const time = new Date(Date.now() - hoursAgo * HOUR);
  utimesSync(join(dir, ".used"), time, time);
  return dir;
}

async function entry(dir: string) {
  await ensureEntry(dir, async (draft) =>
    writeFileSync(join(draft, "data"), crypto.getRandomValues(Buffer.alloc(MB / 16))),
  );
  return dir;
}

/** Moves the clock on, and runs the intervals that were set since this was called. */
function hourGlass() {
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  return () => vi.advanceTimersByTimeAsync(HOUR);
}

/** An hour's stamps are all under way at once, and an early one may land last. So the clock goes on until one is fresh. */
function untilFresh(stamp: () => number) {
  const look = () => {
    vi.advanceTimersByTime(HOUR / 60);
    expect(stamp()).toBeGreaterThan(Date.now() - HOUR / 10);
  };
  return vi.waitFor(look, { timeout: 30_000 });
}

function previewsIn(cacheDir: string) {
  const previews = newPreviews({ cacheDir });
  onTestFinished(() => previews.close());
  return previews;
}

describe("collecting", () => {
  test("the least recently used go first, until the rest fit", async () => {
    const cache = scratchDir();
    const base = await entry(join(cache, "packages/base"));
    const dirs = [
      lastUsed(await entry(join(base, "extra/old")), 4),
      lastUsed(await entry(join(cache, "vendor/old")), 3),
      lastUsed(await entry(join(cache, "vendor/new")), 2),
      lastUsed(await entry(join(base, "extra/new")), 1),
      lastUsed(base, 5),
    ];
    expect(await collectCache(cache, MB)).toEqual({ removed: 0, freedBytes: 0 });
    const { removed, freedBytes } = await collectCache(cache, (3.5 * MB) / 16);
    expect([removed, Math.round((freedBytes * 16) / MB)]).toEqual([2, 2]);
    expect(dirs.map(existsSync)).toEqual([false, false, true, true, true]);
  });

  test("what was just used, and what isn't the previews', stays whatever the budget", async () => {
    const cache = scratchDir();
    const dirs = [await entry(join(cache, "vendor/fresh")), lastUsed(await entry(join(cache, "other")), 9)];
    expect((await collectCache(cache, 0)).removed).toBe(0);
    expect(dirs.map(existsSync)).toEqual([true, true]);
    expect((await collectCache(join(cache, "missing"), 0)).removed).toBe(0);
  });

  test("dead processes' drafts and builds go even under the budget, and live ones' stay", async () => {
    const cache = scratchDir();
    const base = await entry(join(cache, "packages/base"));
    const ownedBy = (pid) => join(base, "builds", OWNED_PREFIX.replace(/\d+-$/, `${pid}-`));
    const dirs = [
      lastUsed(await newEntry(join(cache, "vendor/a.draft-")), 1),
      lastUsed(await newEntry(ownedBy(spawnSync(process.execPath, ["-v"]).pid)), 1),
      await newEntry(join(cache, "vendor/b.draft-")),
      lastUsed(await newEntry(ownedBy(process.ppid)), 1),
    ];
    await collectCache(cache, Number.POSITIVE_INFINITY);
    expect(dirs.map(existsSync)).toEqual([false, false, true, true]);
  });

  test("slow work keeps its entries for as long as it takes", async () => {
    const cache = scratchDir();
    const dir = await entry(join(cache, "vendor/held"));
    const passAnHour = hourGlass();
    const work = Promise.withResolvers<void>();
    const relying = relyingOn([dir], work.promise);
    await passAnHour();
    await untilFresh(() => statSync(join(dir, ".used")).mtimeMs);
    expect((await collectCache(cache, 0)).removed).toBe(0);
    work.resolve();
    await relying;
    await passAnHour();
    expect((await collectCache(cache, 0)).removed).toBe(1);
  });

  test("two collectors at once remove each entry once", async () => {
    const cache = scratchDir();
    for (let index = 0; index < 20; index += 1) {
      lastUsed(await entry(join(cache, `vendor/${index}`)), 1);
    }
    await Promise.all([collectCache(cache, 0), collectCache(cache, 0)]);
    expect(readdirSync(join(cache, "vendor"))).toEqual([]);
  });

  test("a folder that a deletion left half empty is filled again", async () => {
    const dir = join(scratchDir(), "packages/base");
    mkdirSync(join(dir, "builds"), { recursive: true });
    expect(readdirSync(await entry(dir)).sort()).toEqual([".used", "data"]);
  });
});

test("a Vite app's packages and bundles come back after a collection, and after a deletion during its check", async () => {
  const cache = scratchDir();
  const previews = previewsIn(cache);
  // It is installed three times, so it has only the packages that this app needs.
  const manifest = JSON.parse(template.tree.text("package.json"));
  const needed = Object.entries(manifest.dependencies).filter(([name]) =>
    /^react(-dom|-router)?$|supabase|clsx|merge|sonner/.test(name),
  );
  const manifestWith = (extra) => ({
    "package.json": JSON.stringify({
      ...manifest,
      dependencies: { ...Object.fromEntries(needed), ...extra },
    }),
  });
  const small = { ...template, tree: template.tree.with(manifestWith({})) };
  const smallAppWith = (...args) => ({ ...appWith(...args), template: small });
  const files = {
    ...manifestWith({ zustand: "^5" }),
    ...home(`import { create } from "zustand";
const useCount = create(() => ({ n: 3 }));
void fetch("/_supabase/rest/v1/notes");
export const Home = () => <p>{useCount().n}</p>;`),
  };
  const page = await (await get(previews, smallAppWith(files), "/")).text();
  const [bundle] = /\/_stagewright\/vendor\/[^"]+\.js/.exec(page);

  vi.setSystemTime(Date.now() + HOUR);
  onTestFinished(() => void vi.useRealTimers());
  expect((await previewsIn(cache).collect(0)).removed).toBe(3);
  vi.useRealTimers();
  expect(readdirSync(cache, { recursive: true }).sort()).toEqual(["packages", "vendor"]);
  expect((await get(previews, smallAppWith(files), bundle)).status).toBe(200);

  const fetch = vi.fn(async () => new Response("[]"));
  fetch.mockImplementationOnce(async () => {
    rmSync(cache, { recursive: true });
    return new Response("[]");
  });
  await expectSound(previews, smallAppWith(files, { kind: "proxied", anonKey: "key", fetch }));
  expect(fetch.mock.calls.length).toBeGreaterThan(1);
});

test("another process collects an idle build but not a running server's, and both outlive a deletion", async () => {
  const cache = scratchDir();
  const [previews, other] = [previewsIn(cache), previewsIn(cache)];
  const tree = plain.tree.with({
    "src/api.js": "export default async () => (globalThis.id ??= Math.random());",
  });
  const [running, idle] = ["running", "idle"].map((projectId) => ({ projectId, template: plain, tree }));
  const serverOf = async (app) => (await get(previews, app, "/api")).json();
  const passAnHour = hourGlass();
  const idleBuild = (await previews.build(idle, signal)).entries.at(-1);
  const { entries } = await previews.build(running, signal);
  const first = await serverOf(running);

  await passAnHour();
  const oldestStamp = () => Math.min(...entries.map((dir) => statSync(join(dir, ".used")).mtimeMs));
  await untilFresh(oldestStamp);
  await other.collect(0);
  expect(existsSync(idleBuild)).toBe(false);
  expect(await serverOf(running)).toBe(first);
  expect(await serverOf(idle)).toBeTypeOf("number");

  rmSync(cache, { recursive: true });
  expect(await serverOf(running)).toBeTypeOf("number");
  expect(await serverOf(idle)).toBeTypeOf("number");
});
