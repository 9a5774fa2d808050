import {
  ChevronRight,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleStop,
  Hourglass,
  MessageCircle,
  Play,
  Square,
  Undo2,
  Unplug,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Commit, hasEnded, type Run, type UndoOffer } from "../../api/client.ts";
import { inDollars } from "../../api/dollars.ts";
import { api, useAction } from "../api.ts";
import { ModelButton } from "../model/model-dialog.tsx";
import { useCommits } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { mayEdit } from "../project/roles.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { minutesAndSeconds, useNow } from "../ui/time.ts";
import { counted } from "../ui/wording.ts";
import { continueRun } from "./drafts.ts";
import { RunDetails } from "./run-details.tsx";
import { UndoDialog } from "./undo-dialog.tsx";

const ACTIVE = { queued: "Queued", running: "Working", waiting: "Waiting for you" };

function isUndone(sha: string, commits: Commit[]): boolean {
  return commits.some((commit) => commit.undoes === sha && !isUndone(commit.sha, commits));
}

/** The model settings can mend these: a key, a name, or the caps of a slow model. */
function isModelsDoing({ agent, reason }: Run): boolean {
  return agent === "builtin" && (reason === "model_error" || reason === "time_cap" || reason === "turn_cap");
}

function headline(run: Run): [ReactNode, string] {
  if (run.status === "cancelled") {
    return [<CircleStop key="icon" aria-hidden />, "Stopped"];
  }
  if (run.status === "failed") {
    return [<CircleAlert key="icon" className="bad-text" aria-hidden />, "Not finished"];
  }
  if (run.status !== "succeeded") {
    return [<Spinner key="icon" />, ACTIVE[run.status] + (run.role ? ` · ${run.role}` : "")];
  }
  if (!run.commit) {
    return [
      <MessageCircle key="icon" aria-hidden />,
      `${run.plan ? "Planned" : "Answered"} · Nothing changed`,
    ];
  }
  const tried = run.gates.reduce((total, { thingsTried = 0 }) => total + thingsTried, 0);
  const inBrowser = tried > 0 ? ` · tried ${counted(tried, "thing")} in a browser` : "";
  return run.verified
    ? [<CircleCheck key="icon" className="good-text" aria-hidden />, `Verified${inBrowser}`]
    : [<CircleDashed key="icon" className="warn-text" aria-hidden />, "Saved, but not fully checked"];
}

/** How a run stands, in one line. Hashes, tokens and gate names are behind it. */
export function RunLine({
  run,
  isLatest,
  mayContinue,
}: {
  run: Run;
  isLatest: boolean;
  mayContinue: boolean;
}) {
  const { project, activeRun, choices, isCutOff } = useProject();
  const [isOpen, setOpen] = useState(false);
  const isActive = !hasEnded(run.status);
  const now = useNow(isActive && !isCutOff);
  const commits = useCommits(project).data ?? [];
  const stop = useAction(() => api.cancel(run.id));
  const resume = useAction(() => continueRun(run, choices));
  const editor = api.editor(project.id);
  const [offer, setOffer] = useState<UndoOffer>();
  const undo = useAction((withMigrations: boolean) =>
    editor.undo(run.commit ?? "", { withMigrations }).finally(() => setOffer(undefined)),
  );
  const askToUndo = useAction(async () => {
    const found = await editor.undoOffer(run.commit ?? "");
    await (found.migrations.length > 0 ? setOffer(found) : undo.mutateAsync(false));
  });

  const wasUndone = run.commit !== null && (isUndone(run.commit, commits) || undo.data?.commit === null);
  const mayUndo = !wasUndone && !activeRun && commits.some(({ sha, parent }) => sha === run.commit && parent);
  const [icon, words] =
    isActive && isCutOff
      ? [<Unplug key="icon" aria-hidden />, "Out of touch"]
      : wasUndone
        ? [<Undo2 key="icon" aria-hidden />, "Undone"]
        : isActive && run !== activeRun
          ? [<Hourglass key="icon" aria-hidden />, "Waits its turn"]
          : headline(run);
  return (
    <section className="run-line stack" aria-label="Progress">
      <div className="row">
        <button
          type="button"
          className="headline"
          title="Show the details"
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          {icon}
          <span aria-live="polite">{words}</span>
          {isActive && !isCutOff && run.startedAt && (
            <span className="count">{minutesAndSeconds(now - Date.parse(run.startedAt))}</span>
          )}
          <ChevronRight className="chevron" aria-hidden />
        </button>
        {run.cost !== null && (
          <span className="count" title="About what the model cost">
            {inDollars(run.cost)}
          </span>
        )}
        <span className="grow" />
        {isActive && mayEdit(project) && (
          <ActionButton action={stop} className="button" icon={Square}>
            Stop
          </ActionButton>
        )}
        {mayContinue && mayEdit(project) && !activeRun && (
          <ActionButton action={resume} className={isLatest ? "button primary" : "button quiet"} icon={Play}>
            Continue
          </ActionButton>
        )}
        {mayUndo && mayEdit(project) && (
          <ActionButton action={askToUndo} className="button quiet" icon={Undo2}>
            Undo
          </ActionButton>
        )}
      </div>
      {run.status === "failed" && (
        <p className="small">
          {run.message}{" "}
          {isModelsDoing(run) && <ModelButton className="link">Open the model settings</ModelButton>}
        </p>
      )}
      {offer && <UndoDialog offer={offer} undo={undo} onClose={() => setOffer(undefined)} />}
      <Problem error={stop.error ?? resume.error ?? askToUndo.error ?? undo.error} />
      {isOpen && <RunDetails run={run} />}
    </section>
  );
}
