import type { Catalog, Column, Relation } from "./catalog.ts";
import { literalsIn } from "./mentions.ts";

/** What a trigger that stands in for a CHECK allows: the values of its list, or the ends of its range. */
export function validatedValues({ routines }: Catalog, table: Relation, { name }: Column): string[] {
  const before = table.triggers.filter((text) => / BEFORE INSERT /.test(text));
  const refusal = new RegExp(
    `\\bnew\\.${name.replace(/\W/g, ".")}\\s+not\\s+(?:in\\s*\\(([^()]*)\\)|between\\s+(\\S+\\s+and\\s+\\S+))[^;]*?\\bthen\\s+raise\\b`,
    "i",
  );
  // One that asks who is writing allows other values to other people.
  const [, list, range] =
    routines
      .filter((routine) => before.some((text) => text.includes(`${routine.name}(`)))
      .filter(({ body }) => !/auth\.|current_user|\bold\./i.test(body))
      .map(({ body }) => refusal.exec(body))
      .find(Boolean) ?? [];
  const allowed = list ?? range ?? "";
  return allowed.includes("'") ? literalsIn(allowed) : (allowed.match(/-?\b\d+(\.\d+)?/g) ?? []);
}
