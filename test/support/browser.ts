import { chromium } from "playwright-core";
import { afterAll } from "vitest";
import { findBrowser } from "../../src/browser/find-browser.ts";

let launching: ReturnType<typeof chromium.launch> | undefined;

afterAll(async () => (await launching)?.close());

/** A page in a fresh profile of real Chromium, which can reach loopback only. */
export async function newPage(options = {}) {
  launching ??= chromium.launch({
    executablePath: findBrowser(process.env.STAGEWRIGHT_BROWSER),
    args: [
      "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });
  const page = await (await (await launching).newContext(options)).newPage();
  page.setDefaultTimeout(30_000);
  return page;
}
