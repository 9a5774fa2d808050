import { CircleAlert, Undo2 } from "lucide-react";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem } from "../ui/states.tsx";
import { counted, placeOf } from "../ui/wording.ts";
import { useBuild, useCommits } from "./head-queries.ts";
import { useProject } from "./project-context.ts";

const MAX_SENT = 10;

/** Shown for as long as the app doesn't build, whatever kind of change broke it. */
export function BuildFault() {
  const { project, activeRun, ask } = useProject();
  const build = useBuild(project);
  const latest = useCommits(project).data?.find(({ sha }) => sha === project.head);
  const faults = build.isPlaceholderData ? [] : (build.data?.faults ?? []);
  const lines = faults.map((fault) => `${placeOf(fault)} ${fault.message}`.trim());
  const fix = useAction(() =>
    ask(`The app doesn't build. Fix this:\n\n${lines.slice(0, MAX_SENT).join("\n")}`),
  );
  const undo = useAction(() => api.editor(project.id).undo(latest?.sha ?? ""));
  if (faults.length === 0 || activeRun) {
    return null;
  }
  return (
    <div className="card fault stack" role="alert">
      <div className="row wrap">
        <CircleAlert className="bad-text" aria-hidden />
        <strong className="grow">The app doesn't build</strong>
        {latest?.parent && (
          <ActionButton action={undo} className="button" icon={Undo2}>
            Undo
          </ActionButton>
        )}
        <ActionButton action={fix}>Fix this</ActionButton>
      </div>
      <p className="small muted clamped">
        {lines[0]} {faults.length > 1 && `And ${counted(faults.length - 1, "more fault")}.`}
      </p>
      <Problem error={fix.error ?? undo.error} />
    </div>
  );
}
