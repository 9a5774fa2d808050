// @tags quick
import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { sampleValues } from "../../src/rls/seed/values.ts";

const idAt = (place) => place + randomUUID().slice(1);

function firstValue(name, category, id) {
  const catalog = { types: { 1: { name, category, checks: [] } } };
  return sampleValues(catalog, { name: "amount", type: name, typeId: 1 }, id, "")[0];
}

test.each([
  ["int4", "N"],
  ["date", "D"],
  ["int4range", "R"],
])("a seeded %s is the same in every run, and another for each person", (name, category) => {
  expect(firstValue(name, category, idAt("2"))).toBe(firstValue(name, category, idAt("2")));
  expect(firstValue(name, category, idAt("2"))).not.toBe(firstValue(name, category, idAt("4")));
});

test("a seeded text is new in each run, so that no SQL can know it", () => {
  expect(firstValue("text", "S", idAt("2"))).not.toBe(firstValue("text", "S", idAt("2")));
});
