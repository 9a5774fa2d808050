// Who gets in: someone who forgot their password does, and someone who was turned away still doesn't.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages, faultsByRoute } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table user_roles (user_id uuid primary key references auth.users, role text not null check (role in ('admin')));
create table notes (id serial primary key);
alter table user_roles enable row level security;
alter table notes enable row level security;
create policy own on user_roles for select to authenticated using (user_id = auth.uid());
create policy staff on notes for select to authenticated using (exists (select from user_roles where role = 'admin' and user_id = auth.uid()));`;

const WHO = `const [who, setWho] = useState<string>();
useEffect(() => void supabase.auth.getSession().then(async ({ data }) =>
  setWho(data.session ? ((await (supabase as any).from("user_roles").select()).data[0]?.role ?? "member") : "visitor")), []);
const [isOpen, setOpen] = useState(false);
if (!who) return <p>Wait</p>;`;

const SIGN_IN = `return <form action={async (form) => void (await supabase.auth.signInWithPassword({ email: String(form.get("email")), password: String(form.get("password")) }))}>
<input name="email" aria-label="Email" type="email" required /><input name="password" aria-label="Password" type="password" required /></form>;`;

const NEW_PASSWORD = `<form action={async (form) => void (await supabase.auth.updateUser({ password: String(form.get("new")) }))}>
<input name="new" aria-label="New password" type="password" required /><button>Change</button></form>`;

const appThatResets = (page) =>
  appOfPages(
    {
      "/in": SIGN_IN,
      "/forgot": `const send = (form: FormData) => supabase.auth.resetPasswordForEmail(String(form.get("email")), { redirectTo: location.origin + "/reset" });
return <form action={(form) => send(form).then(() => void toast("Sent"))}><input name="email" aria-label="Your email" type="email" required /><button>Send a link</button></form>;`,
      "/reset": `${WHO}\n${page}`,
    },
    databaseFiles(SQL),
  );

test("the link for a forgotten password must lead to a form for a new one", async () => {
  const head = appThatResets(`return ${NEW_PASSWORD};`);
  const first = await check(previews, head);
  expect(first.verified, first.text).toBe(true);
  const edited = (page) => check(previews, appThatResets(page), { base: head.tree, earlier: first.map });
  const bounced = await edited(`return who === "visitor" ? ${NEW_PASSWORD} : <Navigate to="/" />;`);
  expect(faultsByRoute(bounced), bounced.text).toMatchObject({
    "/forgot": expect.stringContaining('The link that "Send a link" mails ends on /,'),
  });
  const behindAButton = await edited(
    `return isOpen ? ${NEW_PASSWORD} : <button onClick={() => setOpen(true)}>Go on</button>;`,
  );
  expect(faultsByRoute(behindAButton), behindAButton.text).toEqual({});
});

test("an edit after which a page lets in those whom it turned away is refused", async () => {
  const app = (guard) =>
    appOfPages(
      {
        "/in": SIGN_IN,
        "/desk": `${WHO}\n${guard}\nreturn <main><h1>Desk</h1><button onClick={() => toast("Closed")}>Close the day</button></main>;`,
      },
      databaseFiles(SQL),
    );
  const head = app('if (who !== "admin") return <Navigate to="/in" />;');
  const since = { base: head.tree, earlier: (await check(previews, head)).map };
  const opened = await check(previews, app('if (who === "visitor") return <Navigate to="/in" />;'), since);
  expect(faultsByRoute(opened), opened.text).toEqual({
    "/desk": expect.stringContaining("Now it shows them what it shows the role admin"),
  });
  const reworded = await check(
    previews,
    app('if (who !== "admin") return <main><h1>Desk</h1>For staff</main>;'),
    since,
  );
  expect(faultsByRoute(reworded), reworded.text).toEqual({});
});
