// `npm test` runs the quick tier, or the files that it is given. `npm run test:full` runs the rest.
import { globSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseCLI, startVitest } from "vitest/node";
import { findBrowser, NO_BROWSER } from "../src/browser/find-browser.ts";
import { Sandbox } from "../src/platform/sandbox/sandbox.ts";
import { QUICK } from "./tiers.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const filesIn = (patterns) => globSync(patterns, { cwd: root });
const isFull = process.argv[2] === "--full";
const { filter, options } = parseCLI(["vitest", ...process.argv.slice(isFull ? 3 : 2)]);
const skipped = [];

async function quickFiles() {
  const sandbox = await new Sandbox().check();
  const obstacles = {
    browser: !findBrowser(process.env.STAGEWRIGHT_BROWSER) && NO_BROWSER,
    sandbox: !sandbox.available && sandbox.fix,
  };
  return Object.entries(QUICK).flatMap(([need, patterns]) => {
    if (obstacles[need]) {
      skipped.push(`Skipped for lack of a ${need}: ${filesIn(patterns).join(", ")}. ${obstacles[need]}`);
    }
    return obstacles[need] ? [] : filesIn(patterns);
  });
}

function otherFiles() {
  const quick = filesIn(Object.values(QUICK).flat());
  return filesIn("test/**/*.test.ts").filter((file) => !quick.includes(file));
}

if (isFull) {
  await import("./install-programs.ts");
}
// Every service, worker and child process compiles the same source.
process.env.NODE_COMPILE_CACHE ??= join(tmpdir(), `stagewright-test-code-${process.getuid?.() ?? 0}`);
const files = filter.length > 0 ? filter : isFull ? otherFiles() : await quickFiles();
const vitest = await startVitest("test", files, {
  ...options,
  ...(!isFull && { project: ["all"] }),
  config: join(root, "test/vitest.config.ts"),
  watch: false,
});
const modules = vitest.state.getTestModules();
const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
const brokenSuites = modules
  .flatMap((module) => [module, ...module.children.allSuites()])
  .filter((suite) => suite.errors().length > 0).length;
const failed = count("failed") + brokenSuites + vitest.state.getUnhandledErrors().length;
const passed = count("passed");
await vitest.close();

console.log([...skipped, `${passed} passed, ${failed} failed`].join("\n"));
process.exit(failed > 0 || passed === 0 ? 1 : 0);
