// @tags quick
import { expect, test } from "vitest";
import { isQuick, TAGS, testFiles } from "./tiers.ts";

test("every tag is a known one", () => {
  const known = Object.keys(TAGS);
  expect(testFiles.filter(({ tags }) => tags.some((tag) => !known.includes(tag)))).toEqual([]);
});

// CI always has a browser, so it wouldn't notice.
test("a quick test that opens a page is tagged as needing a browser", () => {
  const opening = testFiles.filter(isQuick).filter(({ imports }) => imports("browser") || imports("studio"));
  expect(opening).not.toEqual([]);
  expect(opening.filter(({ tags }) => !tags.includes("browser"))).toEqual([]);
});
