// @tags quick
import { expect, test } from "vitest";
import { confirmAll } from "../../src/browser/explore/confirm.ts";
import { explore } from "../../src/browser/explore/explore.ts";
import { nextMove } from "../../src/browser/explore/frontier.ts";
import { RANKS, waysTo } from "../../src/browser/explore/graph.ts";
import { newMoves, offersIn, recounted } from "../../src/browser/explore/offers.ts";
import { newlyInDoubt } from "../../src/browser/explore/outcome.ts";
import { reopened } from "../../src/browser/explore/reuse.ts";
import { WHOLE_FILE } from "../../src/browser/spans.ts";
import { madeUpApp } from "./made-up-app.ts";

const FACTS = {
  links: {},
  shared: ["posts"],
  seeded: ["posts"],
  unwritten: [],
  tallied: [],
  roles: ["admin"],
  hasTables: true,
};
const freshState = () => ({ kinds: [], costs: [], posts: [], isSeeded: false });
const adding = (table, row) => (state, local) => {
  const value = row(local);
  return value && state[table].push(value) && { writes: table };
};

/** A cost needs a kind, which is made on a later page. */
function ledger(changes = {}) {
  const pages = {
    "/": ({ kinds, costs }) => ({
      ...{ file: "Costs", reads: ["kinds", "costs"] },
      form: { name: "Add cost", choices: kinds, submit: adding("costs", ({ kind }) => kind) },
      buttons: costs.length > 0 ? { Remove: (state) => state.costs.pop() && { deletes: "costs" } } : {},
    }),
    "/kinds": () => ({
      file: "Kinds",
      reads: ["kinds"],
      form: { name: "Add kind", submit: adding("kinds", () => "food") },
    }),
    "/board": (_, { name }) => ({
      file: "Board",
      reads: ["posts"],
      form: { name: "Post", submit: adding("posts", () => name) },
    }),
    "/admin": (_, { role }) => ({ file: role ? "Admin" : "App", buttons: role ? { Audit: () => {} } : {} }),
    ...changes,
  };
  const signIn = {
    file: "SignIn",
    form: { name: "Join", isAccount: true, submit: () => ({ signsUp: true }) },
  };
  const guarded = Object.entries(pages).map(([path, page]) => [
    path,
    (state, person, local) => (person.name === "visitor" ? signIn : page(state, person, local)),
  ]);
  return madeUpApp(Object.fromEntries(guarded), freshState);
}

function explored(player, more = {}) {
  const request = {
    visits: [player.visit("/")],
    revisit: [],
    broken: [],
    hasAccounts: true,
    knownFaults: [],
  };
  return explore(player, { ...request, touched: { text: "", files: [] }, facts: FACTS, ...more });
}

const reachOf = (...files) => ({
  ...{ files, holders: [], edits: {}, targets: [], isWhole: false, hasStyles: false },
  spans: Object.fromEntries(files.map((file) => [file, [WHOLE_FILE]])),
});
const changed = (graph, ...files) => reopened(graph, reachOf(...files), {});

test("a form that lacks a choice is sent once there is one, deleting comes last, and a role does only what is new", async () => {
  const player = ledger();
  const { account, graph, suspects, gaps } = await explored(player);
  expect({ account, suspects, gaps }).toEqual({ account: "own form", suspects: [], gaps: [] });
  expect(graph.moves.some(({ trace }) => trace?.results.includes("POST costs"))).toBe(true);
  expect(player.log.filter((entry) => entry.startsWith("ann")).at(-1)).toBe("ann: Remove");
  expect(player.log.filter((entry) => entry.startsWith("admin"))).toEqual(["admin: Audit"]);
});

test.each([
  [
    "only a role meets",
    "/admin",
    (_, { role }) => role,
    [{ as: "admin", role: "admin" }, { goto: "/admin" }],
  ],
  [
    "only another's post brings",
    "/board",
    ({ posts }, { name, role }) => !role && posts.some((author) => author !== name),
    [{ goto: "/" }, "Join", { goto: "/board" }, "Post", { as: "ben" }, { goto: "/board" }],
  ],
  [
    "only a full database brings",
    "/board",
    ({ isSeeded }) => isSeeded,
    [{ goto: "/" }, "Join", { seed: true }, { goto: "/board" }],
  ],
])("a crash that %s comes with the shortest steps from a fresh state", async (_, path, crashes, expected) => {
  const form = { name: "Post", submit: adding("posts", () => "ann") };
  const player = ledger({
    [path]: (state, person) => ({ reads: ["posts"], form, throws: crashes(state, person) && "boom" }),
  });
  const { confirmed } = await confirmAll(player, (await explored(player)).suspects);
  const outline = confirmed.map(({ steps }) =>
    steps.filter((step) => !step.fill).map((step) => step.click ?? step),
  );
  expect(outline).toEqual([expected]);
});

