import { join } from "node:path";
import which from "which";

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

/** The path of Chromium, Chrome or Edge. A `browserPath` that is set and wrong finds nothing. */
export function findBrowser(browserPath?: string): string | undefined {
  for (const candidate of browserPath ? [browserPath] : [...COMMANDS, ...usualLocations()]) {
    const found = which.sync(candidate, { nothrow: true });
    if (found) {
      return found;
    }
  }
  return undefined;
}

export const NO_BROWSER =
  "No browser was found. Install Chromium or Chrome (on Debian: apt install chromium), or set STAGEWRIGHT_BROWSER to the path of one.";
