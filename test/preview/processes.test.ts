import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { appWith, expectSound, home, previewsForFile, template } from "./apps.ts";

const previews = previewsForFile({ idleMs: 4000 });

/** The processes that this test started, directly or not. */
function descendants() {
  const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((row) => /(\d+)\s+(\d+)\s+(.*)/.exec(row))
    .filter((row) => row && !/^ps |<defunct>/.test(row[3]))
    .map(([, pid, parent, command]) => ({ pid: Number(pid), parent: Number(parent), command }));
  const below = (pid) =>
    rows.filter(({ parent }) => parent === pid).flatMap((row) => [row, ...below(row.pid)]);
  return below(process.pid);
}

test("a browser that was killed is replaced", async () => {
  await previews.warmed(template);
  const browser = descendants().find(({ command }) => command.includes("--remote-debugging-pipe"));
  process.kill(browser.pid, "SIGKILL");
  await expectSound(previews, appWith());
});

test("an abort frees a browser that is stuck in a page", async () => {
  const stuck = appWith(home("while (Date.now()) {}\nexport const Home = () => <p />;"));
  await expect(previews.render(stuck, AbortSignal.timeout(1500))).rejects.toThrow(/timeout/);
  await expectSound(previews, appWith());
});

test("everything stops when idle, and starts again", async () => {
  await expectSound(previews, appWith(home("export const Home = () => <p>Before</p>;")));
  expect(descendants()).not.toEqual([]);
  await vi.waitFor(() => expect(descendants()).toEqual([]), { timeout: 30_000, interval: 250 });
  await expectSound(previews, appWith(home("export const Home = () => <p>After</p>;")));
});
