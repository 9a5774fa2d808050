import { readFileSync } from "node:fs";
import { z } from "zod";
import type { SqlFile } from "../../rls/index.ts";
import { INSTALLABLE } from "../../rls/shadow/extensions.ts";
import { literal } from "../../rls/sql/quote.ts";
import type { RemoteProject } from "./remote-project.ts";

const DESCRIBE = readFileSync(new URL("./describe.sql", import.meta.url), "utf8").replace(
  ":installable",
  `array[${[...INSTALLABLE].map(literal)}]`,
);
const REBUILD = readFileSync(new URL("./rebuild.sql", import.meta.url), "utf8");

/** SQL that builds the hosted database's schema, with none of its rows but the storage buckets. */
export async function hostedSchema(remote: RemoteProject): Promise<SqlFile> {
  await remote.checkIsUp();
  const rows = await remote.read(DESCRIBE, z.object({ step: z.coerce.number(), statement: z.string() }));
  // The gate must see CREATE EXTENSION itself, to run it with the rights that it needs.
  const extensions = rows.filter(({ step }) => step === 0).map(({ statement }) => `${statement};`);
  const statements = rows.filter(({ step }) => step > 0).map(({ statement }) => literal(statement));
  const body = REBUILD.replace(":statements", () => `array[${statements.join(",\n")}]::text[]`);
  const sql = [...extensions, "set check_function_bodies = off;", `do ${literal(body)};`].join("\n");
  return { name: "the hosted database", sql };
}
