import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { runInBackground } from "../platform/sandbox/priority.ts";

const DISABLED_FEATURES = [
  // These rebuild a tab's frame, or start a process, at each page load.
  "RenderDocument",
  "ProactivelySwapBrowsingInstance",
  "SpareRendererForSitePerProcess",
  // Two pages in one process would share their counts of the code that ran.
  "ProcessPerSiteUpToMainFrameThreshold",
  // These load the address bar's own web pages for each window, headless or not.
  "InitialWebUI",
  "PreloadTopChromeWebUI",
  "WebUIOmniboxAimPopup",
  "WebUIOmniboxFullPopup",
  "WebUIOmniboxPopup",
  "WebUIReloadButton",
  // This list replaces Playwright's own, so it repeats what matters here.
  "AimEnabled",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "OptimizationHints",
  "PaintHolding",
];

/** Chromium puts a socket in its temporary folder, and refuses to start if the path is too long for one. */
const MAX_TEMP_LENGTH = 60;

const NO_OTHER_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";

// Playwright doesn't give out the browser's id. This hears of every child, so an argument tells ours apart.
subscribe("child_process", (message) => {
  const child = (message as { process: ChildProcess }).process;
  child.once("spawn", () => child.spawnargs.includes(NO_OTHER_HOSTS) && runInBackground(child.pid));
});

export type Launched = { browser: Browser; sandboxed: boolean };

type ProcessInfo = { type: string; id: number; cpuTime: number };

export async function processesOf(browser: Browser): Promise<ProcessInfo[]> {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  void session.detach().catch(() => {});
  return processInfo;
}

/** Changes when the browser's network process dies, which a page sees only as requests that fail. */
export async function networkProcessId(browser: Browser): Promise<number | undefined> {
  return (await processesOf(browser)).find(({ type }) => type.includes("NetworkService"))?.id;
}

/** Starts a browser that can reach nothing except through the proxy on this port. */
export async function launchBrowser(executablePath: string, proxyPort: number): Promise<Launched> {
  const args = [
    `--proxy-server=http://127.0.0.1:${proxyPort}`,
    // Loopback would otherwise skip the proxy, and DNS and WebRTC's UDP never use one.
    "--proxy-bypass-list=<-loopback>",
    NO_OTHER_HOSTS,
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    `--disable-features=${DISABLED_FEATURES.join(",")}`,
    "--disable-gpu",
    "--autoplay-policy=no-user-gesture-required",
  ];
  const temp = tmpdir().length > MAX_TEMP_LENGTH ? dirname(tmpdir()) : tmpdir();
  const env = { ...process.env, TMPDIR: temp, TZ: "UTC" };
  const launch = async (sandboxed: boolean) => ({
    browser: await chromium.launch({
      executablePath,
      args,
      env,
      chromiumSandbox: sandboxed,
      timeout: 30_000,
    }),
    sandboxed,
  });
  try {
    // Chromium's sandbox refuses root, and needs user namespaces, which some hosts turn off.
    return await launch(process.getuid?.() !== 0).catch((error: Error) =>
      /sandboxing failed|no usable sandbox/i.test(error.message) ? launch(false) : Promise.reject(error),
    );
  } catch (error) {
    const [cause] = (error as Error).message.split("\n");
    throw new Error(
      `${executablePath} didn't start (${cause}). Set STAGEWRIGHT_BROWSER to a working Chromium.`,
    );
  }
}
