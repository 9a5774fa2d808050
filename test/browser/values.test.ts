import { expect, test } from "vitest";
import { standInFor } from "../../src/backend/owner/variables.ts";
import { valueFor } from "../../src/browser/explore/values.ts";

const typed = (field) =>
  valueFor({ type: "text", hints: "", minLength: 0, maxLength: 200, ...field }, { round: 1, place: 0 });

test.each([
  [{ type: "password", placeholder: "pk.eyJ1Ijoi..." }, "pk.sample1"],
  [{ placeholder: "Your Mapbox token" }, "pk.sample1"],
  [{ placeholder: "Your name" }, "sample1a"],
])("a field like %j gets %s", (field, value) => {
  expect(typed(field)).toBe(value);
});

test("the stand-in for a Mapbox token is one that its library takes for public", () => {
  expect(standInFor("MAPBOX_PUBLIC_TOKEN")).toBe("pk.stand-in-for-MAPBOX_PUBLIC_TOKEN");
});
