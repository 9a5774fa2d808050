// @tags quick
import { expect, test } from "vitest";
import { heeding, objectionsTo } from "../../src/browser/explore/objections.ts";

const field = (name, type, more = {}) => ({ name, type, kind: "text", ...more });
const seen = (screen = {}) => ({ screen: { text: [], forms: [], ...screen } });

/** What the first field gets after the page has said this. */
function next(fields, screen) {
  const form = { fields, options: [], tabs: [] };
  const objections = objectionsTo(form, { before: seen(), after: seen(screen) }, false);
  return objections && heeding(objections, fields[0], form, "usual");
}

test.each([
  [[field("Amount", "number")], { complaint: "The least is 1.000 €" }, "1000"],
  [[field("Amount", "number")], { tone: "error", text: ["At least 50"] }, "50"],
  [[field("Amount", "number")], { text: ["You have 50 points"] }, undefined],
  [[field("Amount", "number")], { complaint: "Your balance is 0" }, undefined],
  [[field("CPF *", "text")], { complaint: "O CPF deve ter 11 dígitos" }, "98765432109"],
  [[field("Name", "text"), field("Age", "number")], { complaint: "Age must be 18" }, "usual"],
  [[field("Bio", "textarea")], { complaint: "Write 14 letters or more" }, "usual and more."],
  [[field("Code", "text", { placeholder: "##-####" })], {}, "55-5555"],
  [[field("Type DELETE to go on", "text")], {}, "DELETE"],
  [[field("Full name", "text")], { complaint: "A name has only letters" }, "Ann Sample"],
  [[field("Plate", "text", { placeholder: "e.g. AB-123" })], { complaint: "Wrong plate" }, "AB-123"],
  [[field("Date", "date")], { complaint: "The date is in the future" }, "1990-05-14"],
  [[field("IBAN", "text"), field("Bank", "text")], {}, undefined],
])("after %j and %j comes %s", (fields, screen, value) => {
  expect(next(fields, screen)).toBe(value);
});
