// @tags quick
import { expect, test } from "vitest";
import { checkNothingElided } from "../../../src/projects/stage/elision.ts";

const lines = Array.from({ length: 200 }, (_, index) => `const value${index} = ${index};`);
const before = lines.join("\n");
const rewrite = (keep, comment) => () =>
  checkNothingElided("a.tsx", before, [...lines.slice(0, keep), comment].join("\n"));

test.each([
  "// ... rest of the component unchanged",
  "// rest unchanged",
  "// ... existing code ...",
  "{/* Rest of the JSX remains the same */}",
  "/* keep existing code */",
  "<!-- the rest of the page -->",
  "// Everything else stays the same",
  "// (other handlers omitted for brevity)",
  "return 1; // previous implementation here",
])("code can't be swapped for %s", (comment) => {
  expect(rewrite(10, comment)).toThrow("drops 190 lines");
  expect(rewrite(190, comment)).toThrow("drops 10 lines");
});

test("a bare ellipsis counts when most of the file is gone", () => {
  expect(rewrite(10, "// ...")).toThrow("Nothing was written");
});

test("honest rewrites pass", () => {
  expect(rewrite(10, "// Totals are in cents.")).not.toThrow();
  expect(rewrite(10, 'const label = "rest of the code unchanged";')).not.toThrow();
  expect(rewrite(10, "const { a, ...rest } = props;")).not.toThrow();
  expect(rewrite(190, "// Toggle one item and leave the rest of the list unchanged")).not.toThrow();
  expect(rewrite(190, "// Other components read the session from here")).not.toThrow();
  expect(rewrite(190, "// Previous page stays the same while the next loads")).not.toThrow();
  expect(rewrite(200, "// ... existing code ...")).not.toThrow();
});
