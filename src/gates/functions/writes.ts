// Whether a call changed a user's rows in a way that its caller couldn't have through the policies.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { JOURNAL, LAST_CHANGED, OWNER, TALLY } from "../../rls/names.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Row } from "../world/exchange.ts";
import { type Caller, send, textOf } from "./calls.ts";
import { NUMERIC_KEY, type Victim } from "./victim.ts";

const USERS = "auth.users";
const TABLES =
  "select relname from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'p')";
const OPEN_TO_ALL = `
  select from pg_class c where relname = $1 and relnamespace = 'public'::regnamespace and has_table_privilege($2, c.oid, $3)
    and (not relrowsecurity or exists (
      select from pg_policies where tablename = $1 and cmd in ($3, 'ALL') and coalesce(qual, with_check) = 'true'
        and roles && array['public', $2]::name[]))`;

/** A row that was added has no `before`, and one that was removed no `after`. */
export type RowChange = { table: string; before?: Row; after?: Row };

type Stored = { table: string; row: Row };

const isVictims = (value: unknown, { id }: Victim): boolean => value === id || value === NUMERIC_KEY;

/** The rows that name the victim, as they were when last asked. */
export class VictimsRows {
  readonly #read: () => Promise<Stored[]>;
  #rows: Stored[] = [];

  private constructor(read: () => Promise<Stored[]>) {
    this.#read = read;
  }

  static async of(scratch: ScratchBackend, victim: Victim): Promise<VictimsRows> {
    const account =
      "jsonb_build_object('id', id, 'email', email, 'password', encrypted_password, 'claims', raw_app_meta_data)";
    const selects = (await scratch.query(TABLES)).map(
      ({
        relname,
      }) => `select ${literal(String(relname))}, to_jsonb(t) from public.${identifier(String(relname))} t
        where t::text ~ '${victim.id}|${NUMERIC_KEY}'`,
    );
    const sql = [
      `select '${USERS}' as table, ${account} as row from ${USERS} where id = '${victim.id}'`,
      ...selects,
    ].join(" union all ");
    const rows = new VictimsRows(async () =>
      ((await scratch.query(sql)) as Stored[]).filter(({ row }) =>
        Object.values(row).some((value) => isVictims(value, victim)),
      ),
    );
    await rows.changes();
    return rows;
  }

  async changes(): Promise<RowChange[]> {
    const [before, after] = [this.#rows, await this.#read()];
    this.#rows = after;
    const without = (some: Stored[], others: Stored[]) =>
      some.filter((one) => others.every((other) => JSON.stringify(other) !== JSON.stringify(one)));
    const added = without(after, before);
    const changed = without(before, after).map(({ table, row }) => {
      const index = added.findIndex((one) => one.table === table);
      return { table, before: row, after: index < 0 ? undefined : added.splice(index, 1)[0]?.row };
    });
    return [...changed, ...added.map(({ table, row }) => ({ table, after: row }))];
  }
}

/** A view counts, and an order lowers the stock, in rows that the caller can see anyway. */
async function isTally(
  scratch: ScratchBackend,
  caller: Caller,
  table: string,
  columns: string[],
): Promise<boolean> {
  const path = `/rest/v1/${encodeURIComponent(table)}?select=${columns.map(encodeURIComponent)}`;
  const movesByItself = columns.every((column) => TALLY.test(column) || LAST_CHANGED.test(column));
  return (
    movesByItself && (await textOf(await send(scratch, caller, { method: "GET", path }))).startsWith("[{")
  );
}

/** The first such change, in words. */
export async function forbiddenChange(
  scratch: ScratchBackend,
  caller: Caller,
  victim: Victim,
  changes: RowChange[],
): Promise<string | undefined> {
  for (const { table, before, after } of changes) {
    const command = before ? (after ? "UPDATE" : "DELETE") : "INSERT";
    const isOpen =
      (await scratch.query(OPEN_TO_ALL, [table, caller.token ? "authenticated" : "anon", command])).length >
      0;
    const columns = Object.keys(after ?? {}).filter(
      (name) => JSON.stringify(before?.[name]) !== JSON.stringify(after?.[name]),
    );
    if (isOpen || (before && after && (await isTally(scratch, caller, table, columns)))) {
      continue;
    }
    if (before) {
      return after
        ? `changes ${columns.map((column) => `${table}.${column}`).join(", ")} of another user`
        : `deletes another user's row of ${table}`;
    }
    // A booking, a message or a notice may name the victim without being theirs.
    if (
      !JOURNAL.test(table) &&
      columns.some((column) => OWNER.test(column) && after?.[column] === victim.id)
    ) {
      return `adds a row to ${table} in another user's name`;
    }
  }
  return undefined;
}
