import { PGlite, protocol } from "@electric-sql/pglite";
import { literal } from "../sql/quote.ts";
import { readSql, shadowSetupSql } from "./bootstrap.ts";
import { loadExtensions } from "./extensions.ts";
import { Versions } from "./versions.ts";

export interface Caller {
  role: "postgres" | "anon" | "authenticated";
  claims: Record<string, unknown>;
}

export interface Failure {
  code: string;
  message: string;
  constraint: string;
  column: string;
  context: string;
}

export interface Outcome {
  /** The first column of each row, as text. */
  rows: (string | null)[];
  count: number;
  error?: Failure;
}

export class StatementError extends Error {
  readonly code: string;
  readonly hint: string | undefined;

  constructor(error: { message: string; code?: string; hint?: string }) {
    super(error.message);
    this.code = error.code ?? "";
    this.hint = error.hint;
  }
}

export const ADMIN: Caller = { role: "postgres", claims: {} };

const SESSION =
  "reset all; set max_stack_depth = '200kB'; set search_path = pg_catalog; set timezone = 'UTC'; set track_counts = on";
const SWEEP_AFTER_STATEMENTS = 600;

/** A Postgres in WebAssembly, with files in memory only. Each check is one transaction, never committed. */
export class Shadow {
  /** Set when the session may keep something that a rollback doesn't undo. */
  tainted = false;
  /** Replaced before each examination. */
  versions = new Versions();
  readonly #database: PGlite;
  #unswept = 0;
  #isOpen = false;
  /** Savepoint commands wait for the next statement, to save round trips. */
  #deferred: string[] = [];

  private constructor(database: PGlite) {
    this.#database = database;
  }

  static async create(): Promise<Shadow> {
    const shadow = new Shadow(await PGlite.create({ extensions: await loadExtensions() }));
    for (const sql of shadowSetupSql()) {
      shadow.superuser(sql);
    }
    return shadow;
  }

  static async load(image: Uint8Array): Promise<Shadow> {
    const loadDataDir = new Blob([new Uint8Array(image)], { type: "application/x-gzip" });
    const extensions = await loadExtensions();
    return new Shadow(await PGlite.create({ extensions, loadDataDir, username: "supabase_admin" }));
  }

  async image(): Promise<Uint8Array> {
    return new Uint8Array(await (await this.#database.dumpDataDir("gzip")).arrayBuffer());
  }

  /** Starts from an empty project with Supabase's old default grants. */
  begin(): void {
    this.discard();
    this.sweep();
    this.#isOpen = true;
    this.superuser(`begin; ${readSql("default-grants")}`);
  }

  discard(): void {
    this.#isOpen = false;
    this.#deferred = [];
    this.superuser("rollback");
    this.superuser(`set role none; ${SESSION}; deallocate all; select pg_advisory_unlock_all()`);
  }

  /** Returns to a savepoint, also from a failed statement. */
  recover(savepoint: string): void {
    this.#deferred = [];
    this.superuser(`rollback to ${savepoint}`);
    this.#unswept += 1;
  }

  /** Each migration file gets a new session on a real database. */
  endFile(): void {
    this.superuser(`${SESSION}; close all; discard temp; deallocate all; select pg_advisory_unlock_all()`);
  }

  /** Rolled-back DDL leaves dead catalog rows, and nothing here runs autovacuum. */
  sweep(): void {
    if (!this.#isOpen && this.#unswept > SWEEP_AFTER_STATEMENTS) {
      this.#unswept = 0;
      this.superuser("vacuum");
    }
  }

  /** Only for the gate's own SQL, which must not evaluate anything an author defined. */
  superuser(sql: string): (string | null)[] {
    const rows: (string | null)[] = [];
    let failure: StatementError | undefined;
    let answered = false;
    const bytes = this.#database.execProtocolRawSync(
      protocol.serialize.query([...this.#deferred.splice(0), sql].join(";")),
    );
    new protocol.Parser().parse(bytes, (message) => {
      if (message instanceof protocol.messages.DataRowMessage) {
        rows.push(message.fields[0] ?? null);
      } else if (message instanceof protocol.messages.DatabaseError) {
        failure ??= new StatementError(message);
      }
      answered ||= message.name === "readyForQuery";
    });
    if (failure) {
      this.tainted ||= /^(XX|53)/.test(failure.code);
      throw failure;
    }
    if (!answered) {
      throw new Error("Postgres stopped in the middle of a statement");
    }
    return rows;
  }

  /** For libraries that read the catalog and want typed rows. */
  query(sql: string): Promise<{ rows: unknown[] }> {
    return this.#database.query(sql);
  }

  /** Runs an author's statement as `postgres`. It throws on failure, which ends the transaction. */
  apply(statement: string): void {
    this.#unswept += 1;
    this.superuser(`select gate.apply(${literal(statement)})`);
  }

  /** For a query that writes nothing. */
  read(caller: Caller, sql: string): Outcome {
    return this.#run(caller, sql, "rows");
  }

  /** The same, answered from memory if no row has changed since it was last asked. */
  peek(caller: Caller, sql: string): Outcome {
    return this.versions.remember(JSON.stringify(caller) + sql, undefined, () => this.read(caller, sql));
  }

  /** For a query that may write. */
  call(caller: Caller, sql: string): Outcome {
    return this.#run(caller, sql, "rows and writes");
  }

  /** With `triggers` off, foreign keys are off too. */
  write(caller: Caller, sql: string, triggers = true): Outcome {
    return this.#run(caller, sql, "writes", triggers);
  }

  /** Runs `work` with the cursor `aim` on the row of a table that `where` finds by its place. */
  aimedAt<T>(table: string, where: string, work: () => T): T {
    this.#deferred.push(
      `declare aim cursor for select from ${table} where ${where} for update; move next in aim`,
    );
    const result = work();
    this.#deferred.push("close aim");
    return result;
  }

  /** Runs `work`, then undoes whatever it did. */
  trial<T>(work: () => T): T {
    this.#deferred.push("savepoint trial");
    const version = this.versions.current;
    const result = work();
    this.versions.current = version;
    if (this.#deferred.at(-1) === "savepoint trial") {
      this.#deferred.pop();
    } else {
      this.#deferred.push("rollback to trial; release trial");
    }
    return result;
  }

  #run(
    { role, claims }: Caller,
    sql: string,
    gives: "rows" | "writes" | "rows and writes",
    triggers = true,
  ): Outcome {
    const texts = [role, JSON.stringify(claims), `${claims.sub ?? ""}`, sql].map(literal).join(", ");
    const watched = literal(
      gives === "rows" ? null : `{${this.versions.reachedBy(sql).map(({ oid }) => oid)}}`,
    );
    const [json] = this.superuser(
      `select gate.run(${texts}, ${gives !== "writes"}, ${triggers}, ${watched})`,
    );
    const [outcome, counts] = JSON.parse(json ?? "") as [Outcome, number[]?];
    if (counts) {
      this.versions.wrote(sql, counts);
    }
    return outcome;
  }
}
