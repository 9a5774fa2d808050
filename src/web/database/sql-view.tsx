import { useState } from "react";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem } from "../ui/states.tsx";
import { DataTable } from "./data-table.tsx";
import { AS_TEXT, type ViewProps } from "./view.ts";

export function SqlView({ projectId, env }: ViewProps) {
  const [sql, setSql] = useState("");
  const run = useAction(() => api.backend(projectId, env).query(sql, AS_TEXT));
  const { rows = [], affected, truncated } = run.data ?? {};
  return (
    <div className="stack">
      <textarea
        className="boxed sql"
        aria-label="SQL"
        placeholder="select * from auth.users"
        spellCheck={false}
        value={sql}
        onChange={(event) => setSql(event.target.value)}
        onKeyDown={(event) =>
          event.key === "Enter" && (event.ctrlKey || event.metaKey) && !run.isPending && run.mutate(undefined)
        }
      />
      <div className="row">
        <ActionButton action={run}>Run</ActionButton>
        <span className="muted small">
          It runs on {env === "live" ? "your customers'" : "the preview's"} data, past the access rules. To
          change tables, ask in the chat.
        </span>
      </div>
      <Problem error={run.error} />
      {run.data && (
        <p className="muted small" role="status">
          {affected
            ? `Rows changed: ${affected}`
            : `Rows: ${rows.length}${truncated ? " (more were left off)" : ""}`}
        </p>
      )}
      {rows[0] && <DataTable label="Result" columns={Object.keys(rows[0])} rows={rows} />}
    </div>
  );
}
