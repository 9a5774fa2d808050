// The first run where there is no browser. The one that arrives is this machine's own, under the download's name.
import { cpSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { findBrowser } from "../../../src/browser/find-browser.ts";
import { bareMachine, fakeDownloads, script } from "../../support/bare-machine.ts";
import { scratchDir, sharedCacheDir } from "../../support/folders.ts";
import { smallApp } from "../../support/mcp-agent.ts";
import { spawnCli, spawnService, testEnv } from "../../support/service.ts";

const downloads = await fakeDownloads(script(`exec '${findBrowser(process.env.STAGEWRIGHT_BROWSER)}' "$@"`));

/** The browser goes into a cache of its own, which borrows what the other tests have installed. */
function freshMachine() {
  const { env, bin } = bareMachine({ downloadsAt: downloads.url });
  symlinkSync(which.sync("bwrap"), join(bin, "bwrap"));
  const cache = scratchDir();
  mkdirSync(sharedCacheDir, { recursive: true });
  for (const name of readdirSync(sharedCacheDir)) {
    if (/^(packages|vendor|shadow-\w+\.tar\.gz)$/.test(name)) {
      symlinkSync(join(sharedCacheDir, name), join(cache, name));
    } else if (/^empty-backend-\w+$/.test(name)) {
      cpSync(join(sharedCacheDir, name), join(cache, name), { recursive: true });
    }
  }
  return { ...env, STAGEWRIGHT_CACHE_DIR: cache };
}

const machine = freshMachine();

test("`serve` gets a browser, and a scaffold and an edit by an MCP client are verified", async () => {
  const service = await spawnService(machine);
  expect(service.output.stderr).toMatch(/Downloading Playwright's headless Chromium.*The browser is ready/s);
  expect((await service.api.service()).missing).toEqual([]);

  const { id } = await service.project(smallApp("First"));
  const editor = await service.edit(id);
  await editor.mustPass("Edit", {
    file_path: "src/components/Greeting.tsx",
    old_string: "First",
    new_string: "Next",
  });
  await editor.done("Change the greeting");
  expect(await service.api.runs(id)).toMatchObject(Array(2).fill({ status: "succeeded", verified: true }));
  await service.stop("SIGINT");
});

test("`list` fetches nothing, and the demo gets a browser for its own service and is verified", async () => {
  rmSync(join(machine.STAGEWRIGHT_CACHE_DIR, "browser"), { recursive: true, force: true });
  downloads.asked.length = 0;
  const env = await testEnv(machine);
  expect([(await spawnCli(["list"], env).exited).code, downloads.asked]).toEqual([0, []]);
  const { stdout, stderr } = await spawnCli(["demo", "--json"], env).exited;
  expect(JSON.parse(stdout || JSON.stringify(stderr))).toMatchObject({ status: "succeeded", verified: true });
  expect(downloads.asked).toHaveLength(1);
});
