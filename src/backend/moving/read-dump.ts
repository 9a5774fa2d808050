// Takes the rows out of what pg_dump or `supabase db dump` wrote. None of its SQL is run.
import { loadModule, type Node, type RangeVar } from "libpg-query";
import { RequestError } from "../../platform/errors.ts";
import { textOf } from "../../platform/text.ts";
import { lineAfter, ParseError, splitStatements } from "../../rls/sql/statements.ts";
import { namesIn, nodesOf } from "../../rls/sql/tree.ts";
import { type Cargo, isCarried, isPlatforms, type Rows } from "./cargo.ts";

const BOUNDARY = /--.*|^\\.*|\/\*|\bE'|['";]|\$(?:[A-Za-z_]\w*)?\$/gm;
const HOLDS_ROWS = /^(copy|insert|create\s+table|select\s+(pg_catalog\.)?setval)\b/i;
const ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

type Dumped = Pick<Cargo, "tables" | "sequences">;

export const invalidDump = (why: string) =>
  new RequestError(400, "invalid_dump", `Nothing was changed. ${why}`);

const cutOff = () => invalidDump("The dump is cut off in the middle of a statement. Make it again.");

/** Each statement, with the lines of data that follow a COPY. */
function* statementsIn(text: string): Generator<{ sql: string; start: number; data?: string }> {
  const boundary = new RegExp(BOUNDARY);
  let start = 0;
  for (let found = boundary.exec(text); found; found = boundary.exec(text)) {
    const [token] = found;
    const skipPast = (end: string) => {
      const at = text.indexOf(end, boundary.lastIndex);
      boundary.lastIndex = at + end.length;
      return at >= 0;
    };
    if (token === ";") {
      const sql = text.slice(start, found.index).trimStart();
      const isCopy = /^copy\b/i.test(sql);
      if (isCopy && !skipPast("\n\\.")) {
        throw cutOff();
      }
      const data = isCopy
        ? text.slice(text.indexOf("\n", found.index) + 1, boundary.lastIndex - 2)
        : undefined;
      yield { sql, start: found.index - sql.length, data };
      start = boundary.lastIndex;
      continue;
    }
    if (token === "E'") {
      const rest = /[^'\\]*(?:(?:\\[\s\S]|'')[^'\\]*)*'/y;
      rest.lastIndex = boundary.lastIndex;
      boundary.lastIndex = rest.test(text) ? rest.lastIndex : text.length;
    } else if (!/^(--|\\)/.test(token) && !skipPast(token === "/*" ? "*/" : token)) {
      throw cutOff();
    }
    // Comments before a statement are no part of it.
    start =
      /^(--|\\|\/\*)/.test(token) && !text.slice(start, found.index).trim() ? boundary.lastIndex : start;
  }
  if (HOLDS_ROWS.test(text.slice(start).trim())) {
    throw cutOff();
  }
}

function copiedValue(field: string): string | null {
  return field === "\\N"
    ? null
    : field.replace(/\\(.)/g, (_escape, letter: string) => ESCAPES[letter] ?? letter);
}

/** Undefined for what is no constant. */
function constantOf(node: Node | undefined): string | null | undefined {
  if (node && "TypeCast" in node) {
    return constantOf(node.TypeCast.arg);
  }
  if (!node || !("A_Const" in node)) {
    return node && "SetToDefault" in node ? null : undefined;
  }
  const { sval, ival, fval, boolval, bsval } = node.A_Const;
  const number = ival && `${ival.ival ?? 0}`;
  return (
    (sval && (sval.sval ?? "")) ??
    number ??
    fval?.fval ??
    (boolval && `${!!boolval.boolval}`) ??
    bsval?.bsval ??
    null
  );
}

const fullName = (relation?: RangeVar) => `${relation?.schemaname ?? "public"}.${relation?.relname}`;

