import { hasSqlDetails, type Node, parseSync } from "libpg-query";
import { literal } from "./quote.ts";

export interface Statement {
  node: Node;
  text: string;
  line: number;
  /** Byte offsets in the file's UTF-8 form. The end is before the semicolon. */
  start: number;
  end: number;
}

export class ParseError extends Error {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

const PSQL_COMMAND = /^\\(restrict|unrestrict|connect|c|set|echo|encoding)\b.*$/gm;
const COPY_BLOCK = /^copy ([^\n;]+) from stdin;\n((?:.*\n)*?)\\\.$/gim;
const COPY_ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Turns a file as an editor or pg_dump saved it into plain SQL with the same line numbers. */
export function plainSql(source: string): string {
  const text = source
    .replace(/^\uFEFF/gm, "")
    .replace(/\r\n?/g, "\n")
    .toWellFormed();
  if (!/^\\/m.test(text) || parses(text)) {
    return text;
  }
  return text.replace(COPY_BLOCK, copyAsInsert).replace(PSQL_COMMAND, "");
}

export function splitStatements(sql: string): Statement[] {
  if (sql.includes("\0")) {
    throw new ParseError("it contains a NUL character", lineAfter(sql.slice(0, sql.indexOf("\0"))));
  }
  const bytes = Buffer.from(sql);
  let line = 1;
  let counted = 0;
  return parseTree(sql).flatMap(({ stmt, stmt_location: start = 0, stmt_len: length }) => {
    for (; counted < start; counted += 1) {
      line += Number(bytes[counted] === 0x0a);
    }
    const end = length ? start + length : bytes.length;
    return stmt ? [{ node: stmt, text: bytes.toString("utf8", start, end), line, start, end }] : [];
  });
}

export function parses(sql: string): boolean {
  try {
    parseTree(sql);
    return true;
  } catch {
    return false;
  }
}

function parseTree(sql: string): { stmt?: Node; stmt_location?: number; stmt_len?: number }[] {
  try {
    return sql.trim() === "" ? [] : (parseSync(sql).stmts ?? []);
  } catch (error) {
    if (!hasSqlDetails(error)) {
      throw new ParseError("it is nested too deeply", 1);
    }
    // Postgres counts positions in code points.
    const before = [...sql].slice(0, error.sqlDetails?.cursorPosition ?? 0).join("");
    const line = lineAfter(before);
    throw new ParseError(error.message.slice(0, 200) + oddCharacterIn(sql.split("\n")[line - 1] ?? ""), line);
  }
}

/** Names a character that text picks up from a web page or a word processor, and that looks like plain SQL. */
export function oddCharacterIn(text: string): string {
  const [odd] = /[^\P{Zs} ]|[\u200B\u2060\uFEFF‘’“”]/u.exec(text) ?? [];
  const what = /[‘’“”]/.test(odd ?? "")
    ? "a curly quote"
    : odd === "\u00A0"
      ? "a no-break space"
      : "an unusual space";
  const code = odd?.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return odd ? `. There is ${what} (U+${code}) here: type a plain one in its place` : "";
}

/** The line on which whatever follows this text begins. */
export function lineAfter(text: string): number {
  return text.split("\n").length;
}

function copyAsInsert(_block: string, target: string, data: string): string {
  const rows = data.split("\n").slice(0, -1);
  const values = rows.map((row) => `(${row.split("\t").map(copyField).join(", ")})`);
  return rows.length === 0
    ? "\n"
    : `insert into ${target} overriding system value values\n${values.join(",\n")}\n;`;
}

function copyField(field: string): string {
  const value = field.replace(/\\(.)/g, (_escape, letter: string) => COPY_ESCAPES[letter] ?? letter);
  return literal(field === "\\N" ? null : value).replaceAll("\n", "\\n");
}
