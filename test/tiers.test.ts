import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repoRoot } from "./support/folders.ts";
import { QUICK } from "./tiers.ts";

// CI always has a browser, so it wouldn't notice.
test("a quick test that opens a page is listed as needing a browser", () => {
  const opensPage = (file) => /support\/browser\.ts"/.test(readFileSync(join(repoRoot, file), "utf8"));
  const opening = (patterns) => globSync(patterns, { cwd: repoRoot }).filter(opensPage);
  expect(opening(QUICK.browser)).not.toEqual([]);
  expect(opening([...QUICK.nothing, ...QUICK.sandbox])).toEqual([]);
});
