import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Database } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { api } from "../api.ts";
import { Empty, Loaded, Problem } from "../ui/states.tsx";
import { AccessGrid, Tables } from "./access-grid.tsx";
import { ConnectDialog } from "./connect-dialog.tsx";
import { Findings, PendingSql } from "./pending-sql.tsx";

export function DatabasePane({ projectId, head }: { projectId: string; head: string }) {
  const [parameters] = useSearchParams();
  const [isConnecting, setConnecting] = useState(parameters.has("supabase"));
  const connection = useQuery({ queryKey: ["supabase", projectId], queryFn: () => api.supabase(projectId) });
  const database = useQuery({
    queryKey: ["database", projectId, head],
    queryFn: () => api.database(projectId),
    placeholderData: keepPreviousData,
  });
  const refusal = parameters.get("supabase_error");
  const isHosted = connection.data && connection.data.mode !== "embedded";

  return (
    <>
      <div className="pane-bar">
        <span className="grow one-line small">
          {isHosted ? `Supabase at ${connection.data?.url}` : "Embedded database: it needs no account"}
        </span>
        <button type="button" className="button" onClick={() => setConnecting(true)}>
          {isHosted ? "Change" : "Connect Supabase"}
        </button>
      </div>
      <Loaded query={database}>
        {({ mode, tables, grid, openings, findings, pending, migrations }) => (
          <div className="scroll padded stack sections">
            <Problem error={refusal || connection.error} />
            {pending.map((item) => (
              <PendingSql key={item.name} projectId={projectId} mode={mode} pending={item} />
            ))}
            {tables.length === 0 ? (
              <Empty icon={Database} title="No tables yet">
                <p className="muted">Ask for something that saves data, and its tables appear here.</p>
              </Empty>
            ) : (
              <>
                <AccessGrid grid={grid} openings={openings} />
                <Findings findings={findings} />
                <Tables tables={tables} />
              </>
            )}
            {migrations.length > 0 && (
              <section className="stack">
                <h2>Migrations</h2>
                {migrations.map(({ path, status }) => (
                  <p key={path} className="row">
                    <code className="grow one-line">{path}</code>
                    <span className={`badge ${status === "applied" ? "good" : "warn"}`}>
                      {status === "applied" ? "Applied" : "For you to run"}
                    </span>
                  </p>
                ))}
              </section>
            )}
          </div>
        )}
      </Loaded>
      {isConnecting && connection.data && (
        <ConnectDialog
          projectId={projectId}
          connection={connection.data}
          onClose={() => setConnecting(false)}
        />
      )}
    </>
  );
}
