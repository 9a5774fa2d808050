import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";

export const repoRoot = fileURLToPath(new URL("../..", import.meta.url));

/** Installed packages and vendor bundles, shared by all test files because they are slow to make. */
export const sharedCacheDir = join(tmpdir(), `stagewright-test-cache-${process.getuid?.() ?? 0}`);

const made: string[] = [];

afterAll(() => {
  for (const dir of made) {
    rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  }
});

/** An empty folder that is removed after the test file. */
export function scratchDir(): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "stagewright-test-")));
  made.push(dir);
  return dir;
}
