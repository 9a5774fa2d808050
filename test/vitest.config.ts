import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { hasDeepCases, isRepeatedOnSharedStore, root, SLOWEST, testFiles } from "./tiers.ts";

class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!SLOWEST.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

function project(name, isIncluded, env = {}) {
  return {
    extends: true,
    test: { name, include: testFiles.filter(isIncluded).map(({ path }) => path), env },
  };
}

const deepProjects = () => [
  project("all", (file) => hasDeepCases(file) || !isRepeatedOnSharedStore(file)),
  project("again on Postgres and S3", isRepeatedOnSharedStore, { TEST_SET_UP: "shared" }),
];

export default defineConfig({
  test: {
    root,
    setupFiles: ["test/support/no-ambient-keys.ts"],
    // A file keeps about one core busy, with the databases and browsers that it starts, and takes up to 2 GB.
    maxWorkers: Math.min(4, Math.max(2, availableParallelism())),
    sequence: { sequencer: SlowestFirst },
    testTimeout: 360_000,
    hookTimeout: 300_000,
    // The default second is too short while files share the cores.
    expect: { poll: { timeout: 30_000 } },
    // Node runs the source itself, as it does in the product.
    experimental: { viteModuleRunner: false },
    projects: process.env.TEST_TIER === "deep" ? deepProjects() : [project("all", () => true)],
  },
});
