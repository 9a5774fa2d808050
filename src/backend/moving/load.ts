// Puts a cargo into a database. Its rows wait in a table of their own, and then go in with one transaction.
import { readFileSync } from "node:fs";
import type { DataImport } from "../../api/backend.ts";
import { literal } from "../../rls/sql/quote.ts";
import type { Query } from "../sql/database.ts";
import { type Column, columnList, type Table, tablesOf } from "../sql/tables.ts";
import {
  BUCKETS,
  type Cargo,
  cannotMove,
  type FileName,
  IDENTITIES,
  isPlatforms,
  OBJECTS,
  type Rows,
  USERS,
} from "./cargo.ts";
import { countsOf } from "./read-database.ts";
import { catchUpCountersSql, setCountersSql } from "./sequences.ts";

const CHECK_LINKS = readFileSync(new URL("./check-links.sql", import.meta.url), "utf8");
const REQUEST_BYTES = 2 ** 19;
/** What a pending link or code needs. Supabase's Auth can't read a user who has null there. */
const TOKEN = /^(\w+_token|email_change|phone_change|email_change_token_(new|current))$/;
const EMAIL_IDENTITIES = `insert into auth.identities (provider_id, user_id, identity_data, provider, created_at, updated_at)
  select id::text, id, jsonb_build_object('sub', id, 'email', email), 'email', now(), now() from auth.users u
  where email is not null and not exists (select from auth.identities where user_id = u.id)`;

export type Target = {
  /** Hosted Supabase keeps the rows of its files itself, and lets no SQL delete them. */
  isHosted: boolean;
  query: Query;
  /** Gives the `version` for the file's row, if the row is ours to write. */
  store(file: FileName, bytes: Buffer, metadata: string | null): Promise<string | undefined>;
};

type Load = { table: Table; given: Rows };

function loadsFor(cargo: Cargo, tables: Table[]): Load[] {
  const homeless: string[] = [];
  const loads = [...cargo.tables].flatMap(([name, given]) => {
    const table = tables.find((each) => each.name === name);
    const isLost = (column: string, place: number) =>
      !table?.columns.some((each) => each.name === column) && given.rows.some((row) => row[place] !== null);
    // Supabase's own tables gain columns with each release, which no app reads.
    const lost = isPlatforms(name) ? [] : given.columns.filter(isLost);
    homeless.push(...(table ? lost.map((column) => `${name}.${column}`) : lost.length > 0 ? [name] : []));
    return table ? [{ table, given }] : [];
  });
  if (homeless.length > 0) {
    throw cannotMove(
      `The app's database has no place for ${homeless.join(", ")}. Add them with a migration first, or leave them out.`,
    );
  }
  return loads;
}

/** A value too long for its column must fail, where a cast would cut it. */
const typeFor = ({ type }: Column) => type.replace(/^character( varying)?\(\d+\)/, "text");

function selectionOf(
  { table, given }: Load,
  stage: string,
  isHosted: boolean,
): { columns: Column[]; select: string } {
  const fixed = ({ name }: Column) =>
    table.name !== USERS
      ? undefined
      : name === "instance_id"
        ? "'00000000-0000-0000-0000-000000000000'::uuid"
        : TOKEN.test(name)
          ? literal(isHosted ? "" : null)
          : undefined;
  const columns = table.columns.filter((column) => fixed(column) || given.columns.includes(column.name));
  const values = columns.map(
    (column) => fixed(column) ?? `(line ->> ${given.columns.indexOf(column.name)})::${typeFor(column)}`,
  );
  const select = `select ${values} from ${stage} waiting, jsonb_array_elements(waiting.page::jsonb) line where waiting.name = ${literal(table.name)}`;
  return { columns, select };
}

function insertSql(load: Load, stage: string, isHosted: boolean): string {
  const { columns, select } = selectionOf(load, stage, isHosted);
  const { name, sql } = load.table;
  const count = load.given.rows.length;
  if (name === OBJECTS && isHosted) {
    const kept = columns.filter((column) => /^(owner|owner_id|created_at|user_metadata)$/.test(column.name));
    return `update ${sql} stored set (${columnList(kept)}) = (select ${kept.map((column) => `given.${column.name}`)})
      from (${select}) given (${columnList(columns)}) where (stored.bucket_id, stored.name) = (given.bucket_id, given.name)`;
  }
  const insert = `insert into ${sql} (${columnList(columns)}) overriding system value ${select}`;
  const differs = `begin if (select count(*) from only ${sql}) <> ${count} then raise exception '% did not get all of its rows', ${literal(name)}; end if; end`;
  return name === BUCKETS
    ? `${insert} on conflict do nothing`
    : `delete from only ${sql}; ${insert}; do ${literal(differs)}`;
}

