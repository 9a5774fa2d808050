// Where sign-up gives each user a role and the app adds others beside it, a read of "the" role fails for their holders.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { WrittenCall } from "../../preview/builder.ts";
import { literalsIn } from "../../rls/catalog/mentions.ts";
import type { TableRules } from "../world/table-rules.ts";

const AT_SIGN_UP = `select string_agg(prosrc, ';') as code
  from pg_trigger join pg_proc p on p.oid = tgfoid where tgrelid = 'auth.users'::regclass`;

type Writers = {
  calls: WrittenCall[];
  /** The SQL functions and Edge Functions. */
  code: string;
  scratch: ScratchBackend;
};

/** The role that a user gets beside their first, if the call wants one row of a person's and nothing ever takes a role away. */
export async function secondRoleFor(
  { isSingle, operation, filters, target }: WrittenCall,
  tables: TableRules[],
  { calls, code, scratch }: Writers,
): Promise<string | undefined> {
  const asked = `${filters.map(([column]) => column)}`;
  const keys = tables.find(({ name }) => name === target)?.keys.map((key) => `${key.toSorted()}`) ?? [];
  const allowsMany = keys.includes(`${[asked, "role"].toSorted()}`) && !keys.includes(asked);
  const own = calls.filter((call) => call.api === "rest" && call.target === target);
  const table = target.replace(/\W/g, ".");
  const isReplaced =
    own.some((call) => /update|delete/.test(call.operation)) ||
    new RegExp(
      String.raw`(update|delete\s+from)\s+(public\.)?"?${table}\b|${table}.\)\s*\.(update|delete)`,
      "i",
    ).test(code);
  if (!isSingle || operation !== "select" || !allowsMany || isReplaced) {
    return undefined;
  }
  const signUp = `${(await scratch.query(AT_SIGN_UP))[0]?.code}`;
  const [given = ""] =
    new RegExp(String.raw`insert\s+into\s+(public\.)?"?${table}\b[^;]*`, "i").exec(signUp) ?? [];
  // A role that the sign-up form chooses may be the very one that the page adds.
  const isFixed = literalsIn(given).length === 1 && !/meta_data/.test(given);
  return own
    .flatMap(({ values }) => values.flatMap(([column, texts]) => (isFixed && column === "role" ? texts : [])))
    .find((role) => !literalsIn(signUp).includes(role));
}
