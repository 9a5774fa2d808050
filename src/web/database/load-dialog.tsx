import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { DataImport } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner } from "../project/roles.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { Notice, Problem, Spinner } from "../ui/states.tsx";
import { DataTable } from "./data-table.tsx";
import type { ViewProps } from "./view.ts";

const NAMES: Record<string, string> = {
  "auth.users": "Users",
  "storage.objects": "Files",
  "storage.buckets": "Buckets",
};

type Props = Omit<ViewProps, "database"> & { table?: string };
type Source = { file?: File; projectRef?: string };

function Outcome({ tables, sample, notes, isDone }: DataImport) {
  const rows = tables.map(({ name, rows, replaces }) => ({
    Table: NAMES[name] ?? name.replace(/^public\./, ""),
    Rows: rows,
    "In place of": replaces,
  }));
  return (
    <>
      <DataTable
        label="What is loaded"
        columns={["Table", "Rows", ...(sample ? [] : ["In place of"])]}
        rows={rows}
      />
      {sample && !isDone && (
        <DataTable
          label="The first rows"
          columns={sample.columns}
          rows={sample.rows.map((row) =>
            Object.fromEntries(sample.columns.map((name, place) => [name, row[place]])),
          )}
        />
      )}
      {notes.map((note) => (
        <Notice key={note} tone="warn">
          {note}
        </Notice>
      ))}
    </>
  );
}

function OriginalProject({ projectId, onChoose }: { projectId: string; onChoose(source: Source): void }) {
  const { data: projects } = useQuery({
    queryKey: ["supabase-projects", projectId],
    queryFn: () => api.supabaseProjects(projectId),
    retry: false,
  });
  return projects ? (
    <label className="field">
      Or a project in your Supabase account, which is only read
      <select defaultValue="" onChange={(event) => onChoose({ projectRef: event.target.value })}>
        <option value="" disabled>
          Choose one
        </option>
        {projects.map(({ ref, name }) => (
          <option key={ref} value={ref}>
            {name}
          </option>
        ))}
      </select>
    </label>
  ) : (
    <p className="muted small">To read a Supabase project directly, first sign in under Connect Supabase.</p>
  );
}

function LoadDialog({ projectId, env, table, onClose }: Props & { onClose(): void }) {
  const send = ({ file, projectRef }: Source, preview: boolean) =>
    api.backend(projectId, env).importData({ table, projectRef, preview, replace: !preview }, file);
  const preview = useAction((source: Source) => send(source, true));
  const load = useAction(() => send(preview.variables ?? {}, false));
  const replaces = preview.data?.tables.some((each) => each.replaces > 0);
  const choose = (source: Source) => {
    load.reset();
    preview.mutate(source);
  };
  const outcome = load.data ?? preview.data;
  return (
    <Dialog
      title={
        table ? "Load a spreadsheet" : `Bring users and data into ${env === "live" ? "live" : "the preview"}`
      }
      onClose={onClose}
    >
      <div className="stack">
        <p className="muted small">
          {table
            ? "Its headings must name the table's columns. Either every row is added or none."
            : "Users keep their passwords. Nothing changes until you have seen what comes in."}
        </p>
        <Field
          label={
            table
              ? "CSV file"
              : "A dump from supabase db dump --data-only, or a zip of it with a folder for each bucket"
          }
          type="file"
          onChange={({ target: { files } }) => files?.[0] && choose({ file: files[0] })}
        />
        {!table && <OriginalProject projectId={projectId} onChoose={choose} />}
        {preview.isPending && <Spinner />}
        {outcome && <Outcome {...outcome} />}
        <Problem error={preview.error ?? load.error} />
        {load.data ? (
          <Notice tone="good">It is loaded.</Notice>
        ) : (
          preview.data && (
            <ActionButton action={load} className="button primary start">
              {replaces ? "Replace the rows that are there" : "Load these rows"}
            </ActionButton>
          )
        )}
      </div>
    </Dialog>
  );
}

/** With a table it loads a CSV, and otherwise a whole app's data. */
export function LoadButton(props: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    isOwner(useProject().project) && (
      <>
        <button type="button" className="button" onClick={() => setOpen(true)}>
          {props.table ? "Load CSV" : "Bring in users and data"}
        </button>
        {isOpen && <LoadDialog {...props} onClose={() => setOpen(false)} />}
      </>
    )
  );
}
