/** A write, and those before it that haven't been undone. Without `tables` it may have changed any. */
export type Version = { id: number; tables?: string[]; previous?: Version };

type Watched = { oid: string; sql: string; inherits: boolean };

/** Numbers the states that the rows pass through, so that nothing is read twice in the same state. */
export class Versions {
  current: Version = { id: 0 };
  readonly #watched: Watched[];
  readonly #isolated: Map<string, Watched[]>;
  readonly #answers = new Map<string, unknown>();
  readonly #counts = new Map<Watched, number | undefined>();
  #last = 0;

  /** A write to one of the `isolated` tables reaches no other. */
  constructor(watched: Watched[] = [], isolated: Watched[] = []) {
    this.#watched = watched;
    this.#isolated = new Map(isolated.map((table) => [table.sql, [table]]));
  }

  /** The tables that the statement may write. Counting all for each write would grow with the square of the schema. */
  reachedBy(sql: string): Watched[] {
    const [, table = ""] = /^(?:insert into|update|delete from) (\S+)/.exec(sql) ?? [];
    return this.#isolated.get(table) ?? this.#watched;
  }

  /** `counts` are Postgres's own, of the rows ever written to each table in reach. A rollback doesn't lower them. */
  wrote(sql: string, counts: number[]): void {
    const reached = this.reachedBy(sql);
    const written = reached.filter((table, place) => counts[place] !== this.#counts.get(table));
    reached.forEach((table, place) => {
      this.#counts.set(table, counts[place]);
    });
    if (written.length > 0 || !/^(insert|update|delete|select|call) /.test(sql)) {
      const tables = written.some(({ inherits }) => inherits) ? undefined : written.map((table) => table.sql);
      this.current = { id: ++this.#last, tables, previous: this.current };
    }
  }

  /** Whether the table may have been written since then. */
  changedSince(then: Version, table: string): boolean {
    let version = this.current;
    while (version !== then && version.previous && version.tables?.includes(table) === false) {
      version = version.previous;
    }
    return version !== then;
  }

  /** `read` runs once for each state of `table`, or of the whole database if no table is named. */
  remember<T>(question: string, table: string | undefined, read: () => T): T {
    let version = this.current;
    while (table !== undefined && version.previous && version.tables?.includes(table) === false) {
      version = version.previous;
    }
    const key = `${version.id} ${question}`;
    if (!this.#answers.has(key)) {
      if (this.#answers.size > 5000) {
        this.#answers.clear();
      }
      this.#answers.set(key, read());
    }
    return this.#answers.get(key) as T;
  }
}
