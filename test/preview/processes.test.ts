import { expect, test, vi } from "vitest";
import { ProcessPool } from "../../src/platform/processes/pool.ts";
import { descendants } from "../support/processes.ts";
import { appWith, expectSound, home, previewsForFile } from "./apps.ts";

const previews = previewsForFile({ idleMs: 4000 });

test("an abort frees a browser that is stuck in a page", async () => {
  const stuck = appWith(home("while (Date.now()) {}\nexport const Home = () => <p />;"));
  await expect(previews.look(stuck, { steps: [] }, AbortSignal.timeout(1500))).rejects.toThrow(/timeout/);
  await expectSound(previews, appWith());
});

test("a process that never goes idle is replaced in the end", async () => {
  const entry = new URL("../support/fake-jobs.ts", import.meta.url);
  const pool = new ProcessPool({ entry, label: "fake", idleMs: 60_000 });
  const pids = new Set();
  for (let job = 0; job < 1500; job += 1) {
    pids.add(await pool.run("pid", undefined, { deadlineMs: 60_000 }));
  }
  await pool.close();
  expect(pids.size).toBe(2);
});

test("everything stops when idle, and starts again", async () => {
  await expectSound(previews, appWith(home("export const Home = () => <p>Before</p>;")));
  expect(descendants()).not.toEqual([]);
  await vi.waitFor(() => expect(descendants()).toEqual([]), { timeout: 30_000, interval: 250 });
  await expectSound(previews, appWith(home("export const Home = () => <p>After</p>;")));
});