function addRows({ tables }: Dumped, table: string, given: Rows): void {
  const known = tables.get(table);
  const { columns, rows } =
    known?.rows.length || given.columns.length === 0 ? (known ?? given) : { ...given, rows: [] };
  if (columns.length === 0 || (given.columns.length > 0 && `${columns}` !== `${given.columns}`)) {
    throw invalidDump(
      `The rows of ${table} don't all name the same columns. Dump with --column-inserts, or with COPY.`,
    );
  }
  for (const row of given.rows) {
    if (row.length !== columns.length) {
      throw invalidDump(
        `A row of ${table} has ${row.length} values for ${columns.length} columns. Make the dump again, and don't edit it.`,
      );
    }
    rows.push(row);
  }
  tables.set(table, { columns, rows });
}

function take(dumped: Dumped, node: Node, data = ""): void {
  if ("CopyStmt" in node && isCarried(fullName(node.CopyStmt.relation))) {
    const rows = data
      .split("\n")
      .slice(0, -1)
      .map((line) => line.split("\t").map(copiedValue));
    addRows(dumped, fullName(node.CopyStmt.relation), { columns: namesIn(node.CopyStmt.attlist), rows });
  } else if ("InsertStmt" in node && isCarried(fullName(node.InsertStmt.relation))) {
    const { relation, cols, selectStmt } = node.InsertStmt;
    const lists = selectStmt && "SelectStmt" in selectStmt ? selectStmt.SelectStmt.valuesLists : undefined;
    const rows = lists?.map((list) => ("List" in list ? (list.List.items ?? []) : []).map(constantOf));
    if (!rows?.every((row): row is Rows["rows"][number] => !row.includes(undefined))) {
      throw invalidDump(
        `An INSERT into ${fullName(relation)} computes its values, so this is a script and no dump. Run it under Database > SQL.`,
      );
    }
    addRows(dumped, fullName(relation), {
      columns: nodesOf(cols, "ResTarget").map(({ name = "" }) => name),
      rows,
    });
  } else if ("CreateStmt" in node && isCarried(fullName(node.CreateStmt.relation))) {
    const table = fullName(node.CreateStmt.relation);
    const columns = nodesOf(node.CreateStmt.tableElts, "ColumnDef").map(({ colname = "" }) => colname);
    dumped.tables.set(table, dumped.tables.get(table) ?? { columns, rows: [] });
  } else if ("SelectStmt" in node) {
    const [name, value, isUsed] = (nodesOf(node, "FuncCall")[0]?.args ?? []).map(constantOf);
    if (name && value && isUsed !== "false" && !isPlatforms(name.replaceAll('"', ""))) {
      dumped.sequences.set(name.replaceAll('"', ""), value);
    }
  }
}

export async function readDumps(files: Buffer[]): Promise<Dumped> {
  await loadModule();
  const dumped: Dumped = { tables: new Map(), sequences: new Map() };
  for (const bytes of files) {
    if (bytes.toString("latin1", 0, 5) === "PGDMP") {
      throw invalidDump(
        "This is pg_dump's custom format. Turn it into SQL: pg_restore --data-only -f data.sql <file>",
      );
    }
    const saved = textOf(bytes);
    // Where the file's own lines end in LF, a CR belongs to a value.
    const text = /^[^\n]*\r\n/.test(saved) ? saved.replaceAll("\r\n", "\n") : saved;
    for (const { sql, start, data } of statementsIn(text)) {
      try {
        for (const { node } of HOLDS_ROWS.test(sql) ? splitStatements(sql) : []) {
          take(dumped, node, data);
        }
      } catch (error) {
        const line = error instanceof ParseError && lineAfter(text.slice(0, start)) + error.line - 1;
        throw line ? invalidDump(`Line ${line} of the dump is not Postgres's SQL.`) : error;
      }
    }
  }
  if (![...dumped.tables.values()].some(({ rows }) => rows.length > 0)) {
    throw invalidDump(
      "The file holds no rows. Make it with `supabase db dump --data-only`, or name a table to load a CSV into.",
    );
  }
  return dumped;
}
