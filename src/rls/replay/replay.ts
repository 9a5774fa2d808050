import type { SkippedStatement } from "../schemas.ts";
import { routeOf } from "../sql/routing.ts";
import { oddCharacterIn, type Statement } from "../sql/statements.ts";
import { insideTransaction } from "../sql/transactional.ts";
import { awaitedBy, kindOf, missingTableIn, type SqlFailure } from "./failures.ts";
import type { Migration } from "./migration.ts";
import { hoistExtensions, withoutWhatIsMissing } from "./rewrites.ts";

/** A database inside a transaction. Each method rejects with an error that has Postgres's `code`. */
export interface ReplayDatabase {
  /** Runs an author's SQL as Supabase's `postgres`, which is no superuser. */
  asPostgres(sql: string, statement?: Statement): unknown;
  asSuperuser(sql: string): unknown;
  /** Makes, releases or returns to a savepoint. */
  control(sql: string): unknown;
}

/**
 * What a file may get away with. A `new` one applies whole. In an `old` one, whatever fails is skipped. The
 * `latest` is as an old one, but fails on what no database could have taken.
 */
export type Standing = "new" | "latest" | "old";

export interface Skipped extends SkippedStatement {
  text: string;
  /** Absent if it doesn't parse. */
  statement?: Statement;
  /** The table that it needed and didn't find, as the SQL spells it. */
  missingTable?: string;
  /** The bare name of what it lacked, while a later file may yet make that. */
  waitsFor?: string;
}

/** Ends a file. The caller must roll its transaction back. */
export class ReplayError extends Error {
  readonly code: string;
  readonly line: number;
  readonly hint: string | undefined;

  constructor({ code, message, hint }: SqlFailure, line: number) {
    super(message);
    this.code = code;
    this.hint = hint;
    this.line = line;
  }
}

/** The code of a {@link ReplayError} for SQL that was never sent. Its hint is the fix. */
export const FLAWED = "42000";

/** Applies one file. The gate, the embedded backend and import all build their databases with this. */
export async function replayFile(
  database: ReplayDatabase,
  migration: Migration,
  standing: Standing,
): Promise<Skipped[]> {
  const file = migration.name;
  const [flaw] = migration.flaws;
  if (flaw && standing !== "old") {
    throw new ReplayError({ code: FLAWED, message: flaw.message, hint: flaw.fix }, flaw.line);
  }
  const skipped = migration.flaws.map(
    ({ line, text, message }): Skipped => ({ file, line, text, kind: "flawed", reason: message }),
  );
  for (const statement of migration.statements) {
    const { line, text, node } = statement;
    const mustApply = standing === "new" || "TransactionStmt" in node;
    const attempt = (each: Statement): Promise<SqlFailure | undefined> =>
      mustApply ? failureOf(() => run(database, each)) : undoneOnFailure(database, () => run(database, each));
    if (!mustApply && changesRole(statement)) {
      const reason = "It changes the role. What follows was applied as postgres.";
      skipped.push({ file, line, text, statement, kind: "role", reason });
      continue;
    }
    let current: Statement | undefined = statement;
    while (current) {
      const failure = await attempt(current);
      if (!failure) {
        break;
      }
      const kind = kindOf(statement, failure);
      if (mustApply || (standing === "latest" && kind === "invalid")) {
        throw new ReplayError(failure, line);
      }
      current = withoutWhatIsMissing(current, failure);
      const reason = `${failure.message.slice(0, 300)}${oddCharacterIn(failure.message)}.${current ? " The rest of the statement was applied." : ""}`;
      const applied = current && { text: "", statement: undefined };
      const waitsFor = awaitedBy(statement, failure);
      skipped.push({
        file,
        line,
        text,
        statement,
        kind,
        reason,
        waitsFor,
        ...missingTableIn(failure),
        ...applied,
      });
    }
  }
  const deferred = await failureOf(() => database.asPostgres("set constraints all immediate"));
  if (deferred) {
    throw new ReplayError(deferred, migration.statements.at(-1)?.line ?? 1);
  }
  return skipped.sort((a, b) => a.line - b.line);
}

async function run(database: ReplayDatabase, statement: Statement): Promise<void> {
  const { node } = statement;
  const text = insideTransaction(statement);
  const route = routeOf(node);
  if (text === undefined || route === "skip") {
    return;
  }
  // An author's event trigger must not fire with a superuser's rights.
  const privileged = (sql: string): unknown =>
    database.asSuperuser(`set local event_triggers = off; ${sql}\n; set local event_triggers = on`);
  if ("TransactionStmt" in node) {
    await database.control(text);
  } else if (route === "superuser") {
    await privileged(text);
  } else if ("DoStmt" in node) {
    const { extensions, rest } = hoistExtensions(text);
    for (const extension of extensions) {
      await privileged(extension);
    }
    await database.asPostgres(rest, statement);
  } else {
    const sql = text.replace(/^\s*create schema "?public"?\s*$/i, "create schema if not exists public");
    await database.asPostgres(sql, statement);
  }
}

function changesRole({ node }: Statement): boolean {
  return (
    "VariableSetStmt" in node &&
    /^(role|session_authorization)$/.test(node.VariableSetStmt.name ?? "") &&
    routeOf(node) !== "skip"
  );
}

async function undoneOnFailure(
  database: ReplayDatabase,
  work: () => unknown,
): Promise<SqlFailure | undefined> {
  await database.control("savepoint stagewright_statement");
  const failure = await failureOf(work);
  await database.control(
    `${failure ? "rollback to stagewright_statement; " : ""}release stagewright_statement`,
  );
  return failure;
}

async function failureOf(work: () => unknown): Promise<SqlFailure | undefined> {
  try {
    await work();
    return undefined;
  } catch (error) {
    if (error instanceof Error && "code" in error && /^[\dA-Z]{5}$/.test(`${error.code}`)) {
      return error as Error & SqlFailure;
    }
    throw error;
  }
}
