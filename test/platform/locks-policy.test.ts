// @tags quick
import { expect, test } from "vitest";
import { Locks } from "../../src/platform/policy/locks.ts";

const locks = new Locks(["app/[id]/page.tsx", "src/Price.tsx", "src/légal", "src/lib/index.ts"]);

test.each([
  ["app/[id]/page.tsx", false, "app/[id]/page.tsx"],
  ["app/i/page.tsx", true, undefined],
  ["src/price.TSX", true, "src/Price.tsx"],
  ["src/Price.ts", true, "src/Price.tsx"],
  ["src/Price.css", true, undefined],
  ["src/Price.json", false, undefined],
  ["src/Prices.tsx", true, undefined],
  ["src/le\u0301gal/terms.md", true, "src/légal"],
  ["src/légal-old/terms.md", true, undefined],
  ["src/lib.ts", true, "src/lib/index.ts"],
  ["src/lib/other.ts", true, undefined],
])("%s (new: %s) is held by %s", (path, isNew, lock) => {
  expect(locks.holding(path, isNew)).toBe(lock);
});
