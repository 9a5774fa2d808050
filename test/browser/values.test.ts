import { expect, test } from "vitest";
import { standInFor } from "../../src/backend/owner/variables.ts";
import { valueFor } from "../../src/browser/explore/values.ts";

const typed = (field) =>
  valueFor({ type: "text", hints: "", minLength: 0, maxLength: 200, ...field }, { round: 1, place: 0 });

test.each([
  [{ type: "password", placeholder: "pk.eyJ1Ijoi..." }, "pk.sample1"],
  [{ placeholder: "Your Mapbox token" }, "pk.sample1"],
  [{ placeholder: "Your name" }, "sample1a"],
  [{ type: "number" }, "2"],
  [{ type: "number", step: "0.01" }, "2.3"],
  [{ type: "number", step: "0.5", min: "0" }, "2.5"],
  [{ type: "number", step: "any", min: "10" }, "10.3"],
  [{ type: "number", step: "0.01", max: "1" }, "1"],
  [{ placeholder: "R$ 0,00" }, "2,30"],
  [{ placeholder: "10:30" }, "sample1a"],
  [{ type: "tel", placeholder: "+254 7XX XXX XXX" }, "+254755555501"],
  [{ placeholder: "000.000.000-00" }, "00000000001"],
  [{ placeholder: "2030-01-31" }, "sample1a"],
])("a field like %j gets %s", (field, value) => {
  expect(typed(field)).toBe(value);
});

test("the stand-in for a Mapbox token is one that its library takes for public", () => {
  expect(standInFor("MAPBOX_PUBLIC_TOKEN")).toBe("pk.stand-in-for-MAPBOX_PUBLIC_TOKEN");
});
