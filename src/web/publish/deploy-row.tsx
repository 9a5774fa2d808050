import type { Deploy } from "../../api/client.ts";
import { api, hasCode, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { ago } from "../ui/time.ts";
import { counted, firstLine } from "../ui/wording.ts";
import { Holds, mayConfirm } from "./holds.tsx";

const MENDABLE = new Set(["fault", "leak", "migration_failed"]);

/** Only the latest shows why it was held: an older one's rehearsal says nothing of today's data. */
export function DeployRow({ deploy, isLatest }: { deploy: Deploy; isLatest: boolean }) {
  const { id, status, live, url, commit, message, createdAt, error, check, held, rehearsal } = deploy;
  const { project, ask } = useProject();
  const tryIt = useAction(() => api.rollBack(project.id, id));
  const insist = useAction(() => api.rollBack(project.id, id, { confirm: true }));
  const wasRefused = hasCode(tryIt.error, "deploy_held");
  const holds = (isLatest || wasRefused) && !live && !tryIt.isPending ? held : null;
  // A fault's words may quote live's rows, which never go to the model.
  const fix = useAction(() =>
    ask("Publishing was held. Run the checks on the app as it is, and fix what they find."),
  );
  const [fault] = live && check?.status === "failed" ? check.faults : [];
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
          <p className="muted small">
            <time dateTime={createdAt} title={new Date(createdAt).toLocaleString()}>
              {ago(createdAt)}
            </time>
            {rehearsal?.migrations.length
              ? `, with ${counted(rehearsal.migrations.length, "database change")}`
              : ""}
          </p>
        </div>
        {status === "building" && <Spinner />}
        {live && <span className="badge good">Live</span>}
        {held && !live && <span className="badge warn">Held</span>}
        {status === "succeeded" && !live && !holds && (
          <ActionButton action={tryIt} className="button">
            {held ? "Try again" : "Roll back to this"}
          </ActionButton>
        )}
      </div>
      {holds && <Holds holds={holds} />}
      {holds && (
        <div className="row wrap">
          {mayConfirm(holds) && (
            <ActionButton action={insist} className="button">
              Publish anyway
            </ActionButton>
          )}
          {commit === project.head && holds.some(({ kind }) => MENDABLE.has(kind)) && (
            <ActionButton action={fix} className="button quiet">
              Fix this
            </ActionButton>
          )}
        </div>
      )}
      <Problem error={error ?? insist.error ?? fix.error ?? (wasRefused ? null : tryIt.error)} />
      {fault && <Problem error={`This version is broken. On ${fault.route}: ${firstLine(fault.message)}`} />}
      {(live || holds) &&
        rehearsal?.notes.map((note) => (
          <p key={note} className="muted small">
            {note}
          </p>
        ))}
    </li>
  );
}
