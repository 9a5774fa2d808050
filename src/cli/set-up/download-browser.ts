import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { globSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { downloadedBrowser, downloadFolder, STARTS_MARK } from "../../browser/find-browser.ts";

export const PLAYWRIGHT_CLI = join(
  dirname(createRequire(import.meta.url).resolve("playwright-core/package.json")),
  "cli.js",
);

/** Where a firewall drops packets, Playwright alone would try for two and a half minutes. */
const FIRST_BYTE_MS = 10_000;
const LOOK_EVERY_MS = 200;

type OnProgress = (size: string, percent: number) => void;

/** Why this browser doesn't start, such as a library that it lacks. Only on Linux can a browser be there and not run. */
export async function startFault(browser: string): Promise<string | undefined> {
  if (process.platform !== "linux") {
    return undefined;
  }
  try {
    await promisify(execFile)(browser, ["--version"], { timeout: 60_000 });
    return undefined;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    return (stderr?.trim() || message).split("\n")[0]?.replace(`${browser}: `, "");
  }
}

/** Has Playwright install into `draft`, and gives the browser's folder there. */
async function install(draft: string, onProgress: OnProgress): Promise<string> {
  const child = spawn(process.execPath, [PLAYWRIGHT_CLI, "install", "--only-shell", "chromium"], {
    env: { ...process.env, PLAYWRIGHT_BROWSERS_PATH: draft, TMPDIR: draft, TEMP: draft, TMP: draft },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const find = (pattern: string) => globSync(pattern, { cwd: draft })[0];
  const complete = () => find("chromium_headless_shell-*/INSTALLATION_COMPLETE");
  let isDownloaded = false;
  createInterface(child.stdout).on("line", (line) => {
    const [, percent, size] = /(\d+)% of (.+)$/.exec(line) ?? [];
    if (size && !isDownloaded) {
      onProgress(size, Number(percent));
      // Any later progress is another download's. The folder can't tell, being ahead of what has been read.
      isDownloaded = percent === "100";
    }
  });

  const giveUpAt = Date.now() + FIRST_BYTE_MS;
  let hasBegun = false;
  const watch = setInterval(() => {
    hasBegun ||= Boolean(find("playwright-download-*/*.zip") ?? find("chromium_headless_shell-*"));
    // After the browser it would fetch a video encoder, which nothing here uses.
    if (complete() || (!hasBegun && Date.now() > giveUpAt)) {
      child.kill("SIGKILL");
    }
  }, LOOK_EVERY_MS);
  const [errors] = await Promise.all([text(child.stderr), once(child, "close")]).finally(() =>
    clearInterval(watch),
  );

  const mark = complete();
  if (!mark) {
    const silence = child.killed ? `its server didn't answer in ${FIRST_BYTE_MS / 1000} s` : "it failed";
    throw new Error(/^\w*Error\b:? *(.+)$/m.exec(errors)?.[1]?.slice(0, 200) ?? silence);
  }
  return join(draft, dirname(mark));
}

/** Gets Playwright's headless Chromium into the cache, whole or not at all. It needs no root. */
export async function downloadBrowser(cacheDir: string, onProgress: OnProgress): Promise<void> {
  const folder = downloadFolder(cacheDir);
  const shelf = dirname(folder);
  const remove = (path: string) => rm(path, { recursive: true, force: true, maxRetries: 3 });
  await mkdir(shelf, { recursive: true });
  const draft = await mkdtemp(join(shelf, "draft-"));
  try {
    const installed = await install(draft, onProgress);
    if (!downloadedBrowser(cacheDir)) {
      await remove(folder);
      await rename(installed, folder);
    }
  } catch (error) {
    // Another process that shares the cache may have got there first.
    if (!downloadedBrowser(cacheDir)) {
      throw error;
    }
  } finally {
    await remove(draft);
  }
  // Earlier versions, and downloads that were cut off.
  const others = (await readdir(shelf)).map((name) => join(shelf, name)).filter((path) => path !== folder);
  await Promise.allSettled(others.map(remove));
}

/** Lets the service use the download if it starts, or says why it doesn't. It is kept either way, for when the libraries come. */
export async function tryDownload(cacheDir: string): Promise<string | undefined> {
  const browser = downloadedBrowser(cacheDir);
  const fault = browser ? await startFault(browser) : "the download holds no browser";
  const mark = join(downloadFolder(cacheDir), STARTS_MARK);
  await (fault ? rm(mark, { force: true }) : writeFile(mark, ""));
  return fault;
}
