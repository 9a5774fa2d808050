// What a person enters is stored whole, and in the column where it was stored before.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { stockApp, stockEdits } from "./stock.ts";

const previews = previewsForFile();
const edited = stockEdits(previews);

const NOTE = "note: draft.note || null";
const PRICE = "Number(draft.price)";

test.each([
  ['stored "Notiz" in items.note', NOTE, "note: draft.notes || null"],
  ['stored "Bezeichnung" in items.name', `name: draft.name, ${NOTE}`, "name: draft.note, note: draft.name"],
  ['stored "Preis" in items.price', PRICE, "Number(draft.cost ?? 0)"],
  ['stored "Art" in items.kind', "kind: draft.kind", "kind: BLANK.kind"],
  ['stored "Laden" in profiles.shop', "data: { shop }", "data: { shop_name: shop }"],
  ["the form stays filled in", "setOpen(false);", "if (draft.id) setOpen(false);"],
])("an edit is refused with: %s", async (words, from, to) => {
  const { passed, text } = await edited(from, to);
  expect([passed, text]).toEqual([false, expect.stringContaining(words)]);
});

test.each([
  ["name: draft.name", "name: draft.name.trim().toUpperCase()"],
  [PRICE, "Math.round(Math.abs(draft.price) * 100) / 100"],
  ['draft.price === "" ? null', 'draft.price === "" ? 0'],
  ['price: "", kind: "tool"', 'price: "", kind: "part"'],
])("an edit of %s to %s is verified", async (from, to) => {
  const { verified, text } = await edited(from, to);
  expect(verified, text).toBe(true);
});

test.each([
  ['stores 2 in items.price for 2.3 in "Preis"', PRICE, "parseInt(draft.price)"],
  ['keeps the old "Notiz" when that field is emptied', NOTE, "note: draft.note || undefined"],
])("a new app is refused with: %s", async (words, from, to) => {
  const { passed, text } = await check(previews, stockApp(from, to));
  expect([passed, text]).toEqual([false, expect.stringContaining(words)]);
});
