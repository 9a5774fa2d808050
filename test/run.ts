// Runs a tier: quick, or `--full` for every other file, or `--deep` for all cases of the corpora. Given files, it runs those.
import { cpus, tmpdir } from "node:os";
import { join, relative } from "node:path";
import { parseCLI, startVitest } from "vitest/node";
import { findBrowser, NO_BROWSER } from "../src/browser/find-browser.ts";
import { Sandbox } from "../src/platform/sandbox/sandbox.ts";
import { hasDeepCases, isQuick, isRepeatedOnSharedStore, root, testFiles } from "./tiers.ts";

const tier = /^--(full|deep)$/.exec(process.argv[2])?.[1] ?? "quick";
const { filter, options } = parseCLI(["vitest", ...process.argv.slice(tier === "quick" ? 2 : 3)]);
const skipped = [];

async function quickFiles() {
  const sandbox = await new Sandbox().check();
  const obstacles = {
    browser: !findBrowser(process.env.STAGEWRIGHT_BROWSER) && NO_BROWSER,
    sandbox: !sandbox.available && sandbox.fix,
  };
  const files = testFiles.filter(isQuick);
  for (const [need, fix] of Object.entries(obstacles).filter(([, fix]) => fix)) {
    const paths = files.filter(({ tags }) => tags.includes(need)).map(({ path }) => path);
    skipped.push(`Skipped for lack of a ${need}: ${paths.join(", ")}. ${fix}`);
  }
  return files.filter(({ tags }) => !tags.some((tag) => obstacles[tag]));
}

const FILES = {
  quick: quickFiles,
  full: () => testFiles.filter((file) => !isQuick(file)),
  deep: () => testFiles.filter((file) => hasDeepCases(file) || isRepeatedOnSharedStore(file)),
};

/** The time that all cores have spent, and the idle part of it. */
function coreTime() {
  const times = cpus().map((core) => core.times);
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  return { all: sum(times.flatMap(Object.values)), idle: sum(times.map(({ idle }) => idle)) };
}

/** Slowest first. Vitest's own figure leaves out a file's top level, where most start their service. */
function timeLines(modules) {
  const timed = modules.map((module) => {
    const { prepareDuration, setupDuration, collectDuration, duration } = module.diagnostic();
    const where = module.project.name === "all" ? "" : `, ${module.project.name}`;
    const seconds = (prepareDuration + setupDuration + collectDuration + duration) / 1000;
    return { seconds, name: relative(root, module.moduleId) + where };
  });
  return timed
    .toSorted((a, b) => b.seconds - a.seconds)
    .map(({ seconds, name }) => `${seconds.toFixed(1).padStart(7)} s  ${name}`);
}

if (tier !== "quick") {
  await import("./install-programs.ts");
}
process.env.TEST_TIER = tier;
// The tests have a cache of their own, so they wouldn't find a browser that `npm start` downloaded.
process.env.STAGEWRIGHT_BROWSER ||= findBrowser() ?? "";
// Every service, worker and child process compiles the same source.
process.env.NODE_COMPILE_CACHE ??= join(tmpdir(), `stagewright-test-code-${process.getuid?.() ?? 0}`);
const files = filter.length > 0 ? filter : (await FILES[tier]()).map(({ path }) => path);
const before = coreTime();
const vitest = await startVitest("test", files, {
  ...options,
  config: join(root, "test/vitest.config.ts"),
  watch: false,
});
const after = coreTime();
const modules = vitest.state.getTestModules();
const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
const brokenSuites = modules
  .flatMap((module) => [module, ...module.children.allSuites()])
  .filter((suite) => suite.errors().length > 0).length;
const failed = count("failed") + brokenSuites + vitest.state.getUnhandledErrors().length;
const passed = count("passed");
const times = timeLines(modules);
await vitest.close();

const busy = Math.round(100 * (1 - (after.idle - before.idle) / (after.all - before.all)));
console.log(
  [...times, `The cores were ${busy}% busy.`, ...skipped, `${passed} passed, ${failed} failed`].join("\n"),
);
process.exit(failed > 0 || passed === 0 ? 1 : 0);
