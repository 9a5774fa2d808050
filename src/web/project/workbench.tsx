import {
  AppWindow,
  Code,
  Database,
  GitCommitHorizontal,
  Globe,
  History,
  MessageSquare,
  Rocket,
  Settings,
  Share,
  Wrench,
} from "lucide-react";
import { type ComponentType, useState } from "react";
import { Link, useParams } from "react-router";
import type { ProjectInfo } from "../../api/client.ts";
import { api } from "../api.ts";
import { Chat } from "../chat/chat.tsx";
import { CodePane } from "../code/code-pane.tsx";
import { DatabasePane } from "../database/database-pane.tsx";
import { HistoryPane } from "../history/history-pane.tsx";
import type { PickedElement } from "../preview/preview-messages.ts";
import { PreviewPane } from "../preview/preview-pane.tsx";
import { PublishDialog } from "../publish/publish-dialog.tsx";
import { SettingsPane } from "../settings/settings-pane.tsx";
import { SyncNotice } from "../settings/sync-notice.tsx";
import { SitePane } from "../site/site-pane.tsx";
import { useTroubles } from "../site/troubles.tsx";
import { ToolsPane } from "../tools/tools-pane.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { TopBar } from "../ui/top-bar.tsx";
import { ExportDialog } from "./export-dialog.tsx";
import { type OpenProject, ProjectContext } from "./project-context.ts";
import { isOwner } from "./roles.ts";
import { useChoices } from "./use-choices.ts";
import { useProjectRuns } from "./use-project-runs.ts";

const TABS = [
  { name: "chat", label: "Chat", icon: MessageSquare },
  { name: "preview", label: "Preview", icon: AppWindow },
  { name: "code", label: "Code", icon: Code },
  { name: "database", label: "Database", icon: Database },
  { name: "site", label: "Site", icon: Globe },
  { name: "team", label: "Plans & tools", icon: Wrench },
  { name: "history", label: "History", icon: History },
];

const PANES = new Map<string, { Pane: ComponentType; needsCommit?: boolean }>([
  ["code", { Pane: CodePane, needsCommit: true }],
  ["database", { Pane: DatabasePane, needsCommit: true }],
  ["history", { Pane: HistoryPane, needsCommit: true }],
  ["site", { Pane: SitePane, needsCommit: true }],
  ["team", { Pane: ToolsPane }],
  ["settings", { Pane: SettingsPane }],
]);

export function Workbench({ project, isCutOff }: { project: ProjectInfo; isCutOff: boolean }) {
  const { pane = "chat" } = useParams();
  const { runs, activeRun, stageChange, onEvents } = useProjectRuns(project.id);
  const { choices, choose } = useChoices(project, runs.data?.[0]);
  const [picked, setPicked] = useState<PickedElement>();
  const [dialog, setDialog] = useState<"export" | "publish">();
  const { Pane, needsCommit } = PANES.get(pane) ?? {};
  const hasTrouble = Boolean(useTroubles(project).data?.length);
  const base = `/projects/${project.id}`;
  const waitsFor = activeRun?.pending && (activeRun.pending.kind === "question" ? "answer" : "approval");

  const ask = (prompt: string) => api.edit(project.id, { ...choices, prompt, reviewMigrations: true });
  const open: OpenProject = { project, activeRun, choices, choose, ask, isCutOff };
  return (
    <ProjectContext value={open}>
      <div className="workbench" data-pane={pane}>
        <title>{`${waitsFor ? "Waiting for you · " : ""}${project.title} · Stagewright`}</title>
        <TopBar title={<h1 className="one-line">{project.title}</h1>}>
          <Link
            className="button quiet icon"
            to={`${base}/settings`}
            aria-label="Settings"
            title="Settings"
            aria-current={pane === "settings" ? "page" : undefined}
          >
            <Settings aria-hidden />
          </Link>
          <button type="button" className="button" onClick={() => setDialog("export")}>
            <Share aria-hidden /> <span className="roomy-only">Export</span>
          </button>
          <button
            type="button"
            className="button primary"
            title={isOwner(project) ? undefined : "Only the owner publishes"}
            disabled={!project.head || !isOwner(project)}
            onClick={() => setDialog("publish")}
          >
            <Rocket aria-hidden /> Publish
          </button>
        </TopBar>
        <nav className="tabs" aria-label="Project">
          {TABS.filter(({ name }) => name !== "site" || isOwner(project)).map(
            ({ name, label, icon: Icon }) => (
              <Link
                key={name}
                to={`${base}/${name}`}
                data-tab={name}
                title={label}
                aria-current={name === pane ? "page" : undefined}
              >
                <Icon aria-hidden /> <span>{label}</span>
                {name === "chat" && activeRun && <span className={`dot ${waitsFor ? "warn" : "accent"}`} />}
                {name === "site" && hasTrouble && (
                  <span className="dot warn" role="img" aria-label="has trouble" />
                )}
              </Link>
            ),
          )}
        </nav>
        <aside className="banners" aria-label="Notices">
          {isCutOff && (
            <Notice tone="warn">
              The service can't be reached. This page catches up as soon as it is back.
            </Notice>
          )}
          {pane !== "settings" && isOwner(project) && <SyncNotice projectId={project.id} />}
          {waitsFor && pane !== "chat" && (
            <div className="narrow-only">
              <Notice tone="accent">
                <span className="grow">The agent is waiting for your {waitsFor}.</span>
                <Link className="button primary" to={`${base}/chat`}>
                  Show me
                </Link>
              </Notice>
            </div>
          )}
        </aside>
        <main>
          <Loaded query={runs}>
            {(list) => (
              <Chat
                runs={list}
                showEarlier={runs.hasNextPage ? runs.fetchNextPage : undefined}
                picked={picked}
                onUnpick={() => setPicked(undefined)}
                onEvents={onEvents}
              />
            )}
          </Loaded>
          {/* Hidden rather than removed, so that the app keeps its state. */}
          <section className="pane" aria-label="Preview" hidden={Boolean(Pane)}>
            <PreviewPane isShown={!Pane} stageChange={stageChange} onPick={setPicked} />
          </section>
          {Pane && (
            <div className="pane">
              {project.head || !needsCommit ? (
                <Pane />
              ) : (
                <Empty icon={GitCommitHorizontal} title="This fills in once the first version is built" />
              )}
            </div>
          )}
        </main>
        {dialog === "export" && <ExportDialog project={project} onClose={() => setDialog(undefined)} />}
        {dialog === "publish" && <PublishDialog onClose={() => setDialog(undefined)} />}
      </div>
    </ProjectContext>
  );
}
