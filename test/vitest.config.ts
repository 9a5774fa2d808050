import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { AGAIN_ON_A_SHARED_STORE, SLOWEST } from "./tiers.ts";

class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!SLOWEST.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    root: fileURLToPath(new URL("..", import.meta.url)),
    setupFiles: ["test/support/no-ambient-keys.ts"],
    // Most files start a database, a browser or both.
    maxWorkers: 2,
    sequence: { sequencer: SlowestFirst },
    testTimeout: 180_000,
    hookTimeout: 300_000,
    // The default second is too short while two files share the cores.
    expect: { poll: { timeout: 30_000 } },
    // Node runs the source itself, as it does in the product.
    experimental: { viteModuleRunner: false },
    projects: [
      { extends: true, test: { name: "all", include: ["test/**/*.test.ts"] } },
      {
        extends: true,
        test: {
          name: "again on Postgres and S3",
          include: AGAIN_ON_A_SHARED_STORE,
          env: { TEST_SET_UP: "shared" },
        },
      },
    ],
  },
});
