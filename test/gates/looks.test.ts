// @tags quick
import { expect, test } from "vitest";
import { lostWordsOf } from "../../src/gates/map/looks.ts";
import { Tree } from "../../src/projects/tree.ts";

const PAGE = `export const Page = ({ rows, most }) => (
  <form className="p-4 text-gray-500" action="/send">
    <h1>Your notes</h1>
    {rows.length > most && <p>Too many</p>}
    {rows.length > 3 ? <Many /> : null}
    {most ? <Full /> : isOpen ? <Open most={most} /> : null}
    <select><option>Low</option></select>
    <Button
      onClick={() => save(1)}
    >
      Save it
    </Button>
  </form>
);`;

const lostBy = (from: string, to: string, path = "src/Page.tsx") =>
  lostWordsOf([path], new Tree().with({ [path]: PAGE }), new Tree().with({ [path]: PAGE.replace(from, to) }));

test.each([
  ["text-gray-500", "text-red-700 w-96", []],
  ["Your notes", "Größere Notizen", ["Your notes"]],
  ["Save it", "Keep it!", ["Save it"]],
])("%s to %s is a change of looks", (from, to, lost) => {
  expect(lostBy(from, to)).toEqual(lost);
});

test.each([
  ["p-4", "p-4 hidden"],
  ["/send", "/post"],
  ["save(1)", "save(2)"],
  ["> most", "> least"],
  ["> 3", "> 4"],
  ["isOpen", "!isOpen"],
  ["Low", "Lowest"],
  ["Your notes", "{rows[0].title}"],
])("%s to %s is more than that", (from, to) => {
  expect(lostBy(from, to)).toBeUndefined();
});

test("a file without markup has no looks", () => {
  expect(lostBy("Your notes", "Notes", "src/mail.ts")).toBeUndefined();
});

test("classes are more than looks in a file that finds elements by them", () => {
  const treeWith = (name: string) =>
    new Tree().with({
      "src/A.tsx": `<p className="${name}" onClick={() => document.querySelector(".a").remove()} />`,
    });
  expect(lostWordsOf(["src/A.tsx"], treeWith("a"), treeWith("b"))).toBeUndefined();
});
