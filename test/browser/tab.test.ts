import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../../src/browser/chromium.ts";
import { findBrowser } from "../../src/browser/find-browser.ts";
import { AppProxy } from "../../src/browser/proxy.ts";
import { Tab } from "../../src/browser/tab.ts";

const PAGE = '<p>Shop</p><script type="module" src="/app.js"></script>';
const SCRIPT = "const greet = (name) => (name ? name : 'Hello');\ndocument.title = greet();";

async function openTab() {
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
  await tab.sibling(proxy);
  return tab;
}

test("a tab lets go of the pages that it has left, and goes on counting what runs", async () => {
  const tab = await openTab();
  for (let loads = 0; loads < 70; loads += 1) {
    await tab.visit("/");
    const functions = (await tab.takeCode()).scripts.flatMap((script) => script.functions);
    expect(functions.find(({ isModule }) => !isModule)).toMatchObject({
      ran: true,
      branches: [{ ran: false }],
    });
  }
  expect((await tab.session.send("Memory.getDOMCounters")).documents).toBeLessThan(20);
});

test("a tab is in front again after it has opened a window that never loads", async () => {
  const tab = await openTab();
  await tab.visit("/");
  await tab.session.send("Runtime.evaluate", { expression: "void open('tel:1')", userGesture: true });
  await tab.look();
  await sleep(500);
  await tab.visit("/");
  await tab.narrow();
  await tab.visit("/");
  await sleep(1000);
  // Behind another window it draws one frame a second.
  const frames = async () => {
    for (let count = 0; count < 60; count += 1) {
      await tab.call("nextFrame");
    }
    return "drawn";
  };
  expect(await Promise.race([frames(), sleep(15_000, "held back", { ref: false })])).toBe("drawn");
});
