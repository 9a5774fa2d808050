import { existsSync, globSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import which from "which";
import { cacheDirIn } from "../platform/settings.ts";

const playwright: { version: string } = createRequire(import.meta.url)("playwright-core/package.json");

/** A file in the download's folder. Without the system's libraries a download doesn't start, and has none. */
export const STARTS_MARK = "starts";

const COMMANDS = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "chrome",
  "microsoft-edge",
];

function usualLocations(): string[] {
  if (process.platform === "darwin") {
    return ["Google Chrome", "Chromium", "Microsoft Edge"].map(
      (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
    );
  }
  const roots = [process.env.ProgramFiles, process.env["ProgramFiles(x86)"], process.env.LOCALAPPDATA];
  const programs = ["Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe"];
  return roots.flatMap((root) => (root ? programs.map((program) => join(root, program)) : []));
}

/** Each version of Playwright has its own build of the browser. */
export function downloadFolder(cacheDir: string): string {
  return join(cacheDir, "browser", playwright.version);
}

export function downloadedBrowser(cacheDir: string): string | undefined {
  const cwd = downloadFolder(cacheDir);
  const [program] = globSync("*/chrome-headless-shell{,.exe}", { cwd });
  return program && join(cwd, program);
}

export function workingDownload(cacheDir: string): string | undefined {
  return existsSync(join(downloadFolder(cacheDir), STARTS_MARK)) ? downloadedBrowser(cacheDir) : undefined;
}

/** The download comes first, because it is made only where the system's browser is missing or broken. */
function candidates(cacheDir: string): string[] {
  const downloaded = workingDownload(cacheDir);
  return [...(downloaded ? [downloaded] : []), ...COMMANDS, ...usualLocations()];
}

/** The path of Chromium, Chrome or Edge. A `browserPath` that is set and wrong finds nothing. */
export function findBrowser(browserPath?: string, cacheDir = cacheDirIn(process.env)): string | undefined {
  for (const candidate of browserPath ? [browserPath] : candidates(cacheDir)) {
    const found = which.sync(candidate, { nothrow: true });
    if (found) {
      return found;
    }
  }
  return undefined;
}

export const NO_BROWSER =
  "No browser was found. Install Chromium or Chrome (on Debian: apt install chromium), or set STAGEWRIGHT_BROWSER to the path of one.";
