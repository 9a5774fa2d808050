import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Pencil, Table } from "lucide-react";
import { useState } from "react";
import { api } from "../api.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { DataTable, type Row } from "./data-table.tsx";
import { LoadButton } from "./load-dialog.tsx";
import { Pager, Search, usePaging } from "./paging.tsx";
import { RowDialog } from "./row-dialog.tsx";
import { AS_TEXT, type ViewProps } from "./view.ts";

function TableRows({ projectId, env, table }: Omit<ViewProps, "database"> & { table: string }) {
  const backend = api.backend(projectId, env);
  const paging = usePaging();
  const [sort, setSort] = useState<string>();
  const [editing, setEditing] = useState<{ row?: Row }>();
  const page = useQuery({
    queryKey: ["rows", projectId, env, table, paging.page, sort],
    queryFn: () => backend.rows(table, { ...paging.page, ...AS_TEXT, sort }),
    placeholderData: keepPreviousData,
  });
  return (
    <>
      <div className="row wrap">
        <Search paging={paging} label="Search rows" />
        <a className="button" href={backend.csvPath(table, { search: paging.page.search, sort })} download>
          Export CSV
        </a>
        <LoadButton projectId={projectId} env={env} table={table} />
        <button type="button" className="button primary" disabled={!page.data} onClick={() => setEditing({})}>
          Add row
        </button>
      </div>
      <Loaded query={page}>
        {({ rows, columns, count, next }) => (
          <>
            <p className="muted small" role="status">
              {count === 1 ? "1 row" : `${count.toLocaleString("en")} rows`}
            </p>
            <DataTable
              label={`Rows of ${table}`}
              columns={columns.map(({ name }) => name)}
              rows={rows}
              sort={sort}
              onSort={(chosen) => {
                setSort(chosen);
                paging.setCursors([]);
              }}
              actions={
                columns.some(({ isKey }) => isKey)
                  ? (row) => <IconButton icon={Pencil} label="Edit row" onClick={() => setEditing({ row })} />
                  : undefined
              }
            />
            <Pager paging={paging} next={next} isEmpty={rows.length === 0 && !page.isFetching} />
            {editing && (
              <RowDialog
                projectId={projectId}
                env={env}
                table={table}
                columns={columns}
                row={editing.row}
                onClose={() => setEditing(undefined)}
              />
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

export function RowsView({ projectId, env, database: { tables } }: ViewProps) {
  const [chosen, setChosen] = useState<string>();
  const table = (tables.find(({ name }) => name === chosen) ?? tables[0])?.name;
  if (!table) {
    return <Empty icon={Table} title="No tables yet" />;
  }
  return (
    <div className="stack">
      <select
        className="start"
        aria-label="Table"
        value={table}
        onChange={(event) => setChosen(event.target.value)}
      >
        {tables.map(({ name }) => (
          <option key={name} value={name}>
            {name.replace(/^public\./, "")}
          </option>
        ))}
      </select>
      <TableRows key={table} projectId={projectId} env={env} table={table} />
    </div>
  );
}
