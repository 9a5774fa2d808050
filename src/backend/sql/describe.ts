import { readFileSync } from "node:fs";
import { INSTALLABLE } from "../../rls/shadow/extensions.ts";
import { literal } from "../../rls/sql/quote.ts";

export type Described = { step: number; statement: string };

/** Gives the app's part of any Supabase database as `Described` rows. */
export const DESCRIBE = readFileSync(new URL("./describe.sql", import.meta.url), "utf8").replace(
  ":installable",
  `array[${[...INSTALLABLE].map(literal)}]`,
);
const REBUILD = readFileSync(new URL("./rebuild.sql", import.meta.url), "utf8");

/** SQL that builds the described schema, with none of its rows but the storage buckets. */
export function schemaSql(rows: Described[]): string {
  // The gate must see CREATE EXTENSION itself, to run it with the rights that it needs.
  const extensions = rows.filter(({ step }) => step === 0).map(({ statement }) => `${statement};`);
  const statements = rows.filter(({ step }) => step > 0).map(({ statement }) => literal(statement));
  const body = REBUILD.replace(":statements", () => `array[${statements.join(",\n")}]::text[]`);
  return [...extensions, "set check_function_bodies = off;", `do ${literal(body)};`].join("\n");
}
