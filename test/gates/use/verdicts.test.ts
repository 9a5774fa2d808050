import { spawn } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadTemplates } from "../../../src/projects/templates.ts";
import { appWith, check, expectSound, home, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { sample } from "../../support/depth.ts";
import { repoRoot } from "../../support/folders.ts";
import { cases } from "./cases.ts";

const previews = previewsForFile();
const templates = await loadTemplates(join(repoRoot, "templates"));

function appOf({ template: name = "vite-react", sql, files }) {
  const template = templates.get(name);
  return { projectId: "test", template, tree: template.tree.with({ ...databaseFiles(sql), ...files }) };
}

// The benchmark judges all of them. Left out here are a slow app and the second fault of a kind.
const ONLY_IN_BENCH =
  /known miss|^office|^(next|sveltekit)$|no bucket|missing column|unknown relation|last step|isn't made|without its author|menu item|phone$(?<!a-phone)/;

// The edits of the grown app stand for its other faults. One case for each kind of evidence, one with files, one with groups and one with a server.
const SAMPLE = [
  "grown: a date is a day off",
  "pantry: sound-duplicate-refused",
  "pantry: sign-up-trigger-fails",
  "pantry: insert-omits-owner",
  "pantry: save-changes-nothing",
  "pantry: dialog-throws",
  "pantry: loading-forever-after-reload",
  "pantry: request-loop",
  "salon: upload outside the user's folder",
  "club",
  "sveltekit: no owner",
];
const judged = cases.filter(({ id }) => !ONLY_IN_BENCH.test(id));

test.each(sample(judged, ({ id }) => SAMPLE.includes(id)).map((one) => [one.id, one]))(
  "%s",
  async (_, one) => {
    const report = await check(previews, appOf(one));
    expect(report.verified, report.text).toBe(one.verdict === "accept");
    if (one.says) {
      expect(report.text.replaceAll("\n", " ")).toMatch(one.says);
      expect(report.use.faults[0].image.length).toBeGreaterThan(1000);
    }
  },
);

test("a control that does nothing and a field with no name are warnings", async () => {
  const { use } = await expectSound(
    previews,
    appWith(
      home(
        "export const Home = () => <main><h1>Hi</h1><button>Share</button><select><option>A</option></select></main>;",
      ),
    ),
  );
  expect(use.warnings.map(({ message }) => message)).toEqual(
    expect.arrayContaining(['Clicking "Share" does nothing.', expect.stringContaining("accessible name")]),
  );
});

test("a row of choices that saves its form is a fault", async () => {
  const sql = `create table public.votes (id bigint generated always as identity primary key, mood text);
alter table public.votes enable row level security;
create policy anyone on public.votes for insert to anon with check (true);`;
  const files = home(`import { useState } from "react";
import { supabase } from "@/lib/supabase";
export function Home() {
  const [mood, setMood] = useState("");
  return <form onSubmit={async (event) => { event.preventDefault(); await supabase.from("votes").insert({ mood }); }}>
    <label>Why <input /></label>
    {["Low", "Fine", "High"].map((one) => <button key={one} onClick={() => setMood(one)}>{one}</button>)}
    <button type="submit">Send</button>
  </form>;
}`);
  const { use } = await check(previews, appWith({ ...files, ...databaseFiles(sql) }));
  expect(use.faults).toMatchObject([{ line: 7, message: expect.stringContaining('"High" saves the form') }]);
});

const signUpForm = `<form action={(form) => void supabase.auth.signUp({ email: String(form.get("email")), password: String(form.get("password")) })}>
  <h1>New here</h1><label>Email <input name="email" type="email" required /></label>
  <label>Password <input name="password" type="password" required /></label><button>Register</button></form>`;

test("buttons that leave for a social sign-in or a raw reply of the backend don't stall the check", async () => {
  const files = home(`import { supabase } from "@/lib/supabase";
export const Home = () => <main>${signUpForm}
  <button onClick={() => supabase.auth.signInWithOAuth({ provider: "google" })}>Google</button>
  <button onClick={() => location.assign("/_supabase/auth/v1/settings")}>Details</button></main>;`);
  const { use, verified } = await check(previews, appWith(files));
  expect(verified).toBe(true);
  expect(use.note).toContain("own form");
  expect(use.gaps).toEqual([]);
});

test("an app that lets in only the addresses on its list is used by someone who was put on it", async () => {
  const sql = `create table public.invited (email text primary key, is_active boolean default true);
alter table public.invited enable row level security;
create function public.admit() returns trigger language plpgsql security definer as $$ begin
  if not exists (select from public.invited where email = new.email and is_active) then raise exception 'Not invited'; end if;
  return new; end $$;
create trigger admit before insert on auth.users for each row execute function public.admit();`;
  const files = home(`import { supabase } from "@/lib/supabase";
const { data } = await supabase.auth.getSession();
export const Home = () => data.session ? <h1>Welcome</h1> : ${signUpForm};`);
  const app = appWith({ ...files, ...databaseFiles(sql) });
  const { failure } = await previews.look(app, { steps: [{ as: "ann" }, { goto: "/" }, { see: "Welcome" }] });
  expect(failure).toBeUndefined();
});

test("the pages behind an approval are used, by an approved member and by staff", async () => {
  const sql = `create type public.standing as enum ('pending', 'active');
create table public.profiles (id uuid primary key references auth.users, role text, status public.standing default 'pending');
alter table public.profiles enable row level security;
create policy own on public.profiles for select using (id = auth.uid());
create function public.welcome() returns trigger language plpgsql security definer as $$ begin
  insert into public.profiles (id) values (new.id); return new; end $$;
create trigger welcome after insert on auth.users for each row execute function public.welcome();`;
  const files = home(`import { supabase } from "@/lib/supabase";
const { data: profile } = await supabase.from("profiles").select().maybeSingle();
export const isPaid = (order: { status: string }) => order.status === "approved";
const open = (what: string) => () => { throw new Error(\`No \${what}\`); };
export const Home = () => !profile ? ${signUpForm} : profile.status !== "active" ? <h1>Please wait</h1>
  : profile.role === "coach" ? <button onClick={open("roster")}>Roster</button> : <button onClick={open("plan")}>Plan</button>;`);
  const { use } = await check(previews, appWith({ ...files, ...databaseFiles(sql) }));
  expect(use.faults.map(({ message }) => /No \w+/.exec(message)?.[0]).sort()).toEqual([
    "No plan",
    "No roster",
  ]);
});

test("the sign-up form gets its turn after a change to a public page with many controls", async () => {
  // Each at its own depth, since the rows of a list count as one.
  const topics = Array.from(
    { length: 45 },
    (_, depth) =>
      `${"<div>".repeat(depth)}<button>Topic ${"x".repeat(depth)}</button>${"</div>".repeat(depth)}`,
  );
  const files = home(`import { Link, Route, Routes } from "react-router";
import { Join } from "./Join";
const Front = () => <main><h1>Topics</h1><Link to="/in">Come in</Link>
  ${topics.join("")}</main>;
export const Home = () => <Routes><Route path="/" element={<Front />} /><Route path="/in" element={<Join />} /></Routes>;`);
  const joining = {
    "src/components/Join.tsx": `import { supabase } from "@/lib/supabase";\nexport const Join = () => ${signUpForm};`,
  };
  const { use } = await check(previews, appWith({ ...files, ...joining }), { base: appWith(joining).tree });
  expect(use.note).toContain("own form");
});

test("a toast that is fixed to the window isn't blamed for a wide page", async () => {
  const wide = home(`export const Home = () => <main><ol className="fixed left-4 w-full"><li>Saved</li></ol>
  <h1 className="w-[500px]">Hi</h1></main>;`);
  expect((await check(previews, appWith(wide))).text).toContain(
    '<h1 class="w-[500px]"> makes it 500 px wide',
  );
});

test("neither this machine's wide font nor a chart that was sized in a wide window makes a page too wide", async () => {
  const page = home(`import { useEffect, useRef, useState } from "react";
export function Home() {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useEffect(() => new ResizeObserver(([size]) => setWidth(size!.contentRect.width)).observe(box.current!), []);
  return <main>
    <h1 className="whitespace-nowrap" style={{ font: "16px Brand, monospace" }}>{"0".repeat(40)}</h1>
    <div className="grid"><div ref={box}><svg width={width} height={80} /></div></div>
    <button>Share</button>
  </main>;
}`);
  await expectSound(previews, appWith(page));
});

test("a page that was too wide doesn't refuse an edit of what makes it so, and excuses no other page", async () => {
  const app = (front, other) =>
    appWith(
      home(`import { Link, Route, Routes } from "react-router";
const Front = () => <main><h1 className="${front}">Hi</h1><Link to="/more">More</Link></main>;
const More = () => <p className="${other}">More</p>;
export const Home = () => <Routes><Route path="/" element={<Front />} /><Route path="/more" element={<More />} /></Routes>;`),
    );
  const base = app("w-[500px]", "w-full").tree;
  const { use } = await check(previews, app("w-[500px] font-bold", "w-[600px]"), { base });
  expect(use.faults).toMatchObject([{ route: "/more", message: expect.stringContaining("600 px wide") }]);
  expect(use.oldFaults).toMatchObject([{ route: "/" }]);
});

test("a quiz is played to its last page", async () => {
  const quiz = home(`import { useState } from "react";
const ANSWERS = "ash birch cedar elm fir hazel larch maple oak pine rowan spruce willow yew".split(" ");
export function Home() {
  const [at, setAt] = useState(0);
  if (at === 12) throw new Error("no results");
  return <main><h1>Which tree?</h1>{ANSWERS.slice(at, at + 2).map((name) => <button key={name + at} onClick={() => setAt(at + 1)}>{name + " " + ANSWERS[at]}</button>)}</main>;
}`);
  expect((await check(previews, appWith(quiz))).text).toContain("no results");
});

test("a busy machine and a slow backend change no verdict", async () => {
  for (let count = 0; count < 6; count += 1) {
    const spinner = spawn("nice", ["sh", "-c", "while :; do :; done"]);
    onTestFinished(() => void spinner.kill("SIGKILL"));
  }
  const fetch = () => new Promise((resolve) => setTimeout(resolve, 3500, new Response("null")));
  const showing = (markup) =>
    appWith(
      home(`import { useEffect, useState } from "react";
export function Home() {
  const [row, setRow] = useState<any>();
  useEffect(() => void fetch("/_supabase/rest/v1/notes").then((reply) => reply.json()).then(setRow), []);
  return row === undefined ? <p>Loading…</p> : ${markup};
}`),
      { kind: "proxied", anonKey: "key", fetch },
    );
  await expectSound(previews, showing("<p>No notes</p>"));
  expect((await check(previews, showing("<p>{row.title}</p>"))).text).toContain("reading 'title'");
});

test("the kit's select survives a browser that translates the page", async () => {
  const page =
    home(`import { Select, SelectContent, SelectItem, SelectTrigger, SelectValue } from "@/components/ui/select";
// As Chrome's translator does, this puts an element in the place of each text.
new MutationObserver(() => {
  for (const node of [...document.querySelectorAll("[role=combobox] span")].flatMap((span) => [...span.childNodes])) {
    if (node instanceof Text) node.replaceWith(Object.assign(document.createElement("font"), { textContent: node.data }));
  }
}).observe(document, { childList: true, subtree: true });
export const Home = () => <Select><SelectTrigger aria-label="Size"><SelectValue placeholder="Choose" /></SelectTrigger>
  <SelectContent><SelectItem value="s">Small</SelectItem><SelectItem value="l">Large</SelectItem></SelectContent></Select>;`);
  const steps = ["Small", "Large"].flatMap((size) => [{ fill: "Size", with: size }, { see: size }]);
  const { failure, logs } = await previews.look(appWith(page), { steps });
  expect({ failure, logs }).toEqual({ failure: undefined, logs: [] });
});
