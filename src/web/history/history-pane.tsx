import { useQuery } from "@tanstack/react-query";
import { Undo2 } from "lucide-react";
import { useState } from "react";
import type { CommitDetail } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useCommits } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Diff, DiffSize } from "../ui/diff.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import { ago } from "../ui/time.ts";
import { CommitApp } from "./commit-app.tsx";

const MOST_FILES_SHOWN_OPEN = 6;

function FileDiffs({ commit }: { commit: CommitDetail }) {
  const body = commit.message.split("\n").slice(1).join("\n").trim();
  const diffs = commit.diff.split(/^diff --git /m).slice(1);
  return (
    <div className="scroll padded stack">
      {body && <p className="commit-body small">{body}</p>}
      {diffs.map((diff) => {
        const path = / "?b\/(.*?)"?$/m.exec(diff)?.[1];
        const summary = (
          <>
            <code className="grow one-line">{path}</code> <DiffSize diff={diff} />
          </>
        );
        return (
          <Disclosure
            key={`${commit.sha}:${path}`}
            className="tool-card"
            summary={summary}
            startsOpen={diffs.length <= MOST_FILES_SHOWN_OPEN}
          >
            {() => <Diff diff={diff} />}
          </Disclosure>
        );
      })}
    </div>
  );
}

export function HistoryPane() {
  const { project } = useProject();
  const { id: projectId, head } = project;
  const [chosen, setChosen] = useState<string>();
  const [view, setView] = useState<"Changes" | "App">("Changes");
  const sha = chosen ?? head ?? "";
  const log = useCommits(project);
  const detail = useQuery({
    queryKey: ["commit", projectId, sha],
    queryFn: () => api.commit(projectId, sha),
  });
  const restore = useAction(async () => {
    const restored = await api.restore(projectId, sha);
    setChosen(undefined);
    return restored;
  });

  return (
    <div className="split">
      <nav className="sidebar" aria-label="Commits">
        <Loaded query={log}>
          {(commits) =>
            commits.map((commit) => (
              <button
                key={commit.sha}
                type="button"
                className="list-item commit"
                aria-current={commit.sha === sha}
                onClick={() => setChosen(commit.sha)}
              >
                <strong>{commit.message.split("\n")[0]}</strong>
                <span className="muted small">
                  {commit.sha.slice(0, 7)} · {ago(commit.createdAt)} {commit.sha === head && "· current"}
                </span>
              </button>
            ))
          }
        </Loaded>
      </nav>
      <div className="detail">
        <div className="pane-bar">
          <fieldset className="segments" aria-label="View">
            {(["Changes", "App"] as const).map((name) => (
              <button key={name} type="button" aria-pressed={view === name} onClick={() => setView(name)}>
                {name}
              </button>
            ))}
          </fieldset>
          <span className="grow muted small one-line">
            Restoring brings back the code. Data and instructions stay.
          </span>
          <ActionButton action={restore} className="button" icon={Undo2} disabled={sha === head}>
            Restore
          </ActionButton>
        </div>
        <Problem error={restore.error} />
        {restore.data && (
          <p className={`notice ${restore.data.mismatchedFiles.length > 0 ? "warn" : "good"}`} role="status">
            {restore.data.message}
          </p>
        )}
        <Loaded query={detail}>
          {(commit) =>
            view === "Changes" ? (
              <FileDiffs commit={commit} />
            ) : (
              <CommitApp key={commit.sha} projectId={projectId} url={commit.previewUrl} />
            )
          }
        </Loaded>
      </div>
    </div>
  );
}
