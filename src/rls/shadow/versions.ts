/** A write, and those before it that haven't been undone. Without `tables` it may have changed any. */
export type Version = { id: number; tables?: string[]; previous?: Version };

type Watched = { oid: string; sql: string; inherits: boolean };

/** Numbers the states that the rows pass through, so that nothing is read twice in the same state. */
export class Versions {
  current: Version = { id: 0 };
  /** As an array constant. */
  readonly oids: string;
  readonly #watched: Watched[];
  readonly #answers = new Map<string, unknown>();
  #counts: number[] = [];
  #last = 0;

  constructor(watched: Watched[] = []) {
    this.#watched = watched;
    this.oids = `{${watched.map(({ oid }) => oid)}}`;
  }

  /** `counts` are Postgres's own, of the rows ever written to each watched table. A rollback doesn't lower them. */
  wrote(sql: string, counts: number[]): void {
    const written = this.#watched.filter((_table, place) => counts[place] !== this.#counts[place]);
    this.#counts = counts;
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
