// SQL that walks up a tree of referrals or folders never ends on a row that is its own ancestor, and the shadow can't
// stop one statement. So there, a link that would close such a ring is left empty.
import type { Relation } from "../catalog/catalog.ts";
import { wordsIn } from "../catalog/mentions.ts";
import type { Shadow } from "../shadow/shadow.ts";
import { identifier, literal } from "../sql/quote.ts";
import type { Model } from "./model.ts";

const WALKS = /\bwith\s+recursive\b|\bwhile\b|(;|\bbegin)\s*loop\b/i;

/** Each column that may name another row of the table, with the column by which it does. */
function upwardLinks(model: Model, table: Relation): [up: string, key: string][] {
  const [main] = model.people(table);
  return model.links(table).flatMap(({ kind, parent, columns, parentColumns, nullable, spelling }) => {
    const key = parent === table ? parentColumns : kind === "person" && spelling === "id" && main?.columns;
    return key && nullable && columns.length === 1 && `${key}` !== `${columns}`
      ? [[`${columns}`, `${key}`]]
      : [];
  });
}

export function preventRings(shadow: Shadow, model: Model): void {
  const { routines, relations } = model.catalog;
  const walks = [
    ...routines.map(({ body }) => body),
    ...relations.flatMap(({ definition, policies }) => [definition, ...policies.map(({ text }) => text)]),
  ].filter((text) => WALKS.test(text));
  const walked = model.tables.flatMap((table) => {
    const words = wordsIn(walks.filter((text) => model.mentions.relationsIn(text).includes(table)).join());
    return upwardLinks(model, table).flatMap((link) => (words.has(link[0]) ? [{ table, link }] : []));
  });
  for (const [place, { table, link }] of walked.entries()) {
    const [up, key] = link.map(identifier);
    const name = `"~no ring ${place}"`;
    const body = `begin
      if exists (with recursive above (id) as (
        select new.${up}::text union select t.${up}::text from ${table.sql} t join above on t.${key}::text = above.id
      ) select from above where above.id = new.${key}::text) then new.${up} := null; end if;
      return new; end`;
    shadow.apply(
      `create function public.${name}() returns trigger language plpgsql security definer as ${literal(body)}`,
    );
    shadow.apply(
      `create trigger ${name} before insert or update on ${table.sql} for each row execute function public.${name}()`,
    );
    shadow.apply(`alter table ${table.sql} enable always trigger ${name}`);
  }
}
