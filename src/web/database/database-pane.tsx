import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Globe } from "lucide-react";
import { type ComponentType, useState } from "react";
import { useSearchParams } from "react-router";
import type { EnvironmentKind } from "../../api/client.ts";
import { api, hasCode } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner, mayEdit } from "../project/roles.ts";
import { EARLIER_DATABASE, useDeploys } from "../publish/use-deploys.ts";
import { Empty, Loaded, Notice, Problem } from "../ui/states.tsx";
import { ConnectDialog } from "./connect-dialog.tsx";
import { FilesView } from "./files-view.tsx";
import { InboxView } from "./inbox-view.tsx";
import { JobsView } from "./jobs-view.tsx";
import { LimitsView } from "./limits-view.tsx";
import { LogsView } from "./logs-view.tsx";
import { RowsView } from "./rows-view.tsx";
import { SchemaView } from "./schema-view.tsx";
import { SettingsView } from "./settings-view.tsx";
import { SqlView } from "./sql-view.tsx";
import { UsersView } from "./users-view.tsx";
import type { SettingsProps, ViewProps } from "./view.ts";

const DATA_VIEWS = new Map<string, ComponentType<ViewProps>>([
  ["Schema", SchemaView],
  ["Rows", RowsView],
  ["Users", UsersView],
  ["Files", FilesView],
  ["SQL", SqlView],
  ["Jobs", JobsView],
  ["Inbox", InboxView],
  ["Logs", LogsView],
]);
/** Live has these before its first publish. */
const SETTING_VIEWS = new Map<string, ComponentType<SettingsProps>>([
  ["Limits", LimitsView],
  ["Settings", SettingsView],
]);
const ENVIRONMENTS = {
  preview: { name: "Preview", data: "Test data" },
  live: { name: "Live", data: "Your customers' data" },
};

function Data({ env, View }: { env: EnvironmentKind; View: ComponentType<ViewProps> }) {
  const { id: projectId, head } = useProject().project;
  const database = useQuery({
    queryKey: ["database", projectId, env, head],
    queryFn: () => api.database(projectId, { env }),
    placeholderData: keepPreviousData,
  });
  if (hasCode(database.error, "not_published")) {
    return (
      <Empty icon={Globe} title="Not published yet">
        <p className="muted">Live gets a database of its own with the first publish.</p>
      </Empty>
    );
  }
  return (
    <Loaded query={database}>{(loaded) => <View projectId={projectId} env={env} database={loaded} />}</Loaded>
  );
}

export function DatabasePane() {
  const { project } = useProject();
  const projectId = project.id;
  const views = mayEdit(project)
    ? [...DATA_VIEWS.keys(), ...(isOwner(project) ? SETTING_VIEWS.keys() : [])]
    : ["Schema"];
  const isSiteBehind = useDeploys(projectId).data?.some(
    (deploy) => deploy.live && deploy.usesEarlierDatabase,
  );
  const [parameters, setParameters] = useSearchParams();
  const view = parameters.get("view") ?? "Schema";
  const env = parameters.get("env") === "live" ? "live" : "preview";
  const show = (change: { view?: string; env?: string }) => setParameters({ view, env, ...change });
  const Settings = SETTING_VIEWS.get(view);
  const [isConnecting, setConnecting] = useState(parameters.has("supabase"));
  const connection = useQuery({
    queryKey: ["supabase", projectId, env],
    queryFn: () => api.supabase(projectId, env),
  });
  const refusal = parameters.get("supabase_error");
  const isHosted = connection.data && connection.data.mode !== "embedded";

  return (
    <>
      <div className={`pane-bar environment ${env}`}>
        <fieldset className="segments" aria-label="Environment" disabled={!isOwner(project)}>
          {Object.entries(ENVIRONMENTS).map(([kind, { name }]) => (
            <button key={kind} type="button" aria-pressed={kind === env} onClick={() => show({ env: kind })}>
              {name}
            </button>
          ))}
        </fieldset>
        <span className="grow one-line small">
          {ENVIRONMENTS[env].data}
          {connection.data && (isHosted ? `, on Supabase at ${connection.data.url}` : ", on this server")}
        </span>
        {isOwner(project) && (
          <button type="button" className="button" onClick={() => setConnecting(true)}>
            {isHosted ? "Change" : "Connect Supabase"}
          </button>
        )}
      </div>
      <nav className="segments views" aria-label="Backend">
        {views.map((name) => (
          <button key={name} type="button" aria-pressed={name === view} onClick={() => show({ view: name })}>
            {name}
          </button>
        ))}
      </nav>
      {/* By its key, nothing of one environment stays on screen under the other's name. */}
      <div key={env} className="scroll padded stack sections">
        <Problem error={refusal || connection.error} />
        {isSiteBehind && env === "live" && <Notice tone="warn">{EARLIER_DATABASE}</Notice>}
        {Settings ? (
          connection.data && <Settings projectId={projectId} env={env} mode={connection.data.mode} />
        ) : (
          <Data env={env} View={DATA_VIEWS.get(view) ?? SchemaView} />
        )}
      </div>
      {isConnecting && connection.data && (
        <ConnectDialog
          projectId={projectId}
          env={env}
          connection={connection.data}
          onClose={() => setConnecting(false)}
          onPicked={() => show({ view: "Settings" })}
        />
      )}
    </>
  );
}
