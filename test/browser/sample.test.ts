// @tags quick
import { expect, test } from "vitest";
import { reopened } from "../../src/browser/explore/reuse.ts";

const LIST = [10, 20];
const DIALOG = [30, 40];
const SUBMIT = [50, 60];

/** A page that draws a list, ten ways to sort it, a dialog, and a form that was sent with each of four choices. */
function shop() {
  const moves = [];
  const add = (name, spans, { trace, ...more } = {}) => {
    const id = moves.length + 1;
    const base = { who: "member", round: "member", from: 1, kind: "control", route: "/", files: ["Bar"] };
    const steps = [{ click: name }];
    const empty = { reads: [], writes: [], results: [], faults: [], owners: [], sight: { records: [] } };
    const whole = { ...empty, order: id, route: "/", steps, code: { Shop: spans }, ...trace };
    moves.push({ ...base, id, name, key: name, status: "done", ...more, trace: whole });
  };
  const page = { kind: "page", from: undefined, trace: { reads: ["items"] } };
  add("empty", [LIST], page);
  for (let way = 0; way < 10; way += 1) {
    add(`sort ${way}`, [LIST], { trace: { faults: ["too wide"] } });
  }
  add("details", [DIALOG]);
  for (const [choice, fills] of ["all", "all", "all", "required"].entries()) {
    const trace = { writes: ["items"], results: ["POST items"] };
    add(`add ${choice}`, [LIST, SUBMIT], { kind: "form", key: "add", variant: { fills, choice }, trace });
  }
  add("full", [LIST], { ...page, round: "member, again 1" });
  add("admin's", [LIST], { ...page, who: "role admin", round: "role admin" });
  return { moves };
}

function after([start], options = {}) {
  const reach = { spans: { Shop: [[start + 1, start + 2]] }, files: ["Shop"], edits: {}, targets: [] };
  return reopened(shop(), reach, {}, options).moves;
}
const again = (moves) => moves.filter(({ status }) => status === "waiting").map(({ name }) => name);

test("a changed list is seen empty, with a full and a sparse record, as each person, and in the dialog that follows it", () => {
  expect(again(after(LIST))).toEqual(["empty", "sort 0", "details", "add 0", "add 3", "full", "admin's"]);
});

test("a changed request is sent with every choice, and its records are looked at", () => {
  expect(again(after(SUBMIT))).toEqual(["add 0", "add 1", "add 2", "add 3", "full"]);
});

test("code that one move ran takes that move alone", () => {
  expect(again(after(DIALOG))).toEqual(["details"]);
});

test("a file that shows less than before has the controls of its components used too", () => {
  const { moves } = shop();
  moves[5].files = ["Button", "Bar", "Shop"];
  const reach = { spans: { Shop: [[11, 12]] }, files: ["Shop"], edits: {}, targets: [] };
  expect(again(reopened({ moves }, reach, {}).moves)).not.toContain("sort 4");
  expect(again(reopened({ moves }, { ...reach, thinned: ["Shop"] }, {}).moves)).toContain("sort 4");
});

test("an old fault stays only with a move that is taken again", () => {
  const faulty = after(LIST).filter(({ trace }) => trace.faults.length > 0);
  expect(faulty.map(({ name, status }) => [name, status])).toEqual([["sort 0", "waiting"]]);
});

test("with no sample, all that ran the file is taken again", () => {
  expect(again(after(DIALOG, { isSampled: false }))).toHaveLength(shop().moves.length);
});

test.each([
  ["only the bell on every page reads", { mail: ["Bell"] }, ["/3"]],
  ["the changed page's own list reads too", { mail: ["Bell", "List"] }, ["send", "/3"]],
])("a record is made again unless nothing near the change shows it: %s it", (_, apart, expected) => {
  const empty = { reads: ["mail"], writes: [], results: [], faults: [], owners: [], sight: { records: [] } };
  const move = (id, name, kind, trace) => ({
    ...{ id, name, kind, key: name, who: "member", round: "member", status: "done", files: [] },
    trace: { ...empty, order: id, route: name, steps: [], code: { Bell: [LIST] }, ...trace },
  });
  const moves = [
    move(1, "/1", "page"),
    move(2, "/2", "page"),
    move(3, "send", "form", { writes: ["mail"], results: ["POST mail"] }),
    move(4, "/3", "page", { code: { Bell: [LIST], List: [LIST], Shop: [LIST] } }),
  ];
  const reach = { spans: { Shop: [[11, 12]] }, files: ["Shop"], edits: {}, targets: [] };
  expect(again(reopened({ moves }, reach, {}).moves)).toEqual(["send", "/3"]);
  expect(again(reopened({ moves }, { ...reach, apart }, {}).moves)).toEqual(expected);
});
