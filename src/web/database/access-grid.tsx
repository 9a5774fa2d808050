import type { Abilities, DatabaseInfo, GridRow } from "../../api/client.ts";
import { Disclosure } from "../ui/disclosure.tsx";

const CALLERS = { visitor: "A visitor", otherUser: "Another user", owner: "The owner" } as const;
const VERBS = { read: "read", insert: "add", update: "change", delete: "delete" } as const;

function Cell({ abilities, isOwner }: { abilities: Abilities; isOwner: boolean }) {
  const allowed = Object.entries(VERBS).filter(([ability]) => abilities[ability as keyof Abilities]);
  return (
    <td>
      <span className="row wrap">
        {allowed.map(([ability, verb]) => (
          <span key={ability} className={`badge ${isOwner ? "good" : "warn"}`}>
            {verb}
          </span>
        ))}
        {allowed.length === 0 && <span className="muted">No access</span>}
      </span>
    </td>
  );
}

export function AccessGrid({ grid, openings }: { grid: GridRow[]; openings: DatabaseInfo["openings"] }) {
  return (
    <section className="stack">
      <h2>Who can reach each row</h2>
      <p className="muted small">Measured by trying it, as each kind of caller, on a copy of the schema.</p>
      <table>
        <thead>
          <tr>
            <th scope="col">Table</th>
            {Object.values(CALLERS).map((label) => (
              <th key={label} scope="col">
                {label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {grid.map((row) => (
            <tr key={row.object}>
              <th scope="row">
                <code>{row.object}</code>{" "}
                <span className="muted">{openings[row.object]?.join(", ").replaceAll("_", " ")}</span>
              </th>
              {(Object.keys(CALLERS) as (keyof typeof CALLERS)[]).map((caller) => (
                <Cell key={caller} abilities={row[caller]} isOwner={caller === "owner"} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

export function Tables({ tables }: Pick<DatabaseInfo, "tables">) {
  return (
    <section className="stack">
      <h2>Tables</h2>
      {tables.map(({ name, columns }) => (
        <Disclosure key={name} className="tool-card" summary={<code className="grow">{name}</code>}>
          {() => (
            <table>
              <tbody>
                {columns.map((column) => (
                  <tr key={column.name}>
                    <th scope="row">{column.name}</th>
                    <td className="muted">{column.nullable ? `${column.type}, optional` : column.type}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          )}
        </Disclosure>
      ))}
    </section>
  );
}
