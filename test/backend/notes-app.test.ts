import { expect, test } from "vitest";
import { newPage } from "../support/browser.ts";
import { startTestService } from "../support/service.ts";
import { NOTES, visitorOf } from "../support/supabase-client.ts";

const APP = `import type { Session } from "@supabase/supabase-js";
import { useEffect, useState } from "react";
import { Notes } from "@/components/Notes";
import { supabase } from "@/lib/supabase";

export default function App() {
  const [session, setSession] = useState<Session | null>(null);
  useEffect(() => supabase.auth.onAuthStateChange((_event, next) => setSession(next)).data.subscription.unsubscribe, []);
  async function signUp(form: FormData) {
    await supabase.auth.signUp({ email: String(form.get("email")), password: String(form.get("password")) });
  }
  return session ? <Notes /> : (
    <form action={signUp}>
      <input name="email" aria-label="Email" />
      <input name="password" type="password" aria-label="Password" />
      <button>Sign up</button>
    </form>
  );
}
`;

const notesComponent = (column) => `import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";

export function Notes() {
  const [notes, setNotes] = useState<string[]>();
  async function load() {
    const { data } = await supabase.from("notes").select("id, ${column}");
    setNotes(data?.map((note) => note.${column}));
  }
  async function add(form: FormData) {
    await supabase.from("notes").insert({ body: String(form.get("note")) });
    await load();
  }
  useEffect(() => void load(), []);
  return (
    <form action={add}>
      <input name="note" aria-label="Note" />
      <button>Add</button>
      {notes && <p>{notes.length} notes</p>}
      <ul>{notes?.map((note) => <li key={note}>{note}</li>)}</ul>
    </form>
  );
}
`;

const service = await startTestService();

test("two people sign up in the preview of a notes app, and neither sees the other's notes", async () => {
  const agent = await service.scaffold({ prompt: "Notes with sign-in" });
  await agent.mustPass("db_migrate", { name: "create_notes", sql: NOTES });
  await agent.write({ "src/App.tsx": APP, "src/components/Notes.tsx": notesComponent("content") });
  const refused = await agent.call("builder_done", { summary: "Add notes" });
  expect(refused).toMatchObject({ isError: true, text: expect.stringMatching(/Notes\.tsx.*'content'/s) });
  await agent.write({ "src/components/Notes.tsx": notesComponent("body") });
  await agent.done();
  const { previewUrl } = await service.api.run(agent.run.id);

  const people = [];
  for (const name of ["ann", "bob"]) {
    const page = await newPage();
    await page.goto(previewUrl);
    await page.getByLabel("Email").fill(`${name}@example.com`);
    await page.getByLabel("Password").fill("correct horse");
    await page.getByRole("button", { name: "Sign up" }).click();
    await page.getByText("0 notes").waitFor();
    await page.getByLabel("Note").fill(`A secret of ${name}`);
    await page.getByRole("button", { name: "Add" }).click();
    await page.getByText("1 notes").waitFor();
    people.push({ name, page });
  }
  for (const { name, page } of people) {
    await page.reload();
    await page.getByText("1 notes").waitFor();
    await expect.poll(() => page.getByRole("listitem").allTextContents()).toEqual([`A secret of ${name}`]);
  }
});

test("the render gate gets a working database, and leaves nothing in the real one", async () => {
  const agent = await service.scaffold();
  const sql = `create table visits (id serial primary key, page text);
    alter table visits enable row level security;
    create policy reads on visits for select using (true);
    create policy adds on visits for insert with check (true);`;
  await agent.mustPass("db_migrate", {
    name: "visits",
    sql,
    access: { visits: ["public_read", "public_insert"] },
  });
  await agent.write({
    "src/App.tsx":
      'import { Visit } from "@/components/Visit";\n\nexport default function App() {\n  return <Visit />;\n}\n',
    // It stays blank, which fails the gate, unless the database answers.
    "src/components/Visit.tsx": `import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";

export function Visit() {
  const [id, setId] = useState<number>();
  useEffect(() => {
    supabase.auth.signInAnonymously()
      .then(() => supabase.from("visits").insert({ page: "/" }).select().single())
      .then(({ data }) => setId(data?.id));
  }, []);
  return id ? <h1>Visit {id}</h1> : null;
}
`,
  });
  await agent.done();
  const visitor = visitorOf(await service.api.supabase(agent.run.projectId));
  expect((await visitor.from("visits").select()).data).toEqual([]);
});
