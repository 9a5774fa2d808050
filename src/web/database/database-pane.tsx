import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { api } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { EARLIER_DATABASE, useDeploys } from "../publish/use-deploys.ts";
import { Loaded, Notice, Problem } from "../ui/states.tsx";
import { ConnectDialog } from "./connect-dialog.tsx";
import { FilesView } from "./files-view.tsx";
import { InboxView } from "./inbox-view.tsx";
import { LogsView } from "./logs-view.tsx";
import { RowsView } from "./rows-view.tsx";
import { SchemaView } from "./schema-view.tsx";
import { SettingsView } from "./settings-view.tsx";
import { SqlView } from "./sql-view.tsx";
import { UsersView } from "./users-view.tsx";

const VIEWS = new Map([
  ["Schema", SchemaView],
  ["Rows", RowsView],
  ["Users", UsersView],
  ["Files", FilesView],
  ["SQL", SqlView],
  ["Inbox", InboxView],
  ["Logs", LogsView],
  ["Settings", SettingsView],
]);

export function DatabasePane() {
  const { id: projectId, head } = useProject().project;
  const isSiteBehind = useDeploys(projectId).data?.some(
    (deploy) => deploy.live && deploy.usesEarlierDatabase,
  );
  const [parameters, setParameters] = useSearchParams();
  const view = parameters.get("view") ?? "Schema";
  const View = VIEWS.get(view) ?? SchemaView;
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
      <nav className="segments views" aria-label="Backend">
        {[...VIEWS.keys()].map((name) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === view}
            onClick={() => setParameters({ view: name })}
          >
            {name}
          </button>
        ))}
      </nav>
      <Loaded query={database}>
        {(loaded) => (
          <div className="scroll padded stack sections">
            <Problem error={refusal || connection.error} />
            {isSiteBehind && <Notice tone="warn">{EARLIER_DATABASE}</Notice>}
            <View projectId={projectId} database={loaded} />
          </div>
        )}
      </Loaded>
      {isConnecting && connection.data && (
        <ConnectDialog
          projectId={projectId}
          connection={connection.data}
          onClose={() => setConnecting(false)}
          onPicked={() => setParameters({ view: "Settings" })}
        />
      )}
    </>
  );
}
