// @tags quick
// What a check of an edit spends on comparing and proving, and what it makes of a suspect that it couldn't prove.
import { expect, test, vi } from "vitest";
import { attemptsFor } from "../../src/browser/explore/attempts.ts";
import { compare } from "../../src/browser/explore/comparing.ts";
import { confirmAll } from "../../src/browser/explore/confirm.ts";
import { newlyInDoubt } from "../../src/browser/explore/outcome.ts";
import { madeUpApp } from "./made-up-app.ts";

const OPEN = { goto: "/" };
const FACTS = { links: {}, unwritten: [], tallied: [], ownWords: [], textKeys: [], missingPictures: [] };
const emptyApp = () => madeUpApp({ "/": () => ({}) }, () => ({}));

function lostFigure(subject, steps = []) {
  const trial = { agreement: "figure still counts", subject, own: 1, needs: "rows", facts: {} };
  const finding = {
    kind: "regression",
    signature: `${trial.agreement} ${subject}`,
    route: "/",
    message: "Zero",
  };
  return { finding, trial, attempts: [steps] };
}

test("steps that broke off for one figure aren't taken again for the next", async () => {
  const player = emptyApp();
  const restart = vi.spyOn(player, "restart");
  const suspects = ["Paid", "Open"].map((name) => lostFigure(name, [OPEN, { click: "Gone" }]));
  expect((await confirmAll(player, suspects)).undecided).toHaveLength(2);
  expect(restart).toHaveBeenCalledOnce();
});

test("a loss is also tried by the way that saves again, since the short one may end in a row's editor", () => {
  const [edit, save, last] = ["Edit", "Save", "Ann"].map((click) => ({ click }));
  const saves = [{ entry: [], steps: [OPEN, { click: "Add" }], writes: ["people"] }];
  const ways = [
    [OPEN, edit],
    [OPEN, edit, save],
  ];
  const circumstance = { entry: [], ways, last: [last], targets: ["people"], readBefore: [], saves };
  expect(attemptsFor({ ...circumstance, needs: "records" }, {})[1]).toEqual([
    ...saves[0].steps,
    ...ways[1],
    last,
  ]);
});

test.each([
  ["done", 1],
  ["carried", 0],
])("an unproved figure, with a payment that is %s, leaves %i doubts", (status, count) => {
  const suspect = lostFigure("Paid");
  const { signature } = suspect.finding;
  const moves = [
    { status, kind: "control", trace: { writes: ["sales"], faults: [] } },
    { status: "done", kind: "page", isTouched: true, trace: { writes: [], faults: [signature] } },
  ];
  expect(newlyInDoubt({ unconfirmed: [suspect], undecided: [signature] }, { moves })).toHaveLength(count);
});

test.each([
  ["reaches is cut short again", undefined, 2, []],
  [
    "leaves alone keeps head's fault",
    ["figures count all rows sales /", "blank /"],
    0,
    ["figures count all rows sales /"],
  ],
])("a page that the change %s", async (_, standing, probes, faults) => {
  const player = emptyApp();
  const after = await player.observe();
  after.traffic.readWhole = ["sales"];
  const walk = { works: new Set(["POST sales"]), errand: { faults: [] }, aside: vi.fn() };
  const scene = { way: [], steps: [OPEN], after };
  await compare(scene, { round: "member", standing }, { player, walk, facts: FACTS, isFirst: () => true });
  expect(walk.aside).toHaveBeenCalledTimes(probes);
  expect(walk.errand.faults).toEqual(faults);
});

test("the buttons behind which a lost list may be can't sign out or delete", async () => {
  const player = madeUpApp({ "/": () => ({ buttons: { Leave: () => {} } }) }, () => ({}));
  const after = await player.observe();
  const taken = [];
  const aside = async ([step]) => void taken.push([step, player.holdsBack]);
  const walk = { works: new Set(), aside, suspect: vi.fn() };
  const sight = { route: "/", records: ["sample1"], brokenValues: [], filled: [] };
  const scene = { way: [], steps: [OPEN], after };
  await compare(scene, { round: "role admin", sight }, { player, walk, facts: FACTS, isFirst: () => true });
  expect(taken).toEqual([
    [{ click: "Leave" }, true],
    [OPEN, false],
  ]);
});
