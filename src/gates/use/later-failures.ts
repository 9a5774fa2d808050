// Calls that work on an app's first day, and so in a check, and fail once the app has been used.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { WrittenCall } from "../../preview/builder.ts";
import { literalsIn } from "../../rls/catalog/mentions.ts";
import { type TableRules, triggersMention } from "../world/table-rules.ts";

const AT_SIGN_UP = `select string_agg(prosrc, ';') as code
  from pg_trigger join pg_proc p on p.oid = tgfoid where tgrelid = 'auth.users'::regclass`;

type Writers = {
  calls: WrittenCall[];
  /** The SQL functions and Edge Functions. */
  code: string;
  scratch: ScratchBackend;
};

/** The role that a user gets beside their first, if the call wants one row of a person's and nothing ever takes a role away. */
async function secondRoleFor(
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

/** The unique key that an upsert clashes with the second time, since it goes by a new row's id. */
function keyMissedBy(
  { operation, onConflict, isWhole, values }: WrittenCall,
  table?: TableRules,
): string[] | undefined {
  const isSent = (column: string) => values.some(([name]) => name === column);
  const goesByNewId =
    operation === "upsert" &&
    isWhole &&
    onConflict === undefined &&
    table?.hasOwnId === true &&
    !isSent("id") &&
    !triggersMention(table, "new.id");
  return goesByNewId ? table.keys.find((key) => key.length > 0 && key.every(isSent)) : undefined;
}

export const mayFailLater = ({ operation, onConflict, isSingle, target }: WrittenCall): boolean =>
  (operation === "upsert" && onConflict === undefined) || (isSingle === true && /role/i.test(target));

/** When the call fails, and what to do about it. */
export async function laterFailure(
  call: WrittenCall,
  tables: TableRules[],
  writers: Writers,
): Promise<string | undefined> {
  const { target } = call;
  const key = keyMissedBy(
    call,
    tables.find(({ name }) => name === target),
  );
  if (key) {
    return `This upsert of "${target}" goes by an id that it doesn't send, so only the first save of a row works. Add { onConflict: "${key}" }.`;
  }
  const role = await secondRoleFor(call, tables, writers);
  return (
    role &&
    `Sign-up gives each user a row in "${target}", and the app adds "${role}" beside it. This read wants one row, so it then fails. Read all of the user's roles.`
  );
}
