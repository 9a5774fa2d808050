// Model-written. The pantry after a month: an admin, shared rows, dates, a total, an upload and a function.
import { readFileSync } from "node:fs";
import { casesOf } from "./variants.ts";

export const grown = JSON.parse(readFileSync(new URL("./grown.jsonl", import.meta.url), "utf8"));

export const PANTRY = "src/components/Pantry.tsx";
export const SETTINGS = "src/components/Settings.tsx";
const SAVE = 'await supabase.from("profiles").update({ display_name: name }).eq("id", user.id);';
const CARDS = `create table public.cards (id bigint generated always as identity primary key, user_id uuid not null unique default auth.uid() references auth.users on delete cascade, label text);
alter table public.cards enable row level security;
create policy own on public.cards for all to authenticated using (user_id = auth.uid()) with check (user_id = auth.uid());`;

export const cases = casesOf("grown", grown, {
  broken: {
    "the admin's page throws": [
      /route \/admin, src\/components\/Admin\.tsx.*"role":"admin"/,
      ["src/components/Admin.tsx", "hints.recipes!", "hints.recipe!"],
    ],
    "the page and the policy name the role differently": [
      /Adding to "recipes" fails\. The page offers it to this role/,
      ["sql", "= 'admin'", "= 'administrator'"],
    ],
    "a row that only an admin can add throws": [
      /Recipes\.tsx.*toFixed/,
      ["src/components/Recipes.tsx", "minutes?.toFixed", "minutes!.toFixed"],
    ],
    "another's row throws": [
      /Board\.tsx.*display_name/,
      [
        "src/components/Board.tsx",
        'one.profiles?.display_name ?? "A neighbour"',
        "one.profiles.display_name",
      ],
    ],
    "saving stores nothing": [/Settings\.tsx.*doesn't keep "Display name"/, [SETTINGS, SAVE, ""]],
    "a date is a day off": [/West of UTC.*shown a day off/, [PANTRY, ' + "T00:00"', ""]],
    "a total of the rows stops at 1,000": [
      /things in all" is worked out from the rows of one reply/,
      [PANTRY, "{ data, count }", "{ data }"],
      [PANTRY, ', { count: "exact" }).order("name").limit(50)', ').order("name")'],
      [PANTRY, "count ?? 0", "data?.length ?? 0"],
    ],
    "coming back to the tab empties a form": [
      /Coming back to the tab loses/,
      [
        "src/App.tsx",
        "=> setSession(next));",
        "=> { setSession(undefined); setTimeout(() => setSession(next), 100); });",
      ],
    ],
    "a file's own name is its key": [
      /Storage refuses accents/,
      [SETTINGS, "crypto.randomUUID()", "file.name"],
    ],
    "the function always fails": [
      /Calling the function "shopping-list" fails/,
      ["supabase/functions/shopping-list/index.ts", "staples.weekly!", "staples.week!"],
    ],
    "a new item shows only after a reload": [
      /shows it only after a reload/,
      [PANTRY, "    await load();\n", ""],
    ],
    "a link ends on the catch-all route": [
      /leads to \/item\/:id, which only the catch-all/,
      [
        "src/App.tsx",
        "      </Routes>",
        '<Route path="*" element={<p>There is no such page.</p>} /></Routes>',
      ],
      [PANTRY, '"/items/"', '"/item/"'],
    ],
    "a second save fails": [
      /Only the first save works.*onConflict: "user_id"/,
      ["sql", "insert into storage.buckets", `${CARDS}\ninsert into storage.buckets`],
      [
        SETTINGS,
        'setNote("Saved.");',
        'const { error } = await supabase.from("cards").upsert({ label: name });\n    setNote(error ? "Something went wrong." : "Saved.");',
      ],
    ],
  },
});
