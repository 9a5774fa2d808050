import type { Deploy } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { ago } from "../ui/time.ts";
import { firstLine } from "../ui/wording.ts";

export function DeployRow({ projectId, deploy }: { projectId: string; deploy: Deploy }) {
  const { id, status, live, url, commit, message, createdAt, error, check } = deploy;
  const rollBack = useAction(() => api.rollBack(projectId, id));
  const [fault] = check?.status === "failed" ? check.faults : [];
  const label = message || commit.slice(0, 7);
  return (
    <li className="deploy stack tight">
      <div className="row">
        <div className="grow">
          <p className="one-line">
            {status === "succeeded" ? (
              <a href={url} target="_blank" rel="noopener noreferrer">
                {label}
              </a>
            ) : (
              label
            )}
          </p>
          <time className="muted small" dateTime={createdAt} title={new Date(createdAt).toLocaleString()}>
            {ago(createdAt)}
          </time>
        </div>
        {status === "building" && <Spinner />}
        {live && <span className="badge good">Live</span>}
        {status === "succeeded" && !live && (
          <ActionButton action={rollBack} className="button">
            {fault ? "Publish anyway" : "Roll back to this"}
          </ActionButton>
        )}
      </div>
      <Problem error={error ?? rollBack.error} />
      {fault && (
        <Problem
          error={`${live ? "This version is broken." : "This version is broken, so it was not published."} On ${fault.route}: ${firstLine(fault.message)}`}
        />
      )}
      {check?.status === "skipped" && <p className="muted small">Its pages were not opened. {check.note}</p>}
    </li>
  );
}