async function putOnStage({ query }: Target, stage: string, loads: Load[]): Promise<void> {
  let pages: string[] = [];
  let size = 0;
  const send = async () => {
    await (pages.length > 0 && query(`insert into ${stage} values ${pages}`));
    [pages, size] = [[], 0];
  };
  for (const { table, given } of loads) {
    let lines: string[] = [];
    for (const row of given.rows) {
      lines.push(JSON.stringify(row));
      size += lines.at(-1)?.length ?? 0;
      if (size >= REQUEST_BYTES || row === given.rows.at(-1)) {
        pages.push(`(${literal(table.name)}, ${literal(`[${lines}]`)})`);
        lines = [];
        await (size >= REQUEST_BYTES && send());
      }
    }
  }
  await send();
}

/** The rows of the files whose bytes are there, once those are stored. */
async function storedFiles({ columns, rows }: Rows, cargo: Cargo, target: Target): Promise<Rows> {
  const at = (row: Rows["rows"][number], name: string) => row[columns.indexOf(name)] ?? null;
  const stored: Rows["rows"] = [];
  for (const row of rows) {
    const file = { bucket: at(row, "bucket_id") ?? "", name: at(row, "name") ?? "" };
    const bytes = await cargo.file(file, at(row, "version"));
    if (bytes) {
      stored.push([(await target.store(file, bytes, at(row, "metadata"))) ?? null, ...row]);
    }
  }
  // Of two columns with one name, the first counts.
  return { columns: ["version", ...columns], rows: stored };
}

/** What loading would do. It rejects if the database has no place for some of it. */
export async function planLoad(
  cargo: Cargo,
  { query, isHosted }: Target,
): Promise<{ loads: Load[]; outcome: DataImport }> {
  const loads = loadsFor(cargo, await tablesOf(query));
  const counts = await countsOf(
    query,
    loads.map(({ table }) => table),
  );
  const isKept = (name: string) => name === BUCKETS || (name === OBJECTS && isHosted);
  const tables = loads
    .map(({ table: { name }, given }) => ({
      name,
      rows: given.rows.length,
      replaces: isKept(name) ? 0 : (counts.get(name) ?? 0),
    }))
    .filter(({ name, rows, replaces }) => rows + replaces > 0 && name !== IDENTITIES);
  return { loads, outcome: { isDone: false, tables, notes: [] } };
}

/** Each table that the cargo names gets its rows in place of its own. No trigger fires, since their work is in the rows. */
export async function load(cargo: Cargo, target: Target): Promise<DataImport> {
  const { query, isHosted } = target;
  const { loads, outcome } = await planLoad(cargo, target);
  const named = (name: string) => loads.filter(({ table }) => table.name === name);
  const stage = isHosted ? "stagewright_move.pages" : "pg_temp.stagewright_pages";
  const clear = isHosted ? "drop schema if exists stagewright_move cascade" : `drop table if exists ${stage}`;
  const rest = loads.filter(({ table }) => table.name !== BUCKETS && table.name !== OBJECTS);
  const [objects] = named(OBJECTS);
  await query(
    `${clear}; ${isHosted ? "create schema stagewright_move;" : ""} create table ${stage} (name text, page text)`,
  );
  try {
    await putOnStage(target, stage, [...named(BUCKETS), ...rest]);
    const buckets = named(BUCKETS).map((each) => insertSql(each, stage, isHosted));
    await (isHosted && buckets[0] && query(buckets[0]));
    const files = objects ? [{ ...objects, given: await storedFiles(objects.given, cargo, target) }] : [];
    const stored = files[0]?.given.rows.length ?? 0;
    await putOnStage(target, stage, files);
    const hasUsers = named(USERS).length > 0;
    const ended = isHosted
      ? [IDENTITIES]
      : [IDENTITIES, "auth.refresh_tokens", "auth.sessions", "auth.mailed_links"];
    await query(
      [
        "set local session_replication_role = replica; set local search_path = public, extensions",
        ...(hasUsers ? ended.map((table) => `delete from ${table}`) : []),
        ...buckets,
        ...[...rest, ...(stored > 0 ? files : [])].map((each) => insertSql(each, stage, isHosted)),
        ...(hasUsers ? [EMAIL_IDENTITIES] : []),
        CHECK_LINKS,
        setCountersSql(cargo.sequences),
        catchUpCountersSql(rest.map(({ table }) => table.sql)),
      ].join(";\n"),
    );
    const lacking = (objects?.given.rows.length ?? 0) - stored;
    const note = `${lacking} of the files were left out, because only their names were there. Zip the dump with a folder for each bucket, or take them from the Supabase project.`;
    const tables = outcome.tables.map((each) =>
      each.name === OBJECTS ? { ...each, rows: stored, replaces: stored && each.replaces } : each,
    );
    return { isDone: true, tables, notes: lacking > 0 ? [note] : [] };
  } finally {
    await query(clear).catch(() => {});
  }
}
