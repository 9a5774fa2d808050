// Keeps the seeder's rows to what the app itself could have stored, and says where that is uncertain.
import type { Seeding } from "../../browser/world.ts";
import type { Sample, SampleRow } from "../../rls/index.ts";
import { dataCallsIn } from "./app-source.ts";
import type { Table } from "./schema.ts";

const nameOf = ({ table }: SampleRow): string => table.replace(/^public\./, "");

/** Any text will do for a column that is only ever shown, cut or searched. */
function isOnlyShown(column: string, code: string): boolean {
  const name = column.replace(/\W/g, ".");
  const count = (pattern: string) => code.match(new RegExp(pattern, "g"))?.length ?? 0;
  const inMarkup = String.raw`(?<![=$])\{[\w.?!]+\.${name}(?=\s*(\}|\?\?|\|\||&&))`;
  const asText = String.raw`\.${name}[?!]?\.(toLowerCase|trim|slice|substring|charAt|length|localeCompare)\b`;
  const isTakenApart = count(String.raw`[{,]\s*${name}\s*[,}][^()=]{0,200}(=[^>=]|:\s*\w+\))`) > 0;
  return !isTakenApart && count(String.raw`\.${name}\b`) === count(inMarkup) + count(asText);
}

export function plausibleRows(
  sample: Sample,
  tables: Table[],
  scripts: [string, string][],
): { sample: Sample } & Seeding {
  const calls = dataCallsIn(scripts);
  const code = scripts.map(([, text]) => text).join("\n");
  const callsOn = (table: string) => calls.filter(({ target }) => target === table);
  // The explorer's own forms leave empty just what the app lets be empty.
  const isAddedByApp = (table: string) => callsOn(table).some(({ request }) => request.startsWith("POST "));
  // The app expects one row for each person or for the whole site, though no key says so.
  const isSingle = (table: string) =>
    callsOn(table).some(
      ({ chain }) =>
        /\.(maybeS|s)ingle\(/.test(chain) &&
        /^[^.]*\.select\b/.test(chain) &&
        !/\.(limit\(1\)|eq\(\s*["'`](id|slug)["'`])/.test(chain),
    );
  const [first, second] = sample.people;
  const taken = new Set<string>();
  const rows = sample.rows.filter((row) => {
    const table = nameOf(row);
    if (!isSingle(table)) {
      return row.shape !== "sparse" || !isAddedByApp(table);
    }
    // The first person's rows go to a user who may have theirs already.
    const mayBeTaken = row.personId === second?.id || (row.personId !== first?.id && !isAddedByApp(table));
    return row.shape === "full" && mayBeTaken && taken.size < taken.add(table).size;
  });

  const hasDocument = ({ columns }: Table) =>
    columns.some(({ name, type, byDefault }) => /^json/.test(type) && !byDefault && code.includes(name));
  // Only some rows get children, and the app may count on an order having a line.
  const countsOnChildren = ({ name }: Table) =>
    tables.some(
      (child) =>
        child.parents.includes(name) &&
        scripts.some(([, text]) => text.includes(child.name) && /\[0\]!?\./.test(text)),
    );
  const withText = rows.filter(({ madeUp }) => madeUp.some((column) => !isOnlyShown(column, code)));
  return {
    sample: { ...sample, rows },
    guessed: tables.filter((table) => hasDocument(table) || countsOnChildren(table)).map(({ name }) => name),
    madeUp: [...new Set(withText.map(nameOf))],
  };
}
