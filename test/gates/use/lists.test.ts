// A list can be searched, each row opens its own record, and signing out takes the list away.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { stockApp, stockEdits } from "./stock.ts";

const previews = previewsForFile();
const edited = stockEdits(previews);

const SEARCH = '.ilike("name", "%" + words + "%")';
const EITHER = '.or("name.ilike.%" + words + "%,note.ilike.%" + words + "%")';
const CASED = '.like("name", "%" + words + "%")';
const KEEPS_DRAFT = ["function add() { setDraft(BLANK);", "function add() {"];
const LEAVES = "await supabase.auth.signOut(); await load();";

test.each([
  ["doesn't find a listed record", SEARCH, '.ilike("name", words || "%")'],
  ["only if the letters' case is the same", SEARCH, CASED],
  ["sends a request that fails", SEARCH, EITHER],
  ["doesn't bring the list back", "setWords(event.target.value)", "setWords(event.target.value || words)"],
  ["the form for a new one opens with the first one's", ...KEEPS_DRAFT],
  ["signed the person out, and now it doesn't", LEAVES, "setIn(false);"],
])("an edit is refused with: %s", async (words, from, to) => {
  const { passed, text } = await edited(from, to);
  expect([passed, text]).toEqual([false, expect.stringContaining(words)]);
});

test.each([
  [SEARCH, '.ilike("name", words.trim() + "%")'],
  ['.order("id")', '.order("id", { ascending: false })'],
])("an edit of %s to %s is verified", async (from, to) => {
  const { verified, text } = await edited(from, to);
  expect(verified, text).toBe(true);
});

test.each([
  ["Match the text as it is", "<ul>{rows.map(", "<ul data-pattern={RegExp(words).source}>{rows.map("],
  [
    "the form for another opens with the first one's",
    "setDraft({ ...row,",
    "setDraft(draft.id ? draft : { ...row,",
  ],
  ["changes another row of", "remove(row)}", "remove(rows.at(-1))}"],
  ["goes on showing their records", LEAVES, "await supabase.auth.signOut();"],
])("a new app is refused with: %s", async (words, from, to) => {
  const { passed, text } = await check(previews, stockApp(from, to));
  expect([passed, text]).toEqual([false, expect.stringContaining(words)]);
});

test("a new app passes with a warning if its search only minds case", async () => {
  const { passed, use, text } = await check(previews, stockApp(SEARCH, CASED));
  expect(passed, text).toBe(true);
  expect(use.warnings).toMatchObject([{ message: expect.stringContaining("letters' case") }]);
});