test.each([
  ["TypeError: tags.map is not a function", { faults: 0, gaps: ["not_run"] }],
  ["ReferenceError: tags is not defined", { faults: 1, gaps: [] }],
])("an edit that throws %s among made-up rows gives %j", async (error, expected) => {
  const board = (throws) =>
    Object.assign(
      ledger({
        "/board": ({ isSeeded }) => ({ file: "Board", reads: ["posts"], throws: isSeeded && throws }),
      }),
      { seeding: { guessed: ["posts"], madeUp: [] } },
    );
  const { graph } = await explored(board());
  const player = board(error);
  const { suspects, gaps } = await explored(player, { earlier: changed(graph, "Board") });
  const { confirmed } = await confirmAll(player, suspects);
  expect({ faults: confirmed.length, gaps: gaps.map(({ kind }) => kind) }).toEqual(expected);
});

test.each([
  ["a regression among made-up rows", { kind: "regression", doubtsSeed: true }, 1],
  ["a wide page among made-up rows", { kind: "overflow", doubtsSeed: true, undecided: ["it"] }, 0],
  ["a fault whose steps don't fit again", { undecided: ["it"] }, 1],
  ["a fault that didn't come again", {}, 0],
  ["one that head has", { undecided: ["it"], old: ["it"] }, 0],
  ["one far from the change", { undecided: ["it"], isTouched: false }, 0],
])("%s leaves an edit in doubt: %j gives %i", (_, given, count) => {
  const { kind = "request", doubtsSeed, undecided = [], old = [], isTouched = true } = given;
  const graph = (faults) => ({ moves: [{ isTouched, trace: { writes: [], faults } }] });
  const unconfirmed = [{ finding: { kind, signature: "it", route: "/" }, doubtsSeed }];
  expect(newlyInDoubt({ unconfirmed, undecided }, graph(["it"]), graph(old))).toHaveLength(count);
});

test("a crash among rows that the app may never store is tried again without them", async () => {
  const player = ledger({ "/board": ({ isSeeded }) => ({ reads: ["posts"], throws: isSeeded && "boom" }) });
  player.seeding = { guessed: ["posts"], madeUp: [] };
  const { suspects } = await explored(player);
  expect(suspects).toMatchObject([{ doubtsSeed: true }]);
  expect((await confirmAll(player, suspects)).confirmed).toEqual([]);
});

test("a fault that head has needs no proof", async () => {
  const player = ledger({ "/kinds": () => ({ throws: "boom" }) });
  expect((await explored(player, { knownFaults: ["crash boom on /kinds"] })).suspects).toEqual([]);
});

test("what the same move met at head needs none either, though it was never proved there", async () => {
  const app = () => ledger({ "/kinds": () => ({ file: "Kinds", throws: "boom" }) });
  const earlier = changed((await explored(app())).graph, "Kinds");
  expect((await explored(app(), { earlier, isAfterHead: true })).suspects).toEqual([]);
  expect((await explored(app(), { earlier })).suspects).toHaveLength(1);
});

test("steps that break off on an earlier page go on with the next, and are given without the broken ones", async () => {
  const player = ledger({ "/admin": ({ kinds }) => ({ throws: kinds.length > 0 && "boom" }) });
  const [start, end] = [
    [{ as: "ann" }, { goto: "/board" }],
    [{ goto: "/kinds" }, { click: "Add kind" }, { goto: "/admin" }],
  ];
  const attempt = (...steps) => [{ finding: { kind: "crash", signature: "crash boom" }, attempts: [steps] }];
  const broken = [{ click: "1 minute ago" }, { click: "Post" }];
  const { confirmed } = await confirmAll(player, attempt(...start, ...broken, ...end));
  expect(confirmed.map(({ steps }) => steps)).toEqual([[...start, ...end]]);
  expect(await confirmAll(player, attempt(...start, ...broken, { goto: "/admin" }))).toMatchObject({
    confirmed: [],
    isUnsure: true,
  });
});

