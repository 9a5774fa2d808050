import { scanSync } from "libpg-query";
import type { SqlFile } from "../schemas.ts";
import { declaredIn, type Openings } from "../sql/openings.ts";
import { reachOutside } from "../sql/routing.ts";
import { lineAfter, ParseError, plainSql, type Statement, splitStatements } from "../sql/statements.ts";
import { abandonsTransaction } from "../sql/transactional.ts";

/** Text that is never sent to a database. */
export interface Flaw {
  line: number;
  text: string;
  message: string;
  fix: string;
}

export interface Migration {
  name: string;
  sql: string;
  /** Those that parse and stay inside the database. */
  statements: Statement[];
  flaws: Flaw[];
  openings: Openings;
}

export function parseMigration({ name, sql: source }: SqlFile): Migration {
  const sql = plainSql(source);
  const flaws: Flaw[] = [];
  const parsed = <T>(text: string, firstLine: number, parse: (text: string) => T): T | undefined => {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof ParseError)) {
        throw error;
      }
      const message = `It doesn't parse: ${error.message}.`;
      flaws.push({
        line: firstLine + error.line - 1,
        text,
        message,
        fix: "Correct the syntax on that line.",
      });
      return undefined;
    }
  };
  let statements = parsed(sql, 1, splitStatements);
  const pieces = statements ? [] : piecesOf(sql);
  if (pieces.length > 0) {
    flaws.length = 0;
    statements = pieces.flatMap(({ text, line }) =>
      (parsed(text, line, splitStatements) ?? []).map((each) => ({ ...each, line: line + each.line - 1 })),
    );
  }
  const openings = (statements && parsed(sql, 1, declaredIn)) ?? new Map();
  const safe = (statements ?? []).filter((statement) => {
    const flaw = flawIn(statement);
    flaws.push(...(flaw ? [{ ...flaw, line: statement.line, text: statement.text }] : []));
    return !flaw;
  });
  return { name, sql, statements: safe, flaws: flaws.sort((a, b) => a.line - b.line), openings };
}

/** The text between semicolons, so that one syntax error costs one statement. None if even the lexer fails. */
function piecesOf(sql: string): { text: string; line: number }[] {
  const bytes = Buffer.from(sql);
  let ends: number[];
  try {
    ends = sql.includes("\0")
      ? []
      : scanSync(sql).tokens.flatMap(({ text, end }) => (text === ";" ? end : []));
  } catch {
    return [];
  }
  let line = 1;
  return (ends.length > 0 ? [...ends, bytes.length] : []).map((end, place) => {
    const piece = { text: bytes.toString("utf8", ends[place - 1] ?? 0, end), line };
    line += lineAfter(piece.text) - 1;
    return piece;
  });
}

function flawIn(statement: Statement): Pick<Flaw, "message" | "fix"> | undefined {
  const reach = reachOutside(statement.node);
  if (reach) {
    return { message: `It reaches outside the database: ${reach}.`, fix: "Remove the statement." };
  }
  const fix = "Remove ROLLBACK and PREPARE TRANSACTION: a migration is applied whole or not at all.";
  return abandonsTransaction(statement) ? { message: "It abandons its transaction.", fix } : undefined;
}
