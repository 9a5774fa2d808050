// A database in a form that PGlite and a server both load: a head with the schema, and then pages of rows.
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { RequestError } from "../../platform/errors.ts";
import { identifier } from "../../rls/sql/quote.ts";
import { HELD, type Held, runFiles } from "./apply.ts";
import { type AppDatabase, ask, LONG_STATEMENT_MS, queryOn, sql } from "./database.ts";
import { DESCRIBE, type Described, schemaSql } from "./describe.ts";
import { columnList, type Page, pagesOf, tablesOf, typedRows } from "./tables.ts";

const OUTLINE = `set search_path = pg_catalog; ${readFileSync(new URL("./outline.sql", import.meta.url), "utf8")}`;
const SEQUENCES = `select format('%I.%I', schemaname, sequencename) as name, last_value::text as value from pg_sequences
  where last_value is not null and schemaname !~ '^stagewright'`;
const STALE_VIEWS =
  "select oid::regclass::text as name from pg_class where relkind = 'm' and relispopulated order by oid";
const SLOW = { timeoutMs: LONG_STATEMENT_MS };

type Head = {
  held: Held[];
  described: string;
  outline: string[];
  sequences: { name: string; value: string }[];
};

export type TakePart = (part: Buffer) => Promise<void>;

const pack = (value: Head | Page) => promisify(gzip)(JSON.stringify(value), { level: 1 });
const unpack = async <Value>(part: Buffer): Promise<Value> =>
  JSON.parse((await promisify(gunzip)(part)).toString());

/** Reads the whole database as it is at one moment. */
export function dump(database: AppDatabase, take: TakePart): Promise<void> {
  return database.use("admin", async (connection) => {
    const query = queryOn(connection, SLOW);
    await query(
      "begin isolation level repeatable read read only; set local idle_in_transaction_session_timeout = 0",
    );
    const tables = await tablesOf(query);
    const head: Head = {
      held: await query(HELD),
      described: schemaSql(await query<Described>(DESCRIBE)),
      outline: (await query<{ part: string }>(OUTLINE)).map(({ part }) => part),
      sequences: await query(SEQUENCES),
    };
    await take(await pack(head));
    for (const { name: table, sql: from, columns } of tables) {
      const names = columns.map(({ name }) => name);
      for await (const json of pagesOf(query, names.map(identifier), `only ${from}`)) {
        await take(await pack({ table, columns: names, json }));
      }
    }
  });
}

/** What one of the two has and the other lacks. Supabase's own part may be newer than the dump's, and so have more. */
async function differences(database: AppDatabase, wanted: string[]): Promise<string[]> {
  const extra = (await ask<{ part: string }>(database, OUTLINE)).map(({ part }) => part);
  const missing = wanted.filter((part) => {
    const index = extra.indexOf(part);
    return index < 0 || extra.splice(index, 1).length === 0;
  });
  const isOwn = (part: string) => !/\b(auth|storage|realtime|cron|net|vault|supabase_functions)\./.test(part);
  return [
    ...missing.filter((part) => isOwn(part) || /^(policy|trigger) /.test(part)),
    ...extra.filter(isOwn),
  ];
}

/** The migrations keep what a description of the catalog leaves out. That serves where they build something else. */
async function withSchema(head: Head, empty: () => Promise<AppDatabase>): Promise<AppDatabase> {
  const history = head.held.every((each) => each.sql !== null)
    ? [head.held.map((each) => each.sql ?? "")]
    : [];
  let faults: string[] = [];
  for (const scripts of [...history, [head.described]]) {
    const database = await empty();
    for (const script of scripts) {
      await runFiles(database, [{ name: "the schema", sql: script }], "old");
    }
    faults = await differences(database, head.outline);
    if (faults.length === 0) {
      return database;
    }
  }
  const message = `The database could not be copied whole, so nothing was changed. These came out otherwise: ${faults.slice(0, 10).join("; ")}. Check with \`stagewright doctor\` that the server has the extensions that the app uses.`;
  throw new RequestError(409, "copy_incomplete", message);
}

/** Fills a new database, which `empty` may be asked to make twice. */
export async function load(parts: AsyncIterable<Buffer>, empty: () => Promise<AppDatabase>): Promise<void> {
  const reader = parts[Symbol.asyncIterator]();
  try {
    const head = await unpack<Head>((await reader.next()).value);
    const database = await withSchema(head, empty);
    await database.use("admin", async (connection) => {
      const query = queryOn(connection, SLOW);
      // No trigger fires and no key is checked: the rows are copied as they are, in any order.
      await query(
        "begin; set local session_replication_role = replica; set local idle_in_transaction_session_timeout = 0",
      );
      const tables = await tablesOf(query);
      await query(tables.map((table) => `delete from only ${table.sql}`).join(";"));
      for (let next = await reader.next(); !next.done; next = await reader.next()) {
        const page = await unpack<Page>(next.value);
        const table = tables.find(({ name }) => name === page.table);
        const columns = page.columns.flatMap(
          (name) => table?.columns.find((column) => column.name === name) ?? [],
        );
        if (!table || columns.length < page.columns.length) {
          throw new RequestError(
            409,
            "copy_incomplete",
            `The copy has no place for the rows of ${page.table}.`,
          );
        }
        await query(`set local search_path = public, extensions;
          insert into ${table.sql} (${columnList(columns)}) overriding system value ${typedRows(page.json, columns)}`);
      }
      for (const { name, value } of head.sequences) {
        await query(sql`select setval(${name}, ${value})`);
      }
      for (const { version, name, hash, sql: text, isBuilding } of head.held) {
        await query(sql`insert into stagewright.migrations (version, name, hash, sql, is_building)
          values (${version}, ${name}, ${hash}, ${text}, ${isBuilding})`);
      }
      for (const { name } of await query<{ name: string }>(STALE_VIEWS)) {
        await query(`refresh materialized view ${name}`);
      }
      await query(`commit; analyze ${tables.map((table) => table.sql)}`);
    });
  } finally {
    await reader.return?.();
  }
}

/** A dump's parts as they are read. The reading waits for whoever takes them, and ends if they stop. */
export async function* dumpParts(database: AppDatabase): AsyncGenerator<Buffer> {
  const { readable, writable } = new TransformStream<Buffer, Buffer>();
  const writer = writable.getWriter();
  const reading = dump(database, (part) => writer.write(part))
    .then(() => writer.close())
    .catch((error) => writer.abort(error));
  try {
    yield* readable;
  } finally {
    await reading;
  }
}
