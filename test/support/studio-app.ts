// A yoga studio's site: public pages, a page behind sign-in, a Google button, and a reminder that a job sends.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repoRoot } from "./folders.ts";

const skill = readFileSync(join(repoRoot, "policies/skills/jobs/SKILL.md"), "utf8");
/** As the skill gives it to agents. */
const REMINDER_JOB = [...skill.matchAll(/```sql\n(.*?)```/gs)][1][1];

const sql = `create table public.classes (id serial primary key, title text not null);
alter table public.classes enable row level security;
create policy anyone on public.classes for select using (true);
insert into public.classes (title) values ('Hatha <b>& flow</b>');

create table public.bookings (
  id serial primary key, user_id uuid not null default auth.uid() references auth.users on delete cascade, reminded_at timestamptz
);
create index on public.bookings (user_id);
alter table public.bookings enable row level security;
create policy own on public.bookings for select to authenticated using (user_id = (select auth.uid()));
grant select, update on public.bookings to service_role;
${REMINDER_JOB}`;

export const STUDIO = { name: "studio", sql, access: { classes: ["public_read"] } };

const SITE = `import { useEffect, useState } from "react";
import { Link, Navigate, Route, Routes, useParams } from "react-router";
import { supabase } from "@/lib/supabase";

function Home() {
  const [titles, setTitles] = useState<string[]>([]);
  const [email, setEmail] = useState<string>();
  useEffect(() => {
    supabase.from("classes").select("title").then(({ data }) => setTitles(data?.map(({ title }) => title) ?? []));
    supabase.auth.getSession().then(({ data }) => setEmail(data.session?.user.email));
  }, []);
  return (
    <main>
      <title>Sunrise Yoga</title>
      <meta name="description" content={'Classes for "every" body'} />
      <h1>Welcome</h1>
      <ul>{titles.map((title) => <li key={title}>{title}</li>)}</ul>
      <Link to="/prices">Prices</Link>
      {email ? <p>Signed in as {email}</p> : (
        <button type="button" onClick={() => supabase.auth.signInWithOAuth({ provider: "google" })}>Continue with Google</button>
      )}
    </main>
  );
}

function Teacher() {
  const { name } = useParams();
  const known: Record<string, { bio: string }> = { ida: { bio: "Ida teaches" } };
  return <h1>{known[name ?? ""].bio}</h1>;
}

export function Site() {
  return (
    <Routes>
      <Route path="/" element={<Home />} />
      <Route path="/prices" element={<main><h1>Prices</h1><p>Ten classes cost 120 euros, and the first one is free.</p></main>} />
      <Route path="/account" element={<Navigate to="/" />} />
      <Route path="/teachers/:name" element={<Teacher />} />
      <Route path="*" element={<h1>Nothing here</h1>} />
    </Routes>
  );
}
`;

const REMIND = `import { createClient } from "npm:@supabase/supabase-js@2";
import nodemailer from "npm:nodemailer";

const asService = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY")!);

Deno.serve(async (request) => {
  const { data: isJob } = await asService.rpc("is_job_secret", { given: request.headers.get("x-job-secret") ?? "" });
  if (!isJob) return new Response("Not the job", { status: 401 });
  const mailer = nodemailer.createTransport(Deno.env.get("SMTP_URL")!);
  const { data: due } = await asService.from("bookings").select().is("reminded_at", null).throwOnError();
  for (const { id, user_id } of due) {
    const { data } = await asService.auth.admin.getUserById(user_id);
    await mailer.sendMail({ from: Deno.env.get("SMTP_FROM"), to: data.user?.email, subject: "See you tomorrow", text: "Bring a mat." });
    await asService.from("bookings").update({ reminded_at: new Date().toISOString() }).eq("id", id);
  }
  return new Response("ok");
});
`;

export const STUDIO_FILES = {
  "src/components/Site.tsx": SITE,
  "src/App.tsx": `import { BrowserRouter } from "react-router";\nimport { Site } from "@/components/Site";\n\nexport default function App() {\n  return <BrowserRouter><Site /></BrowserRouter>;\n}\n`,
  "supabase/functions/remind/index.ts": REMIND,
  "supabase/config.toml": "[functions.remind]\nverify_jwt = false\n",
  "journeys/google.json": JSON.stringify({
    name: "Google signs people in",
    steps: [{ as: "visitor" }, { goto: "/" }, { click: "Continue with Google" }, { see: "Signed in as ann" }],
  }),
};
