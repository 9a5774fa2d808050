import which from "which";
import { downloadedBrowser, findBrowser } from "../../browser/find-browser.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Settings } from "../../platform/settings.ts";
import { openDataFolder } from "../../platform/store/data-folder.ts";
import { downloadBrowser, PLAYWRIGHT_CLI, startFault, tryDownload } from "./download-browser.ts";
import { SystemPackages } from "./system-packages.ts";
import { Terminal } from "./terminal.ts";

/** By the names of Debian's packages. */
type Program = "chromium" | "bubblewrap";

type Parts = { settings: Settings; terminal: Terminal; packages: SystemPackages };

const WITHOUT: Record<Program, string> = {
  chromium:
    "There is no working browser, so runs will commit unverified. Install Chromium or Chrome (on Debian: sudo apt-get install chromium), or set STAGEWRIGHT_BROWSER.",
  bubblewrap:
    "There is no sandbox, so commands, functions and apps with a server will be refused. Install bubblewrap (on Debian or Ubuntu: sudo apt-get install bubblewrap).",
};

/** A browser that the operator named is theirs to mend. */
async function lacksBrowser({ browserPath, cacheDir }: Settings): Promise<boolean> {
  if (browserPath) {
    return false;
  }
  const browser = findBrowser(undefined, cacheDir);
  return !browser || (await startFault(browser)) !== undefined;
}

function lacksSandbox({ isSandboxOff }: Settings): boolean {
  return process.platform === "linux" && !isSandboxOff && !which.sync("bwrap", { nothrow: true });
}

async function missingPrograms(settings: Settings): Promise<Program[]> {
  const missing: Program[] = (await lacksBrowser(settings)) ? ["chromium"] : [];
  return lacksSandbox(settings) ? [...missing, "bubblewrap"] : missing;
}

async function getPlaywrightsBrowser({ settings: { cacheDir }, terminal }: Parts): Promise<void> {
  try {
    if (!downloadedBrowser(cacheDir)) {
      terminal.say(
        `Apps are checked in a browser. Downloading Playwright's headless Chromium into ${cacheDir}.`,
      );
      await downloadBrowser(cacheDir, (size, percent) => terminal.progress(`Downloading ${size}`, percent));
    }
    const fault = await tryDownload(cacheDir);
    terminal.say(fault ? `The downloaded browser doesn't start: ${fault}` : "The browser is ready.");
  } catch (error) {
    terminal.say(`The browser could not be downloaded: ${messageOf(error)}`);
  }
}

async function mayInstall(programs: Program[], { terminal, packages }: Parts): Promise<boolean> {
  if (programs.length === 0 || !packages.isAvailable) {
    return false;
  }
  const question = `Stagewright needs ${programs.join(" and ")} to check and confine apps. Install with sudo apt-get?`;
  return packages.isRoot || (terminal.canAsk && terminal.confirm(question));
}

async function getSystemPackages(
  programs: Program[],
  { settings, terminal, packages }: Parts,
): Promise<void> {
  terminal.say(`Installing ${programs.join(" and ")} with apt-get.`);
  try {
    await packages.refresh();
    const lacksChromium = programs.includes("chromium") && !(await packages.offers("chromium"));
    const names = programs.filter((name) => name !== "chromium" || !lacksChromium);
    if (names.length > 0) {
      await packages.install(names);
    }
    if (lacksChromium && downloadedBrowser(settings.cacheDir)) {
      terminal.say("apt has no Chromium. Installing the libraries that the downloaded one needs.");
      await packages.asRoot([process.execPath, PLAYWRIGHT_CLI, "install-deps", "chromium-headless-shell"]);
      await tryDownload(settings.cacheDir);
    }
  } catch (error) {
    terminal.say(`The install failed: ${messageOf(error)}`);
  }
}

/**
 * Gets the browser and the sandbox if the machine lacks them, before a service starts. What can't be had is
 * said with its fix, and stops nothing.
 */
export async function prepareMachine(
  settings: Settings,
  terminal = new Terminal(),
  packages = new SystemPackages(terminal),
): Promise<void> {
  const missing = settings.installsMissing ? await missingPrograms(settings) : [];
  if (missing.length === 0) {
    return;
  }
  // A command in a second terminal then waits for this service, and doesn't start its own.
  const folder = settings.cluster ? undefined : await openDataFolder(settings.dataDir);
  try {
    const parts = { settings, terminal, packages };
    if (missing.includes("chromium")) {
      await getPlaywrightsBrowser(parts);
    }
    const forApt = await missingPrograms(settings);
    if (await mayInstall(forApt, parts)) {
      await getSystemPackages(forApt, parts);
    }
    const left = (await missingPrograms(settings)).map((program) => WITHOUT[program]);
    const advice = [...left, "To start without trying this again, set STAGEWRIGHT_INSTALL_MISSING=false."];
    terminal.say(left.length > 0 ? advice.join("\n") : "The machine has all that the checks need.");
  } finally {
    folder?.release();
  }
}
