import { useQuery } from "@tanstack/react-query";
import {
  AppWindow,
  Code,
  Database,
  GitCommitHorizontal,
  History,
  MessageSquare,
  Rocket,
  Share,
  Users,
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
import { TeamPane } from "../team/team-pane.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { TopBar } from "../ui/top-bar.tsx";
import { ExportDialog } from "./export-dialog.tsx";
import { PublishDialog } from "./publish-dialog.tsx";
import { useProjectRuns } from "./use-project-runs.ts";

const POLL_MS = 4000;

type Tab = {
  name: string;
  label: string;
  icon: typeof Code;
  Pane?: ComponentType<{ projectId: string; head: string }>;
};

const TABS: Tab[] = [
  { name: "chat", label: "Chat", icon: MessageSquare },
  { name: "preview", label: "Preview", icon: AppWindow },
  { name: "code", label: "Code", icon: Code, Pane: CodePane },
  { name: "database", label: "Database", icon: Database, Pane: DatabasePane },
  { name: "team", label: "Team", icon: Users, Pane: TeamPane },
  { name: "history", label: "History", icon: History, Pane: HistoryPane },
];

function Workbench({ project }: { project: ProjectInfo }) {
  const { pane = "chat" } = useParams();
  const { runs, activeRun, stageChange, onEvents } = useProjectRuns(project.id);
  const [picked, setPicked] = useState<PickedElement>();
  const [dialog, setDialog] = useState<"export" | "publish">();
  const Pane = TABS.find(({ name }) => name === pane)?.Pane;

  return (
    <div className="workbench" data-pane={pane}>
      <title>{`${project.title} · Stagewright`}</title>
      <TopBar title={<h1 className="one-line">{project.title}</h1>}>
        <button type="button" className="button" onClick={() => setDialog("export")}>
          <Share aria-hidden /> Export
        </button>
        <button
          type="button"
          className="button primary"
          disabled={!project.head}
          onClick={() => setDialog("publish")}
        >
          <Rocket aria-hidden /> Publish
        </button>
      </TopBar>
      <nav className="tabs" aria-label="Project">
        {TABS.map(({ name, label, icon: Icon }) => (
          <Link
            key={name}
            to={`/projects/${project.id}/${name}`}
            data-tab={name}
            aria-current={name === pane ? "page" : undefined}
          >
            <Icon aria-hidden /> {label}
          </Link>
        ))}
      </nav>
      <main>
        <Loaded query={runs}>
          {(list) => (
            <Chat
              projectId={project.id}
              runs={list}
              picked={picked}
              onUnpick={() => setPicked(undefined)}
              onEvents={onEvents}
            />
          )}
        </Loaded>
        {/* Hidden rather than removed, so that the app keeps its state. */}
        <section className="pane" aria-label="Preview" hidden={Boolean(Pane)}>
          <PreviewPane project={project} activeRun={activeRun} stageChange={stageChange} onPick={setPicked} />
        </section>
        {Pane && (
          <div className="pane">
            {project.head || Pane === TeamPane ? (
              <Pane projectId={project.id} head={project.head ?? ""} />
            ) : (
              <Empty icon={GitCommitHorizontal} title="This fills in after the first commit" />
            )}
          </div>
        )}
      </main>
      {dialog === "export" && <ExportDialog project={project} onClose={() => setDialog(undefined)} />}
      {dialog === "publish" && <PublishDialog project={project} onClose={() => setDialog(undefined)} />}
    </div>
  );
}

export function ProjectScreen() {
  const { id = "" } = useParams();
  const project = useQuery({
    queryKey: ["project", id],
    queryFn: () => api.project(id),
    refetchInterval: POLL_MS,
  });
  return (
    <>
      {!project.data && <TopBar />}
      <Loaded query={project}>{(loaded) => <Workbench key={loaded.id} project={loaded} />}</Loaded>
    </>
  );
}
