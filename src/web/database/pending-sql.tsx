import { useQuery } from "@tanstack/react-query";
import type { DatabaseInfo, Finding } from "../../api/client.ts";
import { inWords } from "../../api/step-words.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { ImpactNotes } from "./impact.tsx";

const TONES = { error: "bad", review: "warn", warning: "" } as const;

export function Findings({ findings }: { findings: Finding[] }) {
  return findings.map(({ code, object, severity, message, fix }) => (
    <p key={code + object + message} className={`notice ${TONES[severity]}`}>
      {/* The fix of a finding for review tells an agent to ask the person who is reading this. */}
      {message} {severity !== "review" && fix}
    </p>
  ));
}

type Props = { projectId: string; mode: DatabaseInfo["mode"]; pending: DatabaseInfo["pending"][number] };

export function PendingSql({ projectId, mode, pending: { name, path, sql, findings } }: Props) {
  const { ask } = useProject();
  const detail = useQuery({
    queryKey: ["database", projectId, name],
    queryFn: () => api.backend(projectId).pending(name),
  });
  const breaks = mode === "paste" ? [] : (detail.data?.breaks ?? []);
  const withCode = useAction(() => {
    const files = [...new Set(breaks.map(({ file }) => file))].join(", ");
    const prompt = `Apply the database change that waits in ${path}, as a migration with the same SQL and the name ${name.replace(/^\d+[_-]/, "")}. Then update the code that it affects, starting with ${files}.`;
    return ask(prompt);
  });
  const decide = useAction((choice: "approvePending" | "markPendingApplied" | "discardPending") =>
    api[choice](projectId, name),
  );
  const isBusy = decide.isPending || decide.isSuccess || withCode.isPending || detail.isPending;
  return (
    <section className="card pending stack" aria-label={`Pending SQL ${name}`}>
      <h3>Waiting for your review: {inWords(name.replace(/^\d+/, ""))}</h3>
      <Findings findings={findings} />
      <CodeBlock label="SQL">{sql}</CodeBlock>
      {detail.data && <ImpactNotes impact={detail.data} />}
      <Problem error={decide.error ?? withCode.error ?? detail.error} />
      <fieldset className="row wrap" disabled={isBusy} aria-busy={isBusy}>
        {breaks.length > 0 && (
          <button type="button" className="button primary" onClick={() => withCode.mutate(undefined)}>
            Update the code with it
          </button>
        )}
        {mode !== "paste" && (
          <button
            type="button"
            className={breaks.length > 0 ? "button" : "button primary"}
            onClick={() => decide.mutate("approvePending")}
          >
            Approve and apply
          </button>
        )}
        {mode !== "embedded" && (
          <button type="button" className="button" onClick={() => decide.mutate("markPendingApplied")}>
            I ran it myself
          </button>
        )}
        <button type="button" className="button quiet" onClick={() => decide.mutate("discardPending")}>
          Discard
        </button>
        {isBusy && (
          <span className="aside muted" role="status">
            <Spinner /> {detail.isPending ? "Working out what it affects…" : "Working on it…"}
          </span>
        )}
      </fieldset>
    </section>
  );
}
