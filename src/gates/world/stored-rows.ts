// What a person's requests really changed in the tables, also through triggers and functions.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { marksIn } from "../../browser/agreements/agreement.ts";
import type { Cells, TableChange } from "../../browser/world.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Row } from "./exchange.ts";

/** Of a larger table, it is known only whether it changed. */
const MAX_ROWS = 300;
const MAX_REPORTED = 20;
const MOMENT = /^\d{4}-\d\d-\d\dT/;

const TABLES = `
  select relname as name, coalesce((
    select json_agg(attname) from pg_constraint join pg_attribute on attrelid = conrelid and attnum = any (conkey)
    where conrelid = pg_class.oid and contype = 'p'), '[]') as key
  from pg_class where relnamespace = 'public'::regnamespace and relkind = 'r'`;

type Table = { name: string; key: string[] };
type Content = { stamp: string; rows?: Row[] };

const isTyped = (value: unknown): value is string => typeof value === "string" && marksIn(value).length > 0;

const textOf = (value: unknown): string =>
  typeof value === "object" && value !== null ? JSON.stringify(value) : `${value ?? ""}`;

const cellsOf = (row?: Row): Cells | undefined =>
  row && Object.fromEntries(Object.entries(row).map(([column, value]) => [column, textOf(value)]));

function changeBetween({ name, key }: Table, before?: Row[], after?: Row[], caller?: string): TableChange {
  const byKey = (rows: Row[] = []) =>
    new Map(rows.map((row) => [JSON.stringify(key.map((column) => row[column])), row]));
  const [old, now] = before && after && key.length > 0 ? [byKey(before), byKey(after)] : [byKey(), byKey()];
  const rows = [...new Set([...now.keys(), ...old.keys()])]
    .map((id) => ({ was: old.get(id), is: now.get(id) }))
    .filter(({ was, is }) => JSON.stringify(was) !== JSON.stringify(is));
  const added = rows.flatMap(({ was, is }) => (is && !was ? [is] : []));
  const contents = added
    .filter((row) => Object.values(row).some(isTyped))
    .map((row) =>
      Object.entries(row).filter(([column, value]) => !key.includes(column) && !MOMENT.test(`${value}`)),
    )
    .map((cells) => JSON.stringify(cells));
  const ownValues = (all: Map<string, Row>) =>
    [...all.values()]
      .map(Object.values)
      .flatMap((cells) => (cells.includes(caller) ? cells.map(String) : []));
  const kept = ownValues(now);
  return {
    table: name,
    lostByCaller: ownValues(old).filter((value) => !kept.includes(value)),
    added: added.length,
    updated: rows.filter(({ was, is }) => was && is).length,
    removed: rows.filter(({ is }) => !is).length,
    hasTwins: new Set(contents).size < contents.length,
    rows: rows.slice(0, MAX_REPORTED).map(({ was, is }) => ({ was: cellsOf(was), now: cellsOf(is) })),
  };
}

export class StoredRows {
  readonly #scratch: ScratchBackend;
  #tables: Promise<Table[]> | undefined;
  /** As last read. A table is read again only if its stamp is another. */
  #latest = new Map<string, Content>();
  #before: Promise<Map<string, Content>> | undefined;
  #caller: string | undefined;

  constructor(scratch: ScratchBackend) {
    this.#scratch = scratch;
  }

  /** Call it before each request that may write. */
  async watch(caller?: string): Promise<void> {
    this.#caller = caller;
    this.#before ??= this.#read();
    await this.#before;
  }

  /** After a reset, the same stamp may stand for other rows. */
  forget(): void {
    this.#before = undefined;
    this.#latest = new Map();
  }

  /** What has changed since this was last called. */
  async take(): Promise<TableChange[]> {
    const before = await this.#before;
    this.#before = undefined;
    const now = before && (await this.#read());
    return ((await this.#tables) ?? []).flatMap((table) => {
      const [was, is] = [before?.get(table.name), now?.get(table.name)];
      return was?.stamp === is?.stamp ? [] : [changeBetween(table, was?.rows, is?.rows, this.#caller)];
    });
  }

  async #read(): Promise<Map<string, Content>> {
    this.#tables ??= this.#scratch.query(TABLES) as Promise<Table[]>;
    const known = this.#latest;
    // Each write gives its row the number of a new transaction.
    const selects = (await this.#tables).map(({ name }) => {
      const table = `public.${identifier(name)}`;
      return `select ${literal(name)} as name, stamp,
        case when size <= ${MAX_ROWS} and stamp <> ${literal(known.get(name)?.stamp ?? "")}
          then (select coalesce(jsonb_agg(whole.*), '[]') from ${table} whole) end as rows
        from (select count(*) as size, concat(count(*), ' ', sum(xmin::text::bigint)) as stamp from ${table}) facts`;
    });
    const all = selects.length > 0 ? await this.#scratch.query(selects.join(" union all ")) : [];
    this.#latest = new Map(
      (all as (Content & { name: string })[]).map(({ name, ...content }) => {
        const earlier = known.get(name);
        return [name, earlier?.stamp === content.stamp ? earlier : content];
      }),
    );
    return this.#latest;
  }
}
