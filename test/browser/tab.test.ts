import { expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../../src/browser/chromium.ts";
import { findBrowser } from "../../src/browser/find-browser.ts";
import { AppProxy } from "../../src/browser/proxy.ts";
import { Tab } from "../../src/browser/tab.ts";

const PAGE = '<p>Shop</p><script type="module" src="/app.js"></script>';
const SCRIPT = "const greet = (name) => (name ? name : 'Hello');\ndocument.title = greet();";

test("a tab lets go of the pages that it has left, and goes on counting what runs", async () => {
  const proxy = new AppProxy();
  proxy.reachable = {
    async fetch({ url }) {
      const [type, body] = url.endsWith(".js") ? ["text/javascript", SCRIPT] : ["text/html", PAGE];
      return { status: 200, headers: [["content-type", type]], body: Buffer.from(body) };
    },
  };
  const { browser } = await launchBrowser(findBrowser(), await proxy.listen());
  onTestFinished(() => browser.close());
  const tab = await Tab.open(browser, proxy);
  for (let loads = 0; loads < 70; loads += 1) {
    await tab.visit("/");
    const functions = (await tab.takeCode()).flatMap((script) => script.functions);
    expect(functions.find(({ isModule }) => !isModule)).toMatchObject({
      ran: true,
      branches: [{ ran: false }],
    });
  }
  expect((await tab.session.send("Memory.getDOMCounters")).documents).toBeLessThan(20);
});
