// What was worked out, and never drawn or sent, hasn't run.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const PAGE = `const [isLate] = useState(false);
const fee = 5;
const log = (what: string) => (supabase as any).from("log").insert({ what }).then(() => toast.success("Noted"));
return <main><h1>Loans</h1><button onClick={() => log("seen")}>Seen</button>
<button disabled onClick={() => { (supabase as any).from("log").insert({ what: "lost" }).then(); }}>Lost</button>
<Dialog><DialogTrigger>Terms</DialogTrigger>
<DialogContent>
<DialogTitle>Terms</DialogTitle>
<p>{fee} a week</p>
</DialogContent></Dialog>
<Dialog open={isLate}>
<DialogContent>
<DialogTitle>Overdue</DialogTitle>
<p>{fee} a day</p>
</DialogContent></Dialog></main>;`;
const SQL = `create table log (id serial primary key, what text);
alter table log enable row level security;
create policy adds on log for insert with check (true);`;
const app = (page = PAGE) => appOfPages({ "/": page }, databaseFiles(SQL));

let first: ReturnType<typeof check> | undefined;

async function edited(from, to) {
  first ??= check(previews, app());
  const earlier = structuredClone((await first).map);
  return check(previews, app(PAGE.replace(from, to)), { base: app().tree, earlier });
}

test.each([
  ["a figure", "{fee} a week", "{fee * 2} a week"],
  ["words", "a week</p>", "a month</p>"],
])("an edit of %s in a dialog that opens is verified", async (_, from, to) => {
  const { verified, text } = await edited(from, to);
  expect(verified, text).toBe(true);
});

test("an edit in a dialog that never opens is not", async () => {
  const { passed, verified, unverified } = await edited("{fee} a day", "{fee * 2} a day");
  expect({ passed, verified }).toEqual({ passed: true, verified: false });
  expect(unverified).toContain("What changed in src/components/Page0.tsx never ran: line 20.");
});

test("a call hasn't run because its line was drawn and another wrote to its table", async () => {
  first ??= check(previews, app());
  expect((await first).use.coverage.dataCalls).toEqual({ ran: 1, total: 2 });
});