test("a role whose form signs someone else up goes on with its role", async () => {
  const form = { name: "Add user", submit: () => ({ signsUp: true }) };
  const player = ledger({
    "/": (_, { role }) => ({ buttons: role ? { Audit: () => {} } : {} }),
    "/admin": (_, { role }) => (role ? { form } : {}),
  });
  await explored(player);
  expect(player.log.filter((entry) => entry.startsWith("admin"))).toEqual([
    "admin: Add user",
    "admin: Audit",
  ]);
});

test("a fault is proved where a welcome covers whichever page a person opens first", async () => {
  const greeted = (page) => (state, person, local) =>
    person.role && person.loads === 1 ? { isCovered: true } : page(state, person, local);
  const audit = (_, local) => void Object.assign(local, { isOpen: true });
  const player = ledger({
    "/": greeted(() => ({})),
    "/admin": greeted((_, { role }, { isOpen }) => ({
      buttons: role ? { Audit: audit } : {},
      throws: isOpen && "boom",
    })),
  });
  const { confirmed } = await confirmAll(player, (await explored(player)).suspects);
  expect(confirmed.map(({ steps }) => steps.slice(1))).toEqual([
    [{ goto: "/" }, { press: "Escape" }, { goto: "/admin" }, { click: "Audit" }],
  ]);
});

test("a link is no save where every page logs its visit, and a button that also saves is one", async () => {
  const page = (buttons) => () => ({ logs: "visits", buttons });
  const player = ledger({
    "/": page({ Next: () => ({ goes: "/kinds" }), Start: () => ({ writes: "posts", goes: "/board" }) }),
    "/kinds": page(),
    "/board": page(),
  });
  const { graph } = await explored(player);
  const writesOf = (name) => graph.moves.find((move) => move.name === name).trace.writes;
  expect([writesOf("Next"), writesOf("Start")]).toEqual([[], ["posts"]]);
});

test("a save that is made only for its record leads to nothing new", async () => {
  const app = (buttons) =>
    ledger({
      "/kinds": ({ kinds }) => ({
        ...{ file: "Kinds", buttons: kinds.length > 0 ? buttons : {} },
        form: { name: "Add kind", submit: adding("kinds", () => "food") },
      }),
    });
  const { graph } = await explored(app({}));
  const player = app({ "Added at noon": () => {} });
  await explored(player, { earlier: changed(graph, "Costs") });
  expect(player.log).toContain("ann: Add kind");
  expect(player.log).not.toContain("ann: Added at noon");
});

test("an edit elsewhere gives no further try to a form that has always lacked a choice", async () => {
  const app = () =>
    ledger({ "/rare": () => ({ file: "Rare", form: { name: "Pick", choices: [], submit: () => {} } }) });
  const { graph } = await explored(app());
  const moves = graph.moves.filter(({ name, attempt }) => name !== "Pick" || !attempt);
  const after = await explored(app(), { earlier: changed({ moves }, "Admin") });
  expect(after.graph.moves.map(({ id }) => id)).toEqual(moves.map(({ id }) => id));
});

test.each([
  ["Inbox 3", ["Inbox", "Sent"], "Inbox"],
  ["Ann, 1 minute ago", ["Ann, 2 minute ago"], "Ann, 2 minute ago"],
  ["Page 2", ["Page 1", "Page 3"], "Page 2"],
  ["sample4a", ["sample5a"], "sample4a"],
  ["23", ["7"], "23"],
  ["Order #3d26de5d", ["Order #ab9c0e11", "Orders"], "Order #ab9c0e11"],
  ["Ticket K3J9X2", ["Ticket 7QP4ZZ"], "Ticket 7QP4ZZ"],
  ["Open Level10", ["Open Module10"], "Open Level10"],
  ["Last 30days", ["Last 12months"], "Last 30days"],
])("a known click on %j among %j is on %j", (click, names, expected) => {
  const screen = { controls: names.map((name) => ({ name })) };
  expect(recounted({ click }, { screen })).toEqual({ click: expected });
});

test("the way to a page whose address holds a row's id is by the clicks that led there", () => {
  const move = (id, kind, trace) => ({ id, from: id - 1, kind, route: "/", trace });
  const chat = (address) => ({ steps: [{ click: "Write" }], isLasting: true, route: "/chat", address });
  const wayBy = (address) => {
    const moves = [
      move(1, "page", { steps: [{ goto: "/" }] }),
      move(2, "control", chat(address)),
      move(3, "form"),
    ];
    return waysTo({ moves }, moves[2])[0];
  };
  expect(wayBy("/chat?tab=new")).toEqual([{ goto: "/chat?tab=new" }]);
  expect(wayBy("/chat?with=10000000-0000-4000-8000-000000000000")).toEqual([
    { goto: "/" },
    { click: "Write" },
  ]);
});

