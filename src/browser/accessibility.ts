import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { AxeResults } from "axe-core";
import type { Tab } from "./tab.ts";

/** The rules whose findings are serious or critical, and that a generated app commonly breaks. */
const RULES = [
  ...["button-name", "link-name", "label", "select-name", "image-alt", "input-button-name", "svg-img-alt"],
  ...["aria-input-field-name", "aria-toggle-field-name", "aria-dialog-name", "aria-progressbar-name"],
  ...["aria-required-attr", "aria-valid-attr-value", "aria-roles", "nested-interactive", "color-contrast"],
];

let source: string | undefined;

/** axe-core's findings in the page, each in a sentence. */
export async function accessibilityProblems(tab: Tab): Promise<string[]> {
  source ??= readFileSync(fileURLToPath(import.meta.resolve("axe-core/axe.min.js")), "utf8");
  const options = JSON.stringify({
    runOnly: RULES,
    resultTypes: ["violations"],
    iframes: false,
    preload: false,
  });
  const scan = async (): Promise<AxeResults["violations"] | undefined> => {
    const { frameTree } = await tab.session.send("Page.getFrameTree");
    // A world of its own has the real timers, which axe needs.
    const world = await tab.session.send("Page.createIsolatedWorld", { frameId: frameTree.frame.id });
    const { result } = await tab.session.send("Runtime.evaluate", {
      expression: `${source};axe.run(${options}).then(({ violations }) => violations)`,
      contextId: world.executionContextId,
      awaitPromise: true,
      returnByValue: true,
    });
    return Array.isArray(result.value) ? result.value : undefined;
  };
  const violations = (await tab.whilePainted(scan)) ?? [];
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(
      ({ help, nodes }) =>
        `${help}: ${nodes[0]?.html.slice(0, 120)}${nodes.length > 1 ? ` and ${nodes.length - 1} more` : ""}`,
    );
}
