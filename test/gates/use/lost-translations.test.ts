// @tags quick
import { expect, test } from "vitest";
import { lostTranslations } from "../../../src/gates/use/lost-translations.ts";
import { Tree } from "../../../src/projects/tree.ts";

const FLAT = {
  "src/texts.ts":
    'export const texts = { en: { "cart.title": "Your cart" }, de: { "cart.title": "Warenkorb" } };',
};
const NESTED = {
  "src/locales/en.json": '{ "cart": { "title": "Your cart" }, "home": { "title": "Welcome" } }',
  "src/locales/de.json": '{ "cart": { "title": "Warenkorb" }, "home": { "title": "Willkommen" } }',
};
const ONE_LANGUAGE = { "src/locales/en.json": NESTED["src/locales/en.json"] };

const page = (markup) => ({ "src/Cart.tsx": `export const Cart = () =>\n  ${markup};` });

test.each([
  ["flat keys", FLAT, "<h1>Your cart</h1>", 1],
  ["nested keys", NESTED, '<h1 title="Warenkorb" />', 1],
  ["one language", ONE_LANGUAGE, "<h1>Your cart</h1>", 0],
  ["another key", NESTED, '<h1>{t("home.title")}</h1>', 0],
  ["no heading", FLAT, "<hr />", 0],
  ["other words that hold these", FLAT, "<h1>{t(key)}</h1> // Your cart is empty", 0],
])("an edit of a translated heading, with %s", (_, texts, markup, count) => {
  const base = new Tree().with({ ...texts, ...page('<h1>{t("cart.title")}</h1>') });
  expect(lostTranslations(base.with(page(markup)), base)).toMatchObject(
    Array(count).fill({ file: "src/Cart.tsx", line: 2, message: expect.stringContaining('t("cart.title")') }),
  );
});
