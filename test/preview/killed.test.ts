import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { getPriority } from "node:os";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Previews } from "../../src/preview/previews.ts";
import { sample } from "../support/depth.ts";
import { scratchDir, sharedCacheDir } from "../support/folders.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { descendants, isRunning, liveProcesses } from "../support/processes.ts";
import { appWith, check, expectSound, home, newPreviews, template } from "./apps.ts";

const PATIENCE = { timeout: 20_000 };
const PARTS = {
  Chromium: /^(?!.*--type=).*--remote-debugging-pipe/,
  "the process that drives it": /browser-process/,
  "a page's process": /--type=renderer/,
  "its network process": /network\.mojom\.NetworkService/,
};
const ASKS_BACKEND = home(`import { useEffect, useState } from "react";
export function Home() {
  const [text, setText] = useState("");
  useEffect(() => void fetch("/_supabase/rest/v1/notes").then((reply) => reply.text()).then(setText), []);
  return <p>{text}</p>;
}`);

const temp = scratchDir();
vi.stubEnv("TMPDIR", temp);
afterAll(() => void vi.unstubAllEnvs());

/** Without npm's own cache and the tests' folders. */
const leftovers = () =>
  readdirSync(temp).filter((name) => !/^(node-compile-cache|stagewright-test-)/.test(name));

/** Previews that must leave no process and no temporary folder once the test is over. */
function watchedPreviews() {
  const previews = newPreviews();
  const seen = new Set<number>();
  onTestFinished(async () => {
    for (const { pid } of descendants()) {
      seen.add(pid);
    }
    await previews.close();
    await vi.waitFor(() => expect(liveProcesses().filter(({ pid }) => seen.has(pid))).toEqual([]), PATIENCE);
    expect(leftovers()).toEqual([]);
  });
  function kill(part: RegExp) {
    const family = descendants();
    for (const { pid, command } of family) {
      seen.add(pid);
      if (part.test(command)) {
        process.kill(pid, "SIGKILL");
      }
    }
    expect(family.some(({ command }) => part.test(command))).toBe(true);
  }
  return { previews, kill };
}

/** A sound app, whose backend calls `interrupt` while a page waits for it. */
function appThatMeets(interrupt: () => void) {
  const fetch = async () => {
    interrupt();
    return new Response("Notes");
  };
  return appWith(ASKS_BACKEND, { kind: "proxied", anonKey: "key", fetch });
}

// Each of these two has its own way to recover.
const KILLED = sample(Object.entries(PARTS), ([name]) => /Chromium|network/.test(name));

describe.each(KILLED)("when %s is killed", (_, part) => {
  test("between checks or during one, a sound app passes", async () => {
    const { previews, kill } = watchedPreviews();
    await previews.warmed(template);
    kill(part);
    await expectSound(previews, appWith());

    const interrupt = vi.fn().mockImplementationOnce(() => kill(part));
    await expectSound(previews, appThatMeets(interrupt));
    expect(interrupt.mock.calls.length).toBeGreaterThan(1);
  });
});

test("a browser that loses its driver while it starts leaves no folder", async () => {
  const { previews, kill } = watchedPreviews();
  const warming = previews.warmed(template);
  const { pid } = await vi.waitUntil(
    () => descendants().find(({ command }) => PARTS.Chromium.test(command)),
    PATIENCE,
  );
  kill(PARTS["the process that drives it"]);
  await Promise.allSettled([warming]);
  await vi.waitUntil(() => !isRunning(pid), PATIENCE);
});

test("a screenshot and a page's logs get a new browser too", async () => {
  const { previews, kill } = watchedPreviews();
  const interrupted = () => appThatMeets(vi.fn().mockImplementationOnce(() => kill(PARTS.Chromium)));
  expect((await previews.screenshot(interrupted())).length).toBeGreaterThan(1000);
  expect(await previews.consoleLogs(interrupted())).toEqual([]);
});

test.each(sample(["Chromium", "the process that drives it"], (name) => name !== "Chromium"))(
  "when %s is killed every time, the gate says so and doesn't blame the app",
  async (name) => {
    const { previews, kill } = watchedPreviews();
    const { render } = await check(
      previews,
      appThatMeets(() => kill(PARTS[name])),
    );
    expect(render.faults).toEqual([{ message: expect.stringContaining("browser failed twice") }]);
  },
);

test.runIf(process.platform === "linux")("every child gives way to the service", async () => {
  const { previews } = watchedPreviews();
  await previews.warmed(template);
  const leaders = descendants().filter(
    ({ command }) => /-process\.ts/.test(command) || PARTS.Chromium.test(command),
  );
  expect(leaders).toHaveLength(4);
  for (const { pid, command } of leaders) {
    // Under root, Chromium raises its own threads again.
    expect(getPriority(pid) > 0 || PARTS.Chromium.test(command)).toBe(true);
    if (existsSync(`/proc/${pid}/autogroup`)) {
      expect(readFileSync(`/proc/${pid}/autogroup`, "utf8")).not.toContain("nice 0");
    }
  }
});

test("a killed service leaves no process, and the next one removes its temporary folders", async () => {
  const entry = new URL("../support/killed-previews.ts", import.meta.url).pathname;
  const service = spawn(process.execPath, [entry, sharedCacheDir], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void service.kill("SIGKILL"));
  await once(service.stdout, "data");
  const family = descendants().map(({ pid }) => pid);
  const next = new Previews({ cacheDir: scratchDir() });
  const folders = leftovers();
  expect(folders).not.toEqual([]);
  await next.collect(0);
  expect(leftovers()).toEqual(folders);

  service.kill("SIGKILL");
  await vi.waitFor(
    () => expect(liveProcesses().filter(({ pid }) => family.includes(pid))).toEqual([]),
    PATIENCE,
  );
  await next.collect(0);
  expect(leftovers()).toEqual([]);
});

test("an install ends with the service that started it", async () => {
  const neverAnswers = vi.fn(() => new Promise(() => {}));
  const entry = new URL("../support/killed-install.ts", import.meta.url).pathname;
  const service = spawn(process.execPath, [entry, scratchDir(), await serveOnLoopback(neverAnswers)]);
  onTestFinished(() => void service.kill("SIGKILL"));
  await vi.waitFor(() => expect(neverAnswers).toHaveBeenCalled(), PATIENCE);
  const [npm] = descendants(service.pid);

  service.kill("SIGKILL");
  await vi.waitFor(() => expect(isRunning(npm.pid)).toBe(false), PATIENCE);
});