test("an edit repeats the moves that ran its file, and those that make their records", async () => {
  const { graph } = await explored(ledger());
  const player = ledger();
  await explored(player, { earlier: changed(graph, "Board") });
  expect(new Set(player.log)).toEqual(new Set(["visitor: Join", "ann: Post"]));

  const costs = ledger();
  const after = await explored(costs, { earlier: changed(graph, "Costs") });
  expect(costs.log).toEqual(expect.arrayContaining(["ann: Add kind", "ann: Add cost", "ann: Remove"]));
  expect(costs.log).not.toContain("ann: Post");
  expect(after.graph.moves.map(({ key }) => key)).toEqual(graph.moves.map(({ key }) => key));
});

test("a record that took an earlier try in the page is made the same way again", async () => {
  const twice = (state, local) => {
    local.tried = new Set([...(local.tried ?? []), local.kind]);
    return local.tried.size === 2 ? adding("posts", () => "post")(state, local) : { refuses: true };
  };
  const seen = [];
  const app = () =>
    ledger({
      "/board": () => ({ file: "Board", form: { name: "Post", choices: ["a", "b"], submit: twice } }),
      "/feed": ({ posts }) => {
        seen.push(posts.length);
        return { file: posts.length > 0 ? "Feed" : "App", reads: ["posts"] };
      },
    });
  const { graph } = await explored(app());
  seen.length = 0;
  await explored(app(), { earlier: changed(graph, "Feed") });
  expect(seen).toContain(1);
});

test("a change of looks opens its page once, and uses only the control that has another name", async () => {
  const tools = (name) => ({
    "/kinds": () => ({ file: "Kinds", buttons: { Sort: () => {}, [name]: () => {} } }),
  });
  const { graph } = await explored(ledger(tools("Print")));
  const reach = { ...reachOf("Kinds"), lostWords: ["Print"] };
  const player = ledger(tools("Export"));
  const after = await explored(player, { earlier: reopened(graph, reach, {}) });
  expect(player.log).toEqual(["visitor: Join", "ann: Export"]);
  const names = after.graph.moves.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["Sort", "Export"]));
  expect(names).not.toContain("Print");
});

test("once a catalogue's page was opened for enough records, each further list gets one link", () => {
  const links = (shape) =>
    [..."abcdefghij"].map((name) => ({ name, role: "link", href: `/books/${name}`, shape, places: [] }));
  const seen = { route: "/", screen: { heading: "", forms: [], controls: ["ul", "table"].flatMap(links) } };
  const context = { graph: { moves: [] }, routes: new Set(["/books/:id"]), touched: { text: "", files: [] } };
  const drafts = newMoves({ seen }, { id: 1, who: "visitor" }, "arrival", context);
  expect(drafts.map(({ shape }) => shape.split(" ")[1])).toEqual([...Array(8).fill("ul"), "table"]);
});

test("a form that has gained a row of the same fields is the same form", () => {
  const keyWith = (...names) => {
    const forms = [{ submits: [{ name: "Save" }], fields: names.map((name) => ({ name })) }];
    return offersIn({ route: "/", screen: { forms, controls: [] } }, [])[0].key;
  };
  expect(keyWith("Title", "Price 1", "Price 2")).toBe(keyWith("Title", "Price 1"));
  expect(keyWith("Title", "Price 1", "Note")).not.toBe(keyWith("Title", "Price 1"));
});

test("a button that stops leading to a page is a regression, also if that page's moves are left alone", async () => {
  const withOpen = (Open) =>
    ledger({
      "/board": () => ({ file: "Board", buttons: { Open } }),
      "/posts/:id": () => ({ file: "Post", buttons: { Like: () => {} } }),
    });
  const facts = { ...FACTS, roles: [], shared: [] };
  const { graph } = await explored(
    withOpen(() => ({ goes: "/posts/:id" })),
    { facts },
  );
  // In React, a control's files are those of the components that hold it.
  graph.moves.find(({ name }) => name === "Like").trace.files = ["Post"];
  const { suspects } = await explored(
    withOpen(() => {}),
    { facts, earlier: changed(graph, "Board") },
  );
  expect(suspects).toMatchObject([{ finding: { kind: "regression", route: "/board" } }]);
});

