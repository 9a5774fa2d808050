// A check that starts from head's map: what it repeats, what it leaves alone, and that it agrees with a full check.
import { describe, expect, test } from "vitest";
import { appWith, check, home, previewsForFile, template } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { deepTest, sample } from "../../support/depth.ts";
import { cases as grownCases } from "./apps/grown.ts";

const previews = previewsForFile();

type Report = Awaited<ReturnType<typeof check>>;

/** As it comes back from the store. */
const kept = ({ map }) => JSON.parse(JSON.stringify(map));
const placesOf = ({ use }) => use.faults.map(({ route, file }) => `${route} ${file}`);

describe("the grown app", () => {
  const [sound, ...broken] = grownCases;
  const appOf = ({ sql, files }) => ({
    projectId: "test",
    template,
    tree: template.tree.with({ ...databaseFiles(sql), ...files }),
  });
  const base = appOf(sound).tree;
  let head: Report;
  const edited = async (one) => {
    head ??= await check(previews, appOf(sound));
    return check(previews, appOf(one), { base, earlier: kept(head) });
  };

  test("a reworded page is verified by its own moves alone, with the same coverage", async () => {
    const file = "src/components/Board.tsx";
    const report = await edited({
      ...sound,
      files: { ...sound.files, [file]: sound.files[file].replace(">Post<", ">Pin up<") },
    });
    expect(head, head.text).toMatchObject({
      verified: true,
      gaps: [],
      coverage: { dataCalls: { ran: 13, total: 13 } },
    });
    expect(report, report.text).toMatchObject({ verified: true, gaps: [], coverage: head.coverage });
    expect(report.use.thingsTried).toBeLessThan(head.use.thingsTried / 3);
    const names = report.map.graph.moves.map(({ name }) => name);
    expect([names.includes("Pin up"), names.includes("Post"), names.includes("Add recipe")]).toEqual([
      true,
      false,
      true,
    ]);
  });

  test("a new heading is verified without the calls that the page's buttons make", async () => {
    const file = "src/components/Pantry.tsx";
    const reworded = sound.files[file].replace("What is in the house", "What is at home");
    const report = await edited({ ...sound, files: { ...sound.files, [file]: reworded } });
    expect(reworded).not.toBe(sound.files[file]);
    expect(report, report.text).toMatchObject({ verified: true, coverage: head.coverage });
  });

  const SAMPLE = /only an admin can add|a total of|second save|saving stores nothing/;
  test.each(sample(broken, ({ id }) => SAMPLE.test(id)).map((one) => [one.id, one]))(
    "%s, as an edit",
    async (_, one) => {
      const report = await edited(one);
      expect(report.passed).toBe(false);
      expect(report.text.replaceAll("\n", " ")).toMatch(one.says);
    },
  );

  deepTest.each(broken.map((one) => [one.id, one]))(
    "%s is found where a full check finds it",
    async (_, one) => {
      const [partial, full] = [await edited(one), await check(previews, appOf(one))];
      expect(placesOf(partial)).toEqual(expect.arrayContaining(placesOf(full)));
      expect(partial.passed).toBe(full.passed);
    },
  );
});

