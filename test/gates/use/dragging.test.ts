// A card is dragged to the next column of its board.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const SQL = `create table deals (id serial primary key, name text not null, stage text not null default 'lead' check (stage in ('lead', 'won')));
alter table deals enable row level security;
create policy open on deals to anon, authenticated using (true);`;

const BOARD = `const deals = () => (supabase as any).from("deals");
const [rows, setRows] = useState<any[]>([]);
const load = async () => setRows((await deals().select().order("id").limit(50)).data);
useEffect(() => void load(), []);
async function add(form: FormData) { await deals().insert({ name: form.get("name") }); await load(); }
async function drop(id: string, stage: string) {
  await deals().update({ stage }).eq("id", id);
  await load();
}
return <main><form action={add}><input name="name" aria-label="Deal" required /><button>Add</button></form>
<div className="grid grid-cols-2">{["lead", "won"].map((stage) => <section key={stage}><h2>{stage === "won" ? "Closed" : "Open"}</h2>
<div className="min-h-40" onDragOver={(event) => event.preventDefault()} onDrop={(event) => drop(event.dataTransfer.getData("id"), stage)}>
{rows.filter((row) => row.stage === stage).map((row) => <article key={row.id} className="flex gap-8">
<span draggable className="size-6 bg-black" onDragStart={(event) => event.dataTransfer.setData("id", row.id)} /><p>{row.name}</p></article>)}
</div></section>)}</div></main>;`;

const boardWith = (from = "", to = "") => appOfPages({ "/": BOARD.replace(from, to) }, databaseFiles(SQL));

test("an edit of the drop is verified, and one that loses it is refused", async () => {
  const head = boardWith();
  const { map } = await check(previews, head);
  const edited = (from, to) => check(previews, boardWith(from, to), { base: head.tree, earlier: map });
  const sound = await edited('.eq("id", id)', '.eq("id", Number(id))');
  expect(sound.verified, sound.text).toBe(true);
  const lost = await edited("onDragOver={(event) => event.preventDefault()}", "onDragOver={() => 0}");
  expect([lost.passed, lost.text]).toEqual([false, expect.stringContaining('sent PATCH to "deals"')]);
});

test("a column that the table refuses is a fault of a new app", async () => {
  const { passed, text } = await check(
    previews,
    boardWith("update({ stage })", 'update({ stage: stage + "!" })'),
  );
  expect([passed, text]).toEqual([false, expect.stringContaining("the table refuses")]);
});