test("a form that stops writing is a regression, unless another control has taken the job over", async () => {
  const { graph } = await explored(ledger());
  const board = (buttons) => ({
    "/board": () => ({ file: "Board", reads: ["posts"], buttons, form: { name: "Post", submit: () => {} } }),
  });
  const kindsOf = async (buttons) => {
    const { suspects } = await explored(ledger(board(buttons)), { earlier: changed(graph, "Board") });
    return suspects.map(({ finding }) => finding.kind);
  };
  expect(await kindsOf({})).toEqual(["regression"]);
  expect(await kindsOf({ Publish: adding("posts", () => "ann") })).toEqual([]);
});

test("what the member has no moves left for, a role tries", async () => {
  const names = Array.from({ length: 230 }, (_, index) => `Tool ${"x".repeat(index + 1)}`);
  const buttons = Object.fromEntries(names.map((name) => [name, () => {}]));
  const player = ledger({ "/kinds": () => ({ buttons }) });
  await explored(player, { facts: { ...FACTS, seeded: [] } });
  const usedBy = (who) => names.filter((name) => player.log.includes(`${who}: ${name}`));
  expect(usedBy("ann").length).toBeLessThan(names.length);
  expect([...usedBy("ann"), ...usedBy("admin")].sort()).toEqual(names);
});

test("all that a budget leaves untried is named", async () => {
  const names = Array.from({ length: 28 }, (_, index) => `Tool ${"x".repeat(index + 1)}`);
  const buttons = Object.fromEntries(names.map((name) => [name, () => {}]));
  const { gaps } = await explored(ledger({ "/kinds": () => ({ buttons }) }), { maxUntouched: 0 });
  const [line] = gaps.filter(({ message }) => message.startsWith("Not tried on /kinds"));
  expect(line.message.match(/Tool x+/g)).toEqual(names);
});

test("the frontier takes what the change touched, then what is at hand, and what was held back last", () => {
  const move = (key, more) => ({ key, kind: "control", status: "waiting", route: "/far", rank: 3, ...more });
  const moves = [
    move("delete", { last: "delete", isTouched: true }),
    move("switch off", { last: "delete", attempt: "again" }),
    move("far"),
    move("near"),
    move("touched", { isTouched: true }),
  ];
  const graph = { moves: moves.map((one, id) => ({ ...one, id })) };
  const order = moves.map(() => {
    const next = nextMove(graph, { here: { route: "/", keys: new Set(["near"]) } }, () => true);
    next.status = "done";
    return next.key;
  });
  expect(order).toEqual(["touched", "near", "far", "switch off", "delete"]);
});

test.each([
  [100, ["near, another way", "far"]],
  [2, ["far", "near, another way"]],
])("with a budget of %i moves, the frontier takes %j", (budget, wanted) => {
  const moves = [
    { id: 0, key: "near", name: "near, another way", route: "/", rank: RANKS.variant },
    { id: 1, key: "far", name: "far", route: "/far", rank: RANKS.control },
  ].map((move) => ({ ...move, who: "member", kind: "form", status: "waiting" }));
  const order = moves.map(() => {
    const next = nextMove({ moves }, { here: { route: "/", keys: new Set(["near"]) }, budget }, () => true);
    next.status = "done";
    return next.name;
  });
  expect(order).toEqual(wanted);
});

test.each([
  [["items"], undefined],
  [[], 2],
])("a role repeats a choice only if it gets further than the member, who wrote %j", (writes, wanted) => {
  const form = (id, who, choice, trace) => ({
    ...{ id, who, trace, key: "form", kind: "form", status: trace ? "done" : "waiting" },
    ...{ rank: choice ? RANKS.variant : RANKS.form, variant: { fills: "all", choice } },
  });
  const moves = [
    form(0, "member", 1, { writes }),
    form(1, "role", 0, { writes: ["items"] }),
    form(2, "role", 1),
  ];
  expect(nextMove({ moves }, {}, () => true)?.id).toBe(wanted);
});

test("the way to a move leaves out what was saved already, and falls back on all of it", () => {
  const [open, save] = [{ goto: "/" }, { click: "Save" }];
  const moves = [
    { id: 1, kind: "page", route: "/", trace: { steps: [open], route: "/" } },
    { id: 2, from: 1, kind: "form", route: "/", trace: { steps: [save], route: "/", isLasting: true } },
    { id: 3, from: 2, kind: "control", route: "/" },
  ];
  expect(waysTo({ moves }, moves[2])).toEqual([[open], [open, save]]);
});
