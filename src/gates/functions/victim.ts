import { randomInt } from "node:crypto";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { RequestError } from "../../platform/errors.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";

/** Every uuid of the victim's rows is the victim's id, and every numeric key is this, so that all references hold. */
export const NUMERIC_KEY = 30_007;

const COLUMNS = `
  select c.relname as table, a.attname as name, format_type(a.atttypid, a.atttypmod) as type, t.typcategory as category,
    a.attnotnull and not a.atthasdef as "isRequired",
    exists (select from pg_constraint where conrelid = c.oid and contype in ('p', 'f') and a.attnum = any (conkey)) as "isKey",
    (select string_agg(pg_get_constraintdef(oid), ' ') from pg_constraint
     where conrelid = c.oid and contype = 'c' and a.attnum = any (conkey)) as checks,
    (select enumlabel from pg_enum where enumtypid = t.oid order by enumsortorder limit 1) as label
  from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
  join pg_type t on t.oid = a.atttypid
  where c.relnamespace = 'public'::regnamespace and c.relkind in ('r', 'p') and not c.relispartition
  order by c.oid, a.attnum`;

type Column = {
  table: string;
  name: string;
  type: string;
  category: string;
  isRequired: boolean;
  isKey: boolean;
  checks: string | null;
  label: string | null;
};

/** `marks` are values that only the victim's rows hold, each with its column. */
export type Victim = { id: string; email: string; marks: Map<string, string>; unseeded: string[] };

const newMark = () => `zq${randomInt(36 ** 5, 36 ** 6).toString(36)}`;

/** A value that the column's type and checks are likely to take. */
function plainValue({ type, category, checks, label, isKey }: Column, id: string, index: number): string {
  const listed = /(?:ARRAY\[\(?|= )'([^']*)'/.exec(checks ?? "")?.[1];
  const byCategory: Record<string, string> = {
    N: isKey ? String(NUMERIC_KEY) : (/>= \(?(\d+)/.exec(checks ?? "")?.[1] ?? "1"),
    S: listed ?? (isKey ? id : "abc"),
    B: "false",
    // Later columns get later times, for a check that an end follows a start.
    D: new Date(Date.now() + index * 90_060_000).toISOString().replace("T", " "),
    T: "1 hour",
    R: "empty",
    E: label ?? "",
  };
  return type === "uuid" ? id : (byCategory[category] ?? "{}");
}

function markFor({ name, type, category, isKey, checks }: Column): string | undefined {
  if (isKey || /= ANY|= '/.test(checks ?? "") || /\(\d\)/.test(type)) {
    return undefined;
  }
  if (category === "S") {
    return /mail/i.test(name) ? `${newMark()}@example.com` : newMark();
  }
  if (/^(integer|bigint|numeric|double precision)$/.test(type)) {
    return String(randomInt(7_000_000, 8_000_000));
  }
  return /^jsonb?$/.test(type) ? JSON.stringify(newMark()) : undefined;
}

/** A row with as many marks as the table's rules allow. Gives the marks, or nothing if it takes no row. */
async function seedTable(scratch: ScratchBackend, table: string, columns: Column[], id: string) {
  const attempts = [() => true, ({ checks }: Column) => !checks];
  for (const mayMark of attempts) {
    const cells = columns.flatMap((column, index) => {
      const mark = mayMark(column) ? markFor(column) : undefined;
      const isWanted = mark || column.isRequired || column.isKey || column.type === "uuid";
      return isWanted ? [{ column, mark, value: mark ?? plainValue(column, id, index) }] : [];
    });
    const names = cells.map(({ column }) => identifier(column.name));
    const values = cells.map(({ value }) => literal(value));
    const insert = `insert into public.${identifier(table)} (${names}) overriding system value values (${values})`;
    try {
      // As a replica, so that neither a trigger nor a reference to a row that comes later refuses it.
      await scratch.query(
        `do ${literal(`begin set local session_replication_role = replica; ${insert}; end`)}`,
      );
      return cells.flatMap(({ column, mark }): [string, string][] =>
        mark ? [[mark.replaceAll('"', ""), `${table}.${column.name}`]] : [],
      );
    } catch (error) {
      if (!(error instanceof RequestError) || error.status >= 500) {
        throw error;
      }
    }
  }
  return undefined;
}

/** A user who has one row in each table. */
export async function seedVictim(scratch: ScratchBackend): Promise<Victim> {
  const [id, email] = [crypto.randomUUID(), `${newMark()}@example.com`];
  const user = `insert into auth.users (id, email, aud, role, email_confirmed_at, created_at)
    values ('${id}', '${email}', 'authenticated', 'authenticated', now(), now())`;
  await scratch.query(`do $$ begin set local session_replication_role = replica; ${user}; end $$`);
  const victim: Victim = { id, email, marks: new Map([[email, "auth.users.email"]]), unseeded: [] };
  for (const [table, columns] of Map.groupBy(
    (await scratch.query(COLUMNS)) as Column[],
    ({ table }) => table,
  )) {
    const marks = await seedTable(scratch, table, columns, id);
    victim.unseeded.push(...(marks ? [] : [table]));
    victim.marks = new Map([...victim.marks, ...(marks ?? [])]);
  }
  return victim;
}
