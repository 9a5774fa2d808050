import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { expect, onTestFinished } from "vitest";
import { newPage } from "./browser.ts";
import { TOKEN } from "./service.ts";

export async function openStudio(service, path = "/", options = {}) {
  const page = await newPage({ viewport: { width: 1440, height: 900 }, ...options });
  // It would ask the real npm registry.
  await page.route("**/advisories", (route) => route.fulfill({ json: { advisories: [] } }));
  onTestFinished(() => page.context().close());
  await page.goto(`${service.url}/signin?token=${TOKEN}`);
  await page.goto(service.url + path);
  return page;
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: typeof name === "string" });
export const appIn = (page) => page.frameLocator('iframe[title="App preview"]');

export const shows = (page, name) => appIn(page).getByRole("heading", { name }).waitFor();
export const tab = (page, name) => page.getByRole("link", { name, exact: true }).click();

/** Waits until the chat has `count` runs, and the last one's line says this. */
export function lineSays(page, text, count = 1) {
  return page
    .getByRole("region", { name: "Progress" })
    .nth(count - 1)
    .getByText(text)
    .waitFor({ timeout: 100_000 });
}

export async function sendPrompt(page, text) {
  await page.getByRole("textbox", { name: "Prompt" }).fill(text);
  await button(page, "Send").click();
}

/** Fails on anything serious that axe finds, in light and in dark. With SCREENSHOT_DIR it also saves both, and a phone's. */
export async function expectAccessible(page, name) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOT_DIR) {
      mkdirSync(process.env.SCREENSHOT_DIR, { recursive: true });
      await page.screenshot({ path: join(process.env.SCREENSHOT_DIR, `${name}-${colorScheme}.png`) });
    }
    const { violations } = await page.evaluate("axe.run({ iframes: false })");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(serious.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id} at ${nodes[0].html}`)).toEqual([]);
  }
  if (process.env.SCREENSHOT_DIR) {
    const size = page.viewportSize();
    await page.setViewportSize({ width: 390, height: 800 });
    await page.screenshot({ path: join(process.env.SCREENSHOT_DIR, `${name}-phone.png`) });
    await page.setViewportSize(size);
  }
}
