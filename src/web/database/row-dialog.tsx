import { useState } from "react";
import type { EnvironmentKind, RowPage } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/states.tsx";
import { type Row, textOf } from "./data-table.tsx";
import { AS_TEXT } from "./view.ts";

type Props = {
  projectId: string;
  env: EnvironmentKind;
  table: string;
  columns: RowPage["columns"];
  row?: Row;
  onClose(): void;
};

/** An emptied field is null, where the column takes that. */
const sentAs = (text: string, { isRequired }: RowPage["columns"][number]) =>
  text === "" && !isRequired ? null : text;

/** Adds a row, or with `row` changes or deletes it. Only the fields that were touched are sent. */
export function RowDialog({ projectId, env, table, columns, row, onClose }: Props) {
  const backend = api.backend(projectId, env);
  const [typed, setTyped] = useState(new Map<string, string>());
  const key = Object.fromEntries(columns.filter(({ isKey }) => isKey).map(({ name }) => [name, row?.[name]]));
  const save = useAction(async () => {
    const touched = columns.filter(({ name }) => typed.has(name));
    const values = Object.fromEntries(
      touched.map((column) => [column.name, sentAs(typed.get(column.name) ?? "", column)]),
    );
    await (row
      ? touched.length > 0 && backend.changeRow(table, key, values, AS_TEXT)
      : backend.addRow(table, values, AS_TEXT));
    onClose();
  });
  const remove = useAction(() => backend.deleteRow(table, key, AS_TEXT).then(onClose));
  function emptyMeans(column: RowPage["columns"][number]): string {
    if (typed.has(column.name)) {
      return column.isRequired ? "empty" : "null";
    }
    return row ? (row[column.name] === null ? "null" : "empty") : "default";
  }
  return (
    <Dialog title={row ? "Edit row" : "Add row"} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate(undefined);
        }}
      >
        {columns.map((column) => (
          <label key={column.name} className="field">
            <span>
              {column.name} <span className="muted">{column.type}</span>
            </span>
            <textarea
              className="boxed"
              rows={1}
              placeholder={emptyMeans(column)}
              value={typed.get(column.name) ?? textOf(row?.[column.name])}
              onChange={(event) => setTyped(new Map(typed).set(column.name, event.target.value))}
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
