// @tags quick
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { replaceText } from "../../../src/projects/stage/replace-text.ts";

const replace = (text, oldText, newText, all = false) => replaceText(text, { oldText, newText, all }, 1000);

test("the new text is taken literally", () => {
  expect(replace("a price b", "price", "$& $1 $$ $`")).toBe("a $& $1 $$ $` b");
  expect(replace("x x", "x", "$&", true)).toBe("$& $&");
});

test("a BOM and CRLF survive an edit that was written with LF", () => {
  expect(replace("\uFEFFone\r\ntwo\r\nthree\r\n", "one\ntwo", "1\n2\n2b")).toBe(
    "\uFEFF1\r\n2\r\n2b\r\nthree\r\n",
  );
  expect(replace("a\r\nb\r\n", "\nb\n", "\nc\n")).toBe("a\r\nc\r\n");
});

test("every byte outside the match is kept, whatever the line endings", () => {
  const filler = fc.string({ unit: fc.constantFrom("a", "é", "\n", "\r\n", " ") });
  fc.assert(
    fc.property(filler, filler, (before, after) => {
      expect(replace(`${before}OLD${after}`, "OLD", "NEW")).toBe(`${before}NEW${after}`);
    }),
    { seed: 7 },
  );
});

test("several matches are refused with their lines", () => {
  expect(() => replace("x\ny\nx\n", "x", "z")).toThrow("matches 2 places (lines 1, 3)");
  expect(() => replace("aaa", "aa", "b")).toThrow("matches 2 places");
});

test("a miss shows the nearest lines", () => {
  const file = "const a = 1;\nfunction total(items) {\n    return items.length;\n}\nconst b = 2;\n";
  expect(() => replace(file, "function total(item) {\n  return item.length;", "")).toThrow(
    "2\tfunction total(items) {\n3\t    return items.length;",
  );
});

test("an empty, idle or oversized edit is refused", () => {
  expect(() => replace("a", "", "b")).toThrow("is empty");
  expect(() => replace("a", "a", "a")).toThrow("are the same");
  expect(() => replace("a".repeat(100), "a", "b".repeat(100), true)).toThrow("size limit");
});
