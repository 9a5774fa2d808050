// @tags quick
import { expect, test } from "vitest";
import { valuesAreThere, wordsWrittenIn } from "../../src/browser/agreements/broken-values.ts";
import { showsDate } from "../../src/browser/agreements/dates.ts";
import { figuresCountAllRows } from "../../src/browser/agreements/row-limit.ts";
import { editIsKept } from "../../src/browser/agreements/saving.ts";
import { isMoved, timeOff } from "../../src/browser/agreements/times.ts";

const TRAFFIC = { works: [], reads: [], writes: [], sent: [], edited: [], readWhole: [], rows: [] };
const seen = (screen, traffic = {}) => ({
  route: "/",
  findings: [],
  traffic: { ...TRAFFIC, ...traffic },
  screen: {
    address: "/",
    text: [],
    forms: [],
    hearsOf: [],
    storage: { changed: [] },
    effects: { showedText: true },
    ...screen,
  },
});

test.each([
  ["3/14/2027", true],
  ["Fällig am 14.03.2027", true],
  ["Sun, Mar 14", true],
  ["14 de marzo", true],
  ["14th March", true],
  ["2027年3月14日", true],
  ["3/13/2027", false],
  ["in 14 days", false],
  ["13/14", false],
])("whether %s shows the 14th of March: %s", (text, expected) => {
  expect(showsDate(text, "2027-03-14")).toBe(expected);
});

test.each([
  ["11 Jan, 02:15", "02:15"],
  ["1/11/2027, 6:15:00 PM", "18:15"],
  ["às 18h15", "18:15"],
  ["2:15 a. m.", "02:15"],
  ["10:15 AM", undefined],
  ["10:15, and a reminder at 02:15", undefined],
  ["2:15 PM", undefined],
  ["18:15 UTC", undefined],
  ["2027-01-11T18:15:00Z", undefined],
  ["09:02:15", undefined],
])("10:15, typed 8 hours from UTC, stands in %s as %s", (text, expected) => {
  expect(timeOff(text, ["10:15"], [8])?.match(/shown as (\S+)\./)[1]).toBe(expected);
});

test.each([
  ["2027-01-11T20:45", "2027-01-12T05:45", [9], true],
  ["2027-01-11T20:45", "2027-01-11T20:45:00", [9], false],
  ["2027-01-11", "2027-01-10", [24], true],
  ["2027-01-11", "2027-01-18", [24], false],
  ["2", "3", [24], false],
])("whether %s that comes back as %s was moved by %s hours: %s", (typed, value, hours, expected) => {
  expect(isMoved(typed, value, hours)).toBe(expected);
});

test.each([
  ["a count", ["3 things"], ["1 thing"], undefined, "fault"],
  ["a sum", ["Total", "€12.00"], ["Total", "€4.50"], undefined, "fault"],
  ["a count beside one of its rows", ["2 things", "sample1a"], ["1 thing", "sample1a"], undefined, "warning"],
  ["a count beside its rows", ["3 things", "a", "b", "c"], ["1 thing", "a"], undefined, "warning"],
  [
    "a list with figures in its rows",
    ["sample1a 2 kg", "sample2a 3 kg"],
    ["sample1a 2 kg"],
    undefined,
    "warning",
  ],
  ["a clock", ["10:00:01", "a", "b"], ["10:00:02", "a"], ["10:00:03", "a", "b"], undefined],
  ["a count from the database", ["3 things"], ["3 things"], undefined, undefined],
])("with its reply cut short, %s", async (_, whole, cut, again = whole, expected = undefined) => {
  const pages = [cut, cut, again];
  const probe = async () => seen({ text: pages.shift() });
  const breach = await figuresCountAllRows.test(
    "items /",
    { steps: [], after: seen({ text: whole }) },
    probe,
    { tallied: [] },
  );
  expect(breach && (breach.isWarning ? "warning" : "fault")).toBe(expected);
});

test("a count that the code stores apart from its list is a fault also beside the rows", async () => {
  const [whole, cut] = [seen({ text: ["3 things", "a", "b", "c"] }), seen({ text: ["1 thing", "a"] })];
  const pages = [cut, cut, whole];
  const [scene, facts] = [{ steps: [], after: whole }, { tallied: ["items"] }];
  expect(await figuresCountAllRows.test("items /", scene, async () => pages.shift(), facts)).toMatchObject({
    isWarning: false,
  });
});

test.each([
  ["a save that nothing in the app could store", {}, ["profiles"], true],
  ["a save that says it worked", { tone: "success" }, [], true],
  ["a refusal by the form's own rules", { tone: "error" }, ["profiles"], false],
  ["a message of no kind, where the app can store it", {}, [], false],
  [
    "a calculator that starts from a stored value",
    { tone: "success", text: ["Your index is 22"] },
    [],
    false,
  ],
  ["a download", { tone: "success", effects: { handedOver: true } }, [], false],
])("sending nothing is suspect in %s: %s", (_, screen, unwritten, expected) => {
  const forms = (value) => [{ fields: [{ name: "Name", value }], submits: [{ name: "Save" }] }];
  const scene = {
    steps: [{ fill: "Name", with: "sample4a" }, { click: "Save" }],
    before: seen({ forms: forms("Ann") }),
    after: {
      ...seen({ forms: forms("sample4a"), ...screen }, { edited: [{ value: "Ann", table: "profiles" }] }),
      entered: [{ name: "Name", from: "Ann", to: "sample4a" }],
    },
  };
  expect(editIsKept.subjects(scene, { unwritten }).length > 0).toBe(expected);
});

test.each([
  ["a page's average", ["Average: NaN%"], {}, "fault"],
  ["a missing name", ["Hello, undefined", "sample1a"], {}, "fault"],
  ["an object", ["By [object Object]"], {}, "fault"],
  ["a figure that may come from typed words", ["sample1a", "€NaN"], {}, "warning"],
  ["that figure, if it was sound before", ["sample1a", "€NaN"], { sight: { brokenValues: [] } }, "fault"],
  ["a calculator's answer", ["NaN"], { before: seen({}) }, "warning"],
  ["a quiz's answer", ["NaN"], { ownWords: ["NaN"] }, undefined],
  ["other words", ["NaNoWriMo", "Banana", "undefinedness"], {}, undefined],
])("a value that isn't there: %s", async (_, text, { before, ...more }, expected) => {
  const scene = { before, after: seen({ text }, { problems: [] }) };
  const facts = { ownWords: [], ...more };
  const [subject] = valuesAreThere.subjects(scene, facts);
  const breach = subject && (await valuesAreThere.test(subject, scene, undefined, facts));
  expect(breach && (breach.isWarning ? "warning" : "fault")).toBe(expected);
});

test.each([
  ['const choices = ["null", "undefined", "NaN"];', ["NaN", "undefined"]],
  ["<p>The slope is undefined</p>", ["undefined"]],
  ["<code>\n  [object Object]\n</code>", ["[object Object]"]],
  ['if (typeof window === "undefined" || isNaN(n)) return undefined; // gives NaN', []],
  ['const f = (a: string | undefined) => undefined; g(a ? "b" : undefined, "c");', []],
])("the words that %s shows on purpose", (source, words) => {
  expect(wordsWrittenIn(source)).toEqual(words);
});
