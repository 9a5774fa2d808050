export type Field = { name: string; dataTypeID: number; tableID: number; columnID: number };

/** One statement's answer. Values are as Postgres prints them. `count` is of the rows that it gave or changed. */
export type Result = { fields: Field[]; rows: (string | null)[][]; command: string; count: number };

/** Makes results of the messages that Postgres sends for one script. */
export class ResultReader {
  readonly results: Result[] = [];
  readonly #maxRows: number;
  #fields: Field[] = [];
  #rows: Result["rows"] = [];

  constructor(maxRows = Infinity) {
    this.#maxRows = maxRows;
  }

  handleRowDescription({ fields }: { fields: Field[] }): void {
    this.#fields = fields;
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    if (this.#rows.length < this.#maxRows) {
      this.#rows.push(fields);
    }
  }

  handleCommandComplete({ text }: { text: string }): void {
    const count = Number(text.slice(text.lastIndexOf(" ") + 1)) || 0;
    this.results.push({
      fields: this.#fields,
      rows: this.#rows,
      command: text.split(" ", 1)[0] ?? "",
      count,
    });
    this.#fields = [];
    this.#rows = [];
  }
}
