// @tags quick
import { expect, test } from "vitest";
import { clickedAmong } from "../../src/transfer/clicked-text.ts";
import { placesOf } from "../../src/transfer/shown-text.ts";

const PAGE = `import { footer } from "@/data";
const links = [{ label: "Menu", to: "/menu" }, { label: "Home", to: "/" }];
function Feature({ title, children }) {
  return <><h3>{title}</h3>
    <p>{children}</p></>;
}
export function Page({ settings }) {
  const [rows] = useRows();
  return <main>
    {links.map((link) => <a href={link.to}>{link.label}</a>)}
    {rows.map((row) => <li>{row.name}</li>)}
    <h1>Menu</h1>
    <Feature title="Menu" />
    <Feature title={rows[0].name}>Menu</Feature>
    <h2>{settings.title ?? "Menu"}</h2>
    {footer.filter(Boolean).map(({ words }) => <small>{words}</small>)}
    <Badge label="Menu" />
    <b>{rows[0].name}</b><i>Menu</i>
    {rows.map((links) => <u>{links[0].label}</u>)}
    <nav>
      <Link to="/menu">Menu</Link>
    </nav>
  </main>;
}`;
const FILES = {
  "src/Page.tsx": PAGE,
  "src/data.ts": 'export const footer = [{ words: "Menu" }] as const;',
  "src/Page.svelte": "<li>{row.name}</li>\n<h1>Menu</h1>",
};
const found = Object.entries(FILES).flatMap(([path, source]) =>
  placesOf("Menu", path, source).map((place) => ({ ...place, path, source })),
);
const at = (line, tag, ...outer) => ({
  file: "src/Page.tsx",
  line,
  tag,
  within: outer.map((each) => ({ file: "src/Page.tsx", line: each })),
});

test.each([
  ["a heading", at(12, "h1"), "src/Page.tsx:12"],
  ["a link from a list", at(10, "a"), "src/Page.tsx:2"],
  ["a row of the database", at(11, "li"), "refused"],
  ["a prop", at(4, "h3", 13, 9), "src/Page.tsx:13"],
  ["a prop that is given data", at(4, "h3", 14, 9), "refused"],
  ["a component's children", at(5, "p", 14, 9), "src/Page.tsx:14"],
  ["data with a fallback of the same words", at(15, "h2"), "refused"],
  ["an imported list", at(16, "small"), "src/data.ts:1"],
  ["a prop of the kit", at(17, "span"), "src/Page.tsx:17"],
  ["data beside the same words", at(18, "b"), "refused"],
  ["words beside data", at(18, "i"), "src/Page.tsx:18"],
  ["data under the name of a list", at(19, "u"), "refused"],
  ["a link inside the element that has the line", at(20, "a"), "src/Page.tsx:21"],
  ["something that the page can't place", { tag: "li" }, "refused"],
  ["a row in Svelte", { file: "src/Page.svelte", line: 1, tag: "li" }, "refused"],
  ["a heading in Svelte", { file: "src/Page.svelte", line: 2, tag: "h1" }, "src/Page.svelte:2"],
])("a click on %s leads to its own words, or to none", (_, click, expected) => {
  const { places, mayBeData } = clickedAmong(found, click, (path) => FILES[path]);
  expect(places.length === 1 && !mayBeData ? `${places[0].path}:${places[0].line}` : "refused").toBe(
    expected,
  );
});

test("markup that nests too deep to parse is refused, and the process lives", () => {
  expect(clickedAmong(found, at(1, "a"), () => `x = ${"<a>".repeat(40_000)}`).places).toEqual([]);
});
