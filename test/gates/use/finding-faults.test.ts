// @tags quick
import { expect, test } from "vitest";
import { onceEach } from "../../../src/gates/use/finding-faults.ts";

test("one fault at one line is listed once, and keeps the keys of every way to it", () => {
  const fault = (line, width, key) => ({ route: "/", file: "a", line, message: `${width} px`, keys: [key] });
  expect(onceEach([fault(3, 475, "x"), fault(3, 550, "y"), fault(9, 475, "z")])).toMatchObject([
    { line: 3, keys: ["x", "y"] },
    { line: 9, keys: ["z"] },
  ]);
});
