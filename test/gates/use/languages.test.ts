// An app is explored in the language that it opens in, whatever its switch does.
import { expect, test } from "vitest";
import { check, previewsForFile } from "../../preview/apps.ts";
import { appOfPages } from "./pages.ts";

const previews = previewsForFile();

const page = (read, keep, control) => `const [isGerman, setGerman] = useState(${read});
const [open, setOpen] = useState("");
const say = (english: string, german: string) => (isGerman ? german : english);
const choose = (value: boolean) => { setGerman(value); setOpen(""); ${keep} };
return <main><h1>{say("Shop", "Laden")}</h1>${control}
<p><button onClick={() => setOpen("hours")}>{say("Hours", "Zeiten")}</button></p>
<p><button onClick={() => setOpen("prices")}>{say("Prices", "Preise")}</button></p>
<p><button onClick={() => setOpen("help")}>{say("Help", "Hilfe")}</button></p>
{open && <p>{open}</p>}</main>;`;

const BUTTON = '<button onClick={() => choose(!isGerman)}>{say("Deutsch", "English")}</button>';
const MENU = `<Dialog open={open === "menu"} onOpenChange={(isOpen) => setOpen(isOpen ? "menu" : "")}><DialogTrigger>{say("Language", "Sprache")}</DialogTrigger>
<DialogContent><DialogTitle>Language</DialogTitle><button onClick={() => choose(true)}>Deutsch</button></DialogContent></Dialog>`;
const KEPT = ['localStorage.getItem("german") === "true"', 'localStorage.setItem("german", String(value));'];

test.each([
  ["a button, for as long as the page is open", page("false", "", BUTTON)],
  ["a menu, for good", page(KEPT[0], KEPT[1], MENU)],
])("with a language that is chosen by %s, each control is used once", async (_, body) => {
  const { map, verified, text } = await check(previews, appOfPages({ "/": body }));
  expect(verified, text).toBe(true);
  const used = map.graph.moves.filter(({ status }) => status === "done").map(({ name }) => name);
  expect(used).toEqual(expect.arrayContaining(["Deutsch", "Hours", "Prices", "Help"]));
  expect(map.graph.moves.map(({ name }) => name)).not.toContain("Preise");
});

test("another switch that rewords the page leads to new controls", async () => {
  const { map } = await check(
    previews,
    appOfPages({ "/": page("false", "", BUTTON.replace("Deutsch", "Sign up")) }),
  );
  expect(map.graph.moves.map(({ name }) => name)).toContain("Preise");
});
