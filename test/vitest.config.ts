import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: fileURLToPath(new URL("..", import.meta.url)),
    setupFiles: ["test/support/no-ambient-keys.ts"],
    // Most files start a database, a browser or both.
    maxWorkers: 1,
    testTimeout: 120_000,
    hookTimeout: 300_000,
    projects: [
      { extends: true, test: { name: "all", include: ["test/**/*.test.ts"] } },
      {
        extends: true,
        test: {
          name: "again on Postgres and S3",
          include: [
            "test/{runs/life,platform/accounts/accounts,transfer/git,backend/embedded,deploys/local}.test.ts",
          ],
          env: { TEST_SET_UP: "shared" },
        },
      },
    ],
  },
});
