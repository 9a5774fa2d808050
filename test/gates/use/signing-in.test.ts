// Each role comes in through the app's own sign-in, as its holder does every day.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table user_roles (user_id uuid primary key references auth.users, role text not null check (role in ('admin')));
create table notes (id serial primary key, body text);
alter table user_roles enable row level security;
alter table notes enable row level security;
create policy own on user_roles for select to authenticated using (user_id = auth.uid());
create policy staff on notes for select to authenticated using (exists (select from user_roles where role = 'admin' and user_id = auth.uid()));`;

const SESSION = `import { useSyncExternalStore } from "react";
import { supabase } from "@/lib/supabase";
let isAdmin: boolean | undefined;
const listeners = new Set<() => void>();
export async function loadRole(isIn: boolean) {
  isAdmin = isIn && Boolean((await supabase.from("user_roles").select()).data?.length);
  listeners.forEach((tell) => tell());
}
supabase.auth.onAuthStateChange((_, session) => void setTimeout(loadRole, 0, session !== null));
export const useAdmin = () => useSyncExternalStore((tell) => { listeners.add(tell); return () => void listeners.delete(tell); }, () => isAdmin);`;

const desk = (rule, refusal = '<Navigate to="/" />') =>
  `return isAdmin === undefined ? <p>Wait</p> : ${rule} ? <h1>Desk</h1> : ${refusal};`;

function app(then, page = desk("isAdmin")) {
  const { tree, ...rest } = appOfPages(
    {
      "/staff": `const go = useNavigate();
const [wasAdmin, isAdmin] = [useState(localStorage.length > 0)[0], useAdmin()];
async function signIn(form: FormData) {
  const { error } = await supabase.auth.signInWithPassword({ email: String(form.get("email")), password: String(form.get("password")) });
  if (error) return void toast.error(error.message);
  ${then}
}
return wasAdmin && isAdmin ? <Navigate to="/desk" /> : <form action={signIn}>
  <input name="email" aria-label="Email" type="email" required /><input name="password" aria-label="Password" type="password" required /><button>Enter</button></form>;`,
      "/desk": `const isAdmin = useAdmin();
${page}`,
    },
    { ...databaseFiles(SQL), "src/lib/session.ts": SESSION },
  );
  const pages = ["src/components/Page0.tsx", "src/components/Page1.tsx"].map((path) => [
    path,
    `import { loadRole, useAdmin } from "@/lib/session";\n${tree.text(path)}`,
  ]);
  return { ...rest, tree: tree.with(Object.fromEntries(pages)) };
}

test("a sign-in that sends an admin back before their role has loaded is a fault of the edit that brings it", async () => {
  const sound = app('await loadRole(true); go("/desk");');
  const first = await check(previews, sound);
  expect(first.use.faults, first.text).toEqual([]);

  const { use, text } = await check(previews, app('go("/desk");'), { base: sound.tree, earlier: first.map });
  expect(use.faults, text).toMatchObject([
    {
      message: expect.stringMatching(
        /^"Enter" signs the person in and leads to \/desk, which sends them back to \/\./,
      ),
      steps: expect.arrayContaining([{ fill: "Email", with: "admin@example.com" }]),
    },
  ]);
});

test("an edit after which signing in leads an admin where it leads everyone is refused", async () => {
  const head = app('await loadRole(true); go("/desk");');
  const since = { base: head.tree, earlier: (await check(previews, head)).map };
  const { use, text } = await check(previews, app('await loadRole(true); go("/");'), since);
  expect(use.faults, text).toMatchObject([
    { message: expect.stringContaining("led this role to its own page, /desk. Now it leads to /,") },
  ]);
});

test("a sign-in whose form stays until a reload is a fault", async () => {
  const { use, text } = await check(previews, app('toast.success("Welcome");'));
  expect(use.faults, text).toMatchObject([
    { message: expect.stringContaining("the form stays until a reload") },
  ]);
});

test.each([
  ['<Navigate to="/" />', "sends them to /"],
  ["<h1>Staff only</h1>", 'shows "Staff only"'],
])(
  "an edit that gives an admin the answer %s is a fault, and one that lets all in is none",
  async (refusal, words) => {
    const [sound, closed, open] = ["isAdmin", "isAdmin && history.length < 0", "history.length > 0"].map(
      (rule) => app('await loadRole(true); go("/desk");', desk(rule, refusal)),
    );
    const since = { base: sound.tree, earlier: (await check(previews, sound)).map };
    const { use, text } = await check(previews, closed, since);
    expect(use.faults, text).toContainEqual(
      expect.objectContaining({
        message: expect.stringContaining(`/desk let this role in. Now it ${words}`),
      }),
    );
    expect((await check(previews, open, since)).use.faults).toEqual([]);
  },
);
