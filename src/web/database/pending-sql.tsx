import type { DatabaseInfo, Finding } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { Problem } from "../ui/states.tsx";

const TONES = { error: "bad", review: "warn", warning: "" } as const;

export function Findings({ findings }: { findings: Finding[] }) {
  return findings.map(({ code, object, severity, message, fix }) => (
    <p key={code + object + message} className={`notice ${TONES[severity]}`}>
      {message} {fix}
    </p>
  ));
}

type Props = { projectId: string; mode: DatabaseInfo["mode"]; pending: DatabaseInfo["pending"][number] };

export function PendingSql({ projectId, mode, pending: { name, sql, findings } }: Props) {
  const decide = useAction((choice: "approvePending" | "markPendingApplied" | "discardPending") =>
    api[choice](projectId, name),
  );
  return (
    <section className="card pending stack" aria-label={`Pending SQL ${name}`}>
      <h3>Waiting for your review: {name}</h3>
      <Findings findings={findings} />
      <CodeBlock label="SQL">{sql}</CodeBlock>
      <Problem error={decide.error} />
      <fieldset className="row wrap" disabled={decide.isPending}>
        {mode !== "paste" && (
          <button type="button" className="button primary" onClick={() => decide.mutate("approvePending")}>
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
      </fieldset>
    </section>
  );
}
