import type { ReactNode } from "react";

export type Row = Record<string, unknown>;

export function textOf(value: unknown): string {
  return typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
}

type Props<Item> = {
  label: string;
  columns: string[];
  rows: Item[];
  /** A column's name, with `-` before it when descending. */
  sort?: string;
  onSort?(sort: string): void;
  actions?(row: Item): ReactNode;
};

export function DataTable<Item extends Row>({ label, columns, rows, sort, onSort, actions }: Props<Item>) {
  const orderOf = (column: string) =>
    sort === column ? "ascending" : sort === `-${column}` ? "descending" : undefined;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section className="data-table" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col" aria-sort={orderOf(column)}>
                {onSort ? (
                  <button type="button" onClick={() => onSort(sort === column ? `-${column}` : column)}>
                    {column}
                  </button>
                ) : (
                  column
                )}
              </th>
            ))}
            {actions && <td />}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {columns.map((column) => (
                <td key={column} title={textOf(row[column]).slice(0, 1000)}>
                  {row[column] === null ? (
                    <span className="muted">null</span>
                  ) : (
                    textOf(row[column]).slice(0, 200)
                  )}
                </td>
              ))}
              {actions && <td className="actions">{actions(row)}</td>}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length === 0 && <p className="muted padded">Nothing here.</p>}
    </section>
  );
}
