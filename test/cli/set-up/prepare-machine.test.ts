import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { PassThrough } from "node:stream";
import { afterEach, expect, test, vi } from "vitest";
import { downloadFolder, findBrowser } from "../../../src/browser/find-browser.ts";
import { prepareMachine } from "../../../src/cli/set-up/prepare-machine.ts";
import { SystemPackages } from "../../../src/cli/set-up/system-packages.ts";
import { Terminal } from "../../../src/cli/set-up/terminal.ts";
import { readSettings } from "../../../src/platform/settings.ts";
import { DataFolderInUse, openDataFolder } from "../../../src/platform/store/data-folder.ts";
import { bareMachine, fakeDownloads, script } from "../../support/bare-machine.ts";
import { scratchDir } from "../../support/folders.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { freePort } from "../../support/shared-servers.ts";

const WORKS = script("echo Chromium 1.0");
const LACKS_A_LIBRARY = 'echo "$0: error while loading shared libraries: libnss3.so" >&2; exit 127';
const DEBIAN = { chromium: WORKS, bubblewrap: WORKS };
const working = await fakeDownloads(WORKS);

afterEach(() => {
  vi.unstubAllEnvs();
  working.asked.length = 0;
});

function machineWith({ offers = DEBIAN, downloadsAt = working.url, env = {} } = {}) {
  const machine = bareMachine({ offers, downloadsAt });
  const folders = { STAGEWRIGHT_CACHE_DIR: scratchDir(), STAGEWRIGHT_DATA_DIR: scratchDir() };
  for (const [name, value] of Object.entries({ ...machine.env, ...folders, ...env })) {
    vi.stubEnv(name, value);
  }
  const settings = readSettings(process.env);
  /** With `typed`, there is a terminal. Gives what was shown. */
  async function start({ isRoot = true, typed = undefined } = {}) {
    const [input, output] = [0, 1].map(() =>
      Object.assign(new PassThrough(), { isTTY: typed !== undefined }),
    );
    input.end(typed);
    const terminal = new Terminal(input, output);
    await prepareMachine(settings, terminal, new SystemPackages(terminal, isRoot));
    return String(output.read() ?? "");
  }
  return { ...machine, settings, start };
}

test("the browser is downloaded once, with progress, and apt is asked only for the sandbox", async () => {
  const { start, calls, settings } = machineWith();
  const folder = downloadFolder(settings.cacheDir);
  mkdirSync(join(dirname(folder), "1.0.0"), { recursive: true });
  expect(await start()).toMatch(/Downloading Playwright's.*MiB: 100%.*Installing: 50%.*has all/s);
  expect(findBrowser()).toContain(folder);
  expect(readdirSync(dirname(folder))).toHaveLength(1);
  expect(await start()).toBe("");
  expect([working.asked.length, calls()]).toEqual([1, ["update", "install bubblewrap"]]);
});

test.each([
  ["refuses", async () => `http://127.0.0.1:${await freePort()}`, /ECONNREFUSED|didn't answer/],
  ["never answers", () => serveOnLoopback(() => new Promise(() => {})), /didn't answer/],
])("when the download server %s, root gets Debian's packages", async (_, server, cause) => {
  const { start, calls, bin, settings } = machineWith({ downloadsAt: await server() });
  const starting = start();
  await vi.waitUntil(() => readdirSync(settings.cacheDir).length > 0, { timeout: 30_000 });
  await expect(openDataFolder(settings.dataDir)).rejects.toThrow(DataFolderInUse);
  expect(await starting).toMatch(cause);
  expect(calls()).toEqual(["update", "install chromium bubblewrap"]);
  expect(findBrowser()).toBe(join(bin, "chromium"));
  expect(readdirSync(join(settings.cacheDir, "browser"))).toEqual([]);
});

test("a download that doesn't start isn't used or fetched again, and Debian's takes its place", async () => {
  const broken = await fakeDownloads(script(LACKS_A_LIBRARY));
  const { start, bin } = machineWith({ downloadsAt: broken.url });
  expect(await start({ isRoot: false })).toMatch(/doesn't start: error while.*libnss3.*commit unverified/s);
  expect(findBrowser()).toBeUndefined();
  await start();
  expect([findBrowser(), broken.asked.length]).toEqual([join(bin, "chromium"), 1]);
});

test("where apt has no Chromium, as on Ubuntu, the download gets its libraries", async () => {
  const program = script(`grep -q libnss3 "$CALLS" && exit\n${LACKS_A_LIBRARY}`);
  const { start, log, settings } = machineWith({
    offers: { bubblewrap: WORKS },
    downloadsAt: (await fakeDownloads(program)).url,
  });
  vi.stubEnv("CALLS", log);
  expect(await start()).toMatch(/apt has no Chromium.*has all/s);
  expect(findBrowser()).toContain(settings.cacheDir);
});

test("a browser on PATH that only says to install a snap gives way to the download", async () => {
  const { start, add, settings } = machineWith();
  add("chromium-browser", script("echo 'requires the chromium snap to be installed' >&2; exit 1"));
  await start();
  expect(findBrowser()).toContain(settings.cacheDir);
});

test.each([
  ["says yes", "y\n", true],
  ["pressed Enter earlier, and says yes", "\nYes\n", true],
  ["pressed Enter earlier, and says no", "\nn\n", false],
  ["closes the input", "", false],
  ["has no terminal", undefined, false],
])("sudo is used only with consent: a user who %s", async (_, typed, isInstalled) => {
  const { start, add, calls } = machineWith();
  add("chromium", WORKS);
  const shown = await start({ isRoot: false, typed });
  expect(calls()).toEqual(isInstalled ? ["sudo", "update", "sudo", "install bubblewrap"] : []);
  expect(shown.includes("[y/n]")).toBe(typed !== undefined);
  expect(shown).toMatch(isInstalled ? /has all/ : /sudo apt-get install bubblewrap.*INSTALL_MISSING=false/s);
});

test("an install that fails, or a machine with no apt, stops nothing and gets the fix", async () => {
  const { start, add, bin } = machineWith({ offers: {} });
  add("chromium", WORKS);
  expect(await start()).toMatch(/failed: Unable to locate package bubblewrap\nThere is no sandbox/);
  rmSync(join(bin, "apt-get"));
  expect(await start()).toMatch(/^There is no sandbox/);
});

test.each([
  [{ STAGEWRIGHT_INSTALL_MISSING: "false" }],
  [{ STAGEWRIGHT_BROWSER: "/no/such/browser", STAGEWRIGHT_SANDBOX: "none" }],
])("with %j nothing is fetched or installed", async (env) => {
  const { start, calls } = machineWith({ env });
  expect([await start(), calls(), working.asked]).toEqual(["", [], []]);
});