describe("a small app", () => {
  const PREFS = "src/components/Prefs.tsx";
  const JOURNEY = "journeys/dark.json";
  const files = {
    "src/App.tsx": `import { Link, Route, Routes } from "react-router";
import { Home } from "@/components/Home";
import { Prefs } from "@/components/Prefs";
import { Vault } from "@/components/Vault";
navigator.serviceWorker.register("/sw.js");
export default () => <><nav><Link to="/prefs">Preferences</Link></nav><Routes>
  <Route path="/" element={<Home />} />
  <Route path="/prefs" element={<Prefs />} />
  <Route path="/vault" element={localStorage.getItem("key") ? <Vault /> : <p>Locked</p>} />
</Routes></>;`,
    "src/components/Home.tsx": 'export const Home = () => <h1 className="w-[600px]">Home</h1>;',
    "src/components/Vault.tsx": "export const Vault = () => <h1>Vault</h1>;",
    [PREFS]: `import { useState } from "react";
export function Prefs() {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "light");
  function darken() {
    localStorage.setItem("theme", "dark");
    setTheme("dark");
  }
  return <main><h1>Theme: {theme}</h1><button onClick={darken}>Darken</button></main>;
}`,
    [JOURNEY]: JSON.stringify({
      name: "Dark stays",
      steps: [{ goto: "/prefs" }, { click: "Darken" }, { reload: true }, { see: "Theme: dark" }],
    }),
  };
  const base = appWith(files).tree;
  let head: Report;
  const edited = async (changes, options = {}) => {
    head ??= await check(previews, appWith(files));
    return check(previews, appWith({ ...files, ...changes }), { base, earlier: kept(head), ...options });
  };
  const forgetful = { [PREFS]: files[PREFS].replace('localStorage.setItem("theme", "dark");', "") };

  test("a change to a page that nobody gets to see is unverified, and head's faults are remembered", async () => {
    const report = await edited({ "src/components/Vault.tsx": "export const Vault = () => <h1>Safe</h1>;" });
    expect(head.render.status, "a service worker is no crash").toBe("passed");
    expect(head.use.faults).toMatchObject([{ message: expect.stringContaining("scrolls sideways") }]);
    expect(report, report.text).toMatchObject({
      passed: true,
      verified: false,
      coverage: { pages: { ran: 2, total: 3 } },
    });
    expect(report.gaps).toEqual([{ kind: "not_run", message: expect.stringContaining("The page /vault") }]);
    expect(report.use.oldFaults).toHaveLength(1);
  });

  test("words on a line of their own are unverified in a part that nobody gets to see", async () => {
    const app = (words) =>
      appWith(
        home(`function Secret() {
  return <p>
    <b>Psst</b>
    ${words}
    <i>!</i>
  </p>;
}
export const Home = () => <main><h1>Home</h1>{localStorage.getItem("key") && <Secret />}</main>;`),
      );
    const report = await check(previews, app("Come in"), { base: app("Keep out").tree });
    expect(report.gaps).toEqual([
      { kind: "not_run", message: expect.stringContaining("Home.tsx never ran") },
    ]);
  });

  test("a journey that the change can't reach isn't replayed", async () => {
    const report = await edited({ "src/components/Home.tsx": "export const Home = () => <h1>Start</h1>;" });
    expect(report.journeys.note).toBe(`The change leaves alone: ${JOURNEY}.`);
  });

  test("a setting that is no longer kept is refused, unless the user asked, and its journey can't just be deleted", async () => {
    const refused = await edited({ ...forgetful, [JOURNEY]: null });
    const [{ id, message }] = refused.use.faults;
    expect(message).toContain('Before this change "Darken" kept the setting "theme", and now it doesn\'t.');

    const waivers = [{ fault: id, why: "Each visit starts light" }];
    const asked = await edited({ ...forgetful, [JOURNEY]: null }, { waivers });
    expect(asked).toMatchObject({ passed: true, verified: false });
    expect(asked.gaps).toEqual(
      expect.arrayContaining([
        {
          kind: "asked_for",
          message: expect.stringMatching(/doesn't\. The agent says that you asked for this: Each visit/),
        },
        { kind: "waived", message: expect.stringContaining('The journey "Dark stays" no longer works') },
      ]),
    );
    const approved = await edited({ ...forgetful, [JOURNEY]: null }, { waivers, isApproved: true });
    expect(approved.verified, approved.text).toBe(true);
  });
});

describe("a page with several handlers", () => {
  const BODY = `import { useState } from "react";
export function Home() {
  const [notes, setNotes] = useState<string[]>(JSON.parse(localStorage.getItem("notes") ?? "[]"));
  const [count, setCount] = useState(0);
  function add(data: FormData) {
    const all = [...notes, String(data.get("note"))];
    try {
      localStorage.setItem("notes", JSON.stringify(all));
    } catch {
      alert("No room");
    }
    setNotes(all);
  }
  function raise() {
    if (count > 1000) {
      setCount(0);
      return alert("Too many");
    }
    setCount(count + 1);
  }
  const shown = notes.filter((note) => note.length > 0);
  return <main onDragEnd={() => setCount(5)}>
    <h1>Count: {count}</h1>
    <p>Letters per note: {notes.length && notes.join("").length / notes.length}</p>
    <button onClick={raise}>Raise</button>
    <button onClick={() => setCount(count - 1)}>Lower</button>
    <form action={add}><input name="note" aria-label="Note" required /><button>Add</button></form>
    <ul>{shown.map((note) => <li key={note}>{note}</li>)}</ul>
  </main>;
}`;
  const base = appWith(home(BODY)).tree;
  let head: Report;
  const edited = async (...pairs) => {
    head ??= await check(previews, appWith(home(BODY)));
    const body = pairs.reduce((text, [old, now]) => text.replace(old, now), BODY);
    expect(pairs.every(([old]) => BODY.includes(old))).toBe(true);
    return check(previews, appWith(home(body)), { base, earlier: kept(head) });
  };
  const used = ({ map }) =>
    map.graph.moves
      .filter(({ kind, status }) => kind !== "page" && status === "done")
      .map(({ name }) => name);
  const STEP = ["count + 1", "count + 2"];
  const BRANCH = ["setCount(0)", "setCount(1)"];
  const HANDLER = ["setCount(5)", "setCount(6)"];

  test("a change in one handler repeats its own move alone, after the one that makes its record", async () => {
    const report = await edited(STEP);
    expect(report, report.text).toMatchObject({ verified: true, gaps: [] });
    expect(used(head)).toEqual(expect.arrayContaining(["Add", "Lower", "Raise"]));
    expect(used(report)).toEqual(["Add", "Raise"]);
  });

  test("the next edit finds its move in a map that was carried over, though the lines have shifted", async () => {
    const longer = BODY.replace(
      "    setNotes(all);",
      `${"    console.log(all);\n".repeat(8)}    setNotes(all);`,
    );
    const first = await edited([BODY, longer]);
    const second = await check(previews, appWith(home(longer.replace("count - 1", "count - 2"))), {
      base: appWith(home(longer)).tree,
      earlier: kept(first),
    });
    expect(used(first)).not.toContain("Lower");
    expect([second.verified, used(second)], second.text).toEqual([true, ["Add", "Lower"]]);
  });

  test.each([
    ["a branch that no step takes", [BRANCH], "not_run", "never ran: line 16"],
    ["a handler on a line that ran", [HANDLER], "not_run", "never ran: line 22"],
    ["such a handler, beside a change that ran", [STEP, HANDLER], "not_run", "never ran: line 22"],
    ["such a branch, beside a change that ran", [STEP, BRANCH], "not_run", "never ran: line 16"],
    ["the words in such a branch", [STEP, ["Too many", "Over the top"]], "not_reached", "at line 17"],
    [
      "a failure's message, beside a change that ran",
      [STEP, ["No room", "Full"]],
      "not_reached",
      "at line 10",
    ],
  ])("a change in %s is named", async (_, pairs, kind, words) => {
    const report = await edited(...pairs);
    expect(report.gaps, report.text).toEqual([{ kind, message: expect.stringContaining(words) }]);
    expect(report.verified).toBe(kind === "not_reached");
  });

  test.each([
    ["hides what was saved", ["note.length > 0", "note.length < 0"], /showed what had been saved/],
    ["divides by zero", ["notes.length && ", ""], /shows "Letters per note: NaN"/],
  ])("an edit that %s is refused", async (_, pair, says) => {
    const report = await edited(pair);
    expect(report.use.faults.map(({ message }) => message)).toEqual([expect.stringMatching(says)]);
  });

  test("records that move behind a button are still shown", async () => {
    const report = await edited(["<ul>{shown.map", "<ul>{count !== 0 && shown.map"]);
    expect(report.passed, report.text).toBe(true);
  });
});

test("a page that newly sends its visitors to the sign-in is refused, unless the user asked", async () => {
  const app = (prices) =>
    appWith(
      home(`import { Navigate, Route, Routes } from "react-router";
const SignIn = () => <form onSubmit={(event) => event.preventDefault()}><input type="password" aria-label="Password" /><button>Enter</button></form>;
const Prices = () => ${prices};
export const Home = () => <Routes><Route path="/" element={<h1>Shop</h1>} /><Route path="/in" element={<SignIn />} />
  <Route path="/prices" element={<Prices />} /><Route path="/old" element={<Navigate to="/" />} /></Routes>;`),
    );
  const [open, closed] = [app("<h1>Prices</h1>"), app('<Navigate to="/in" />')];
  const options = { base: open.tree, earlier: kept(await check(previews, open)) };
  const { use } = await check(previews, closed, options);
  expect(use.faults).toMatchObject([
    { message: expect.stringContaining("opened /prices, and now they end") },
  ]);
  const waivers = [{ fault: use.faults[0].id, why: "Prices are for members" }];
  expect((await check(previews, closed, { ...options, waivers })).verified).toBe(true);
});

describe("an app with a date that is a day off and a page that never loads", () => {
  const form = (name, button, suffix) => `import { useState } from "react";
export function Form() {
  const [day, setDay] = useState("");
  return <form onSubmit={(event) => { event.preventDefault(); setDay(String(new FormData(event.currentTarget).get("day"))); }}>
    <input type="date" name="day" aria-label="${name}" required /><button>${button}</button>
    <p>{day && new Date(day + "${suffix}").toLocaleDateString("en-US")}</p></form>;
}`;
  const app = ({ button = "Add", loader = "Loading…", start = "", end = "T00:00" } = {}) =>
    appWith({
      ...home(`import { Link, Route, Routes } from "react-router";
import { Form as End } from "./End";
import { Form as Start } from "./Start";
const Front = () => <main><h1>Trip</h1><Start /><End /><Link to="/news">News</Link></main>;
const News = () => <p>${loader}</p>;
export const Home = () => <Routes><Route path="/" element={<Front />} /><Route path="/news" element={<News />} /></Routes>;`),
      "src/components/Start.tsx": form("Start", button, start),
      "src/components/End.tsx": form("End", "Finish", end),
    });
  const base = app().tree;
  let head: Report;
  const earlier = async () => {
    head ??= await check(previews, app());
    return kept(head);
  };

  test.each([
    ["from head's map", earlier],
    ["with no map", () => undefined],
  ])("takes new words for their button and their loader, %s", async (_, map) => {
    const reworded = app({ button: "Set off", loader: "Loading the news…" });
    const report = await check(previews, reworded, { base, earlier: await map() });
    expect(report.passed, report.text).toBe(true);
    expect(report.use.oldFaults.map(({ route }) => route).sort()).toEqual(["/", "/news"]);
  });

  test("refuses the same fault in another form, also when the first is mended", async () => {
    const moved = app({ start: "T00:00", end: "" });
    const report = await check(previews, moved, { base, earlier: await earlier() });
    expect(placesOf(report)).toEqual(["/ src/components/End.tsx"]);
  });
});
