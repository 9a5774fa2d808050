import { useState } from "react";
import type { EnvironmentKind, RowPage } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/states.tsx";
import { type Row, textOf } from "./data-table.tsx";

type Props = {
  projectId: string;
  env: EnvironmentKind;
  table: string;
  columns: RowPage["columns"];
  row?: Row;
  onClose(): void;
};

const isJson = (type: string) => /^jsonb?$|\[\]$/.test(type);

/** An emptied field is null. Postgres reads any other text as its column's type. */
function parsed(text: string, { name, type }: RowPage["columns"][number]): unknown {
  try {
    return text === "" ? null : isJson(type) ? JSON.parse(text) : text;
  } catch {
    throw new Error(`${name} takes JSON, such as ["a", "b"].`);
  }
}

/** Adds a row, or with `row` changes or deletes it. Only the fields that were touched are sent. */
export function RowDialog({ projectId, env, table, columns, row, onClose }: Props) {
  const backend = api.backend(projectId, env);
  const [typed, setTyped] = useState(new Map<string, string>());
  const key = Object.fromEntries(columns.filter(({ isKey }) => isKey).map(({ name }) => [name, row?.[name]]));
  const save = useAction(async () => {
    const touched = columns.filter(({ name }) => typed.has(name));
    const values = Object.fromEntries(
      touched.map((column) => [column.name, parsed(typed.get(column.name) ?? "", column)]),
    );
    await (row ? touched.length > 0 && backend.changeRow(table, key, values) : backend.addRow(table, values));
    onClose();
  });
  const remove = useAction(() => backend.deleteRow(table, key).then(onClose));
  const stored = (name: string, type: string) =>
    isJson(type) && row?.[name] != null ? JSON.stringify(row[name]) : textOf(row?.[name]);
  return (
    <Dialog title={row ? "Edit row" : "Add row"} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate(undefined);
        }}
      >
        {columns.map(({ name, type }) => (
          <label key={name} className="field">
            <span>
              {name} <span className="muted">{type}</span>
            </span>
            <textarea
              className="boxed"
              rows={1}
              placeholder={row || typed.has(name) ? "null" : "default"}
              value={typed.get(name) ?? stored(name, type)}
              onChange={(event) => setTyped(new Map(typed).set(name, event.target.value))}
            />
          </label>
        ))}
        <Problem error={save.error ?? remove.error} />
        <fieldset className="row" disabled={save.isPending || remove.isPending}>
          <button type="submit" className="button primary">
            Save
          </button>
          {row && (
            <button
              type="button"
              className="button quiet"
              onClick={() => confirm("Delete this row for good?") && remove.mutate(undefined)}
            >
              Delete row
            </button>
          )}
        </fieldset>
      </form>
    </Dialog>
  );
}
