import { type PGlite, types } from "@electric-sql/pglite";
import { MAX_OWNER_ROWS } from "../backend.ts";
import type { Query, QueryResult, Row } from "./messages.ts";
import { failureOf, newSession } from "./postgres.ts";

const asIs = (text: string) => text;
const asIso = (text: string) => text.replace(" ", "T").replace(/(:\d\d(?:\.\d+)?[+-]\d\d)$/, "$1:00");
/** A number that JavaScript would round stays text. */
const asNumber = (text: string) => (/^-?\d{1,15}$|^-?(?=.{3,16}$)\d+\.\d+$/.test(text) ? Number(text) : text);

/** By type id, as PostgREST writes them, where PGlite would give a Date, a BigInt or bytes. */
export const PLAIN_VALUES = {
  [types.BYTEA]: asIs,
  [types.INT8]: asNumber,
  [types.NUMERIC]: asNumber,
  [types.DATE]: asIs,
  [types.TIMESTAMP]: asIso,
  [types.TIMESTAMPTZ]: asIso,
};

const plainJson = (_key: string, value: unknown) => (typeof value === "bigint" ? String(value) : value);

export async function runQuery(postgres: PGlite, { sql, params = [], as }: Query): Promise<QueryResult> {
  try {
    if (as === "admin") {
      await newSession(postgres, "supabase_admin");
      const { rows, affectedRows = 0 } = await postgres.query<Row>(sql, params);
      return { rows, affected: affectedRows };
    }
    await newSession(postgres, "postgres");
    await postgres.exec("set stagewright.rows_only = on");
    // Several statements in one message are one transaction.
    const { rows = [], affectedRows = 0 } =
      (await postgres.exec(sql, { parsers: PLAIN_VALUES })).at(-1) ?? {};
    return {
      rows: JSON.parse(JSON.stringify(rows.slice(0, MAX_OWNER_ROWS + 1), plainJson)),
      affected: affectedRows,
    };
  } catch (error) {
    return { rows: [], affected: 0, failure: failureOf(error) };
  }
}
