import { Unappliable } from "./faults.ts";
import type { SqlFile } from "./schemas.ts";
import { type Shadow, StatementError } from "./shadow/shadow.ts";
import { declaredIn, type Openings } from "./sql/openings.ts";
import { reachOutside, routeOf, unavailableExtension } from "./sql/routing.ts";
import { ParseError, plainSql, type Statement, splitStatements } from "./sql/statements.ts";
import { abandonsTransaction, insideTransaction } from "./sql/transactional.ts";
import { nodesOf } from "./sql/tree.ts";

export interface Migration {
  name: string;
  sql: string;
  statements: Statement[];
  openings: Openings;
}

/** A custom setting, once named, stays defined for the rest of the session. */
const NAMES_A_SETTING =
  /set_config"?\s*\(\s*(?!'(search_path|role|request\.jwt[\w.]*)')|\bset\s+(local\s+|session\s+)?"?\w+"?\."?\w+/i;

export function parseMigration({ name, sql: source }: SqlFile): Migration {
  try {
    const sql = plainSql(source);
    const statements = splitStatements(sql);
    for (const statement of statements) {
      refuseUnsafe(name, statement);
    }
    return { name, sql, statements, openings: declaredIn(sql) };
  } catch (error) {
    if (error instanceof ParseError) {
      throw broken(
        name,
        error.line,
        `It doesn't parse: ${error.message}.`,
        "Correct the syntax on that line.",
      );
    }
    throw error;
  }
}

/** Applies migrations in order to one empty shadow database. */
export class Applier {
  readonly #shadow: Shadow;
  readonly #missingExtensions: string[] = [];

  constructor(shadow: Shadow, defaultGrants: boolean) {
    this.#shadow = shadow;
    shadow.begin(defaultGrants);
    // Supabase allowed this until 2025, so older histories do it.
    shadow.superuser("grant create on schema auth, storage to postgres");
  }

  /** From here on, SQL is held to what hosted Supabase allows today. */
  endHistory(): void {
    this.#shadow.superuser(
      "set local event_triggers = off; revoke create on schema auth, storage from postgres",
    );
    this.#shadow.endFile();
  }

  apply(migration: Migration): void {
    this.#shadow.tainted ||= NAMES_A_SETTING.test(migration.sql);
    this.#shadow.superuser('set search_path = "$user", public, extensions');
    let line = 1;
    try {
      for (const statement of migration.statements) {
        line = statement.line;
        this.#applyStatement(statement);
      }
      this.#shadow.apply("set constraints all immediate");
    } catch (error) {
      throw error instanceof StatementError ? this.#explain(migration.name, line, error) : error;
    }
    this.#shadow.endFile();
    this.#assertRunnersIntact(migration.name);
  }

  #applyStatement(statement: Statement): void {
    const { node } = statement;
    const text = insideTransaction(statement);
    const missing = unavailableExtension(node);
    if (missing) {
      this.#missingExtensions.push(missing);
    }
    const route = routeOf(node);
    if (text === undefined || route === "skip") {
      return;
    }
    if ("TransactionStmt" in node) {
      this.#shadow.superuser(text);
    } else if (route === "superuser") {
      // An author's event trigger must not fire with these rights.
      this.#shadow.superuser(`set local event_triggers = off; ${text}\n; set local event_triggers = on`);
    } else if ("CreateSchemaStmt" in node && /^create schema "?public"?$/i.test(text.trim())) {
      this.#shadow.apply("create schema if not exists public");
    } else if ("SelectStmt" in node && node.SelectStmt.intoClause) {
      // PL/pgSQL's EXECUTE refuses SELECT INTO, but runs it under EXPLAIN.
      this.#shadow.apply(`explain analyze ${text}`);
    } else {
      this.#shadow.apply(text);
    }
  }

  /** REASSIGN OWNED and DROP OWNED reach objects by owner, even in a schema that the author can't see. */
  #assertRunnersIntact(file: string): void {
    const [intact] = this.#shadow.superuser(
      `select count(*) = 4 from pg_proc where pronamespace = 'gate'::regnamespace and prosecdef
       and proname in ('as_' || proowner::regrole, case proowner::regrole::text when 'postgres' then 'apply' end)`,
    );
    if (intact !== "t") {
      throw broken(
        file,
        1,
        "It drops or reassigns all that a Supabase role owns.",
        "Name each object instead.",
      );
    }
  }

  #explain(file: string, line: number, error: StatementError): Unappliable {
    if (this.#missingExtensions.length > 0 && /^(42704|42883|3F000|42P01)$/.test(error.code)) {
      const names = this.#missingExtensions.join(", ");
      return new Unappliable({
        code: "unproven",
        severity: "review",
        object: `${file}:${line}`,
        message: `The shadow database lacks ${names}, so nothing was probed: ${error.message}.`,
        fix: "Do without the extension, or have a person check the policies.",
      });
    }
    return broken(file, line, `It doesn't apply: ${error.message.slice(0, 300)}.`, fixFor(error));
  }
}

/** The shadow can't show this fault itself, because its whole history is one transaction. */
export function refuseEarlyEnumUse(migration: Migration): void {
  const created = nodesOf(migration.statements, "CreateEnumStmt").map((type) =>
    JSON.stringify(type.typeName?.at(-1)),
  );
  const added = new Map<string, string>();
  for (const { node, line } of migration.statements) {
    if ("AlterEnumStmt" in node) {
      const { typeName, newVal, oldVal } = node.AlterEnumStmt;
      const type = JSON.stringify(typeName?.at(-1));
      if (newVal && !oldVal && !created.includes(type)) {
        added.set(newVal, type);
      }
      continue;
    }
    const used = added.size > 0 && nodesOf(node, "A_Const").find(({ sval }) => added.has(sval?.sval ?? "\0"));
    if (used && !/'\s*::\s*text|::\s*text\s*(=|in\b)/i.test(migration.sql)) {
      const message = `The enum value '${used.sval?.sval}' is used in the transaction that adds it, which Postgres refuses.`;
      throw broken(migration.name, line, message, "Add the value in one migration and use it in the next.");
    }
  }
}

function refuseUnsafe(file: string, statement: Statement): void {
  const { node, line } = statement;
  const reach = reachOutside(node);
  if (reach) {
    throw broken(file, line, `It reaches outside the database: ${reach}.`, "Remove the statement.");
  }
  if (abandonsTransaction(statement)) {
    const fix = "Remove ROLLBACK and PREPARE TRANSACTION: a migration is applied whole or not at all.";
    throw broken(file, line, "It abandons its transaction.", fix);
  }
}

function fixFor({ code, message, hint }: StatementError): string {
  const taken = /^(policy|trigger) (".*") for (?:table|relation) (".*") already exists/.exec(message);
  if (taken) {
    return `Drop it first: drop ${taken[1]} if exists ${taken[2]} on ${taken[3]};`;
  }
  if (/already exists/.test(message)) {
    return "An earlier statement or migration made it. Alter it, or use IF NOT EXISTS or OR REPLACE.";
  }
  if (code === "42501" || code === "2D000") {
    return "A migration runs in one transaction as Supabase's postgres role, which is no superuser. Keep to your own objects, and don't change role or commit.";
  }
  return hint?.slice(0, 300) ?? "Correct the statement on that line, and create what it uses before it.";
}

function broken(file: string, line: number, message: string, fix: string): Unappliable {
  return new Unappliable({ code: "broken", severity: "error", object: `${file}:${line}`, message, fix });
}
