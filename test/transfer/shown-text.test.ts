import { expect, test } from "vitest";
import { isAlsoCompared, placesOf, withText } from "../../src/transfer/shown-text.ts";

test.each([
  [
    "<h1>Hello</h1>",
    "Hello",
    "<b>{a}</b> &amp; R&D",
    "<h1>&lt;b&gt;&#123;a&#125;&lt;/b&gt; &amp;amp; R&D</h1>",
  ],
  ["<p>\r\n  Don&apos;t\r\n  stop 😀\r\n</p>", "Don't stop 😀", "Go", "<p>\r\n  Go\r\n</p>"],
  ["<p>{count} left (a+b)</p>", "left (a+b)", "to go", "<p>{count} to go</p>"],
  ['<Card title="Hello" />', "Hello", 'Say "hi" \\', '<Card title="Say &quot;hi&quot; \\" />'],
  ["const a = 'It\\'s on';", "It's on", "'); evil(\\", "const a = '\\'); evil(\\\\';"],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the text under test.
  ["const a = `Hello`;", "Hello", "${b}` $5</script>", "const a = `\\${b}\\` $5<\\/script>`;"],
])("new text stays text in %j", (source, from, to, expected) => {
  const [place, ...others] = placesOf(from, "src/a.tsx", source);
  expect(others).toEqual([]);
  expect(withText(source, place, to)).toBe(expected);
});

test.each([
  "<p>Hello there</p>",
  "function Hello() {}",
  "const a = () => Hello < 1;",
  'if (tab === "Hello") {}',
  '<a className="Hello" />',
  '<input placeholder="Hello" />',
])("code and parts of longer text are no match: %j", (source) => {
  expect(placesOf("Hello", "src/a.tsx", source)).toEqual([]);
});

test("a label that the code compares against is told from one that it only shows", () => {
  const source = 'const tabs = ["All", "Done"];\nconst isDone = tab === "Done";';
  const isCompared = (text) => isAlsoCompared(source, placesOf(text, "src/a.ts", source)[0]);
  expect([isCompared("All"), isCompared("Done")]).toEqual([false, true]);
});
