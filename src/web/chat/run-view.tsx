import { Hammer, ListChecks } from "lucide-react";
import { useState } from "react";
import type { Run, RunEvent } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Problem } from "../ui/states.tsx";
import { PendingCard } from "./pending-card.tsx";
import { ProgressCard } from "./progress-card.tsx";
import { StepList } from "./step-list.tsx";

type Props = { run: Run; isLatest: boolean; onEvents(runId: string, events: RunEvent[]): void };

function PlanCard({ run, plan, isLatest }: { run: Run; plan: string; isLatest: boolean }) {
  const { projectId, profile, supervised, webFetch, mcpServers } = run;
  const build = useAction(() =>
    api.edit(projectId, {
      prompt: `Build this plan.\n\n${plan}`,
      profile,
      supervised,
      webFetch,
      mcpServers,
      reviewMigrations: true,
    }),
  );
  return (
    <section className="card stack" aria-label="Plan">
      <Markdown text={plan} />
      {isLatest && (
        <ActionButton action={build}>
          <Hammer aria-hidden /> Build this plan
        </ActionButton>
      )}
      <Problem error={build.error} />
    </section>
  );
}

export function RunView({ run, isLatest, onEvents }: Props) {
  const [showsSteps, setShowsSteps] = useState(isLatest);
  const imageUrls = run.images.map((_, index) => `/v1/runs/${run.id}/images/${index}`);
  return (
    <article className="run stack">
      <div className="prompt">
        {imageUrls.map((url) => (
          <img key={url} src={url} alt="Attached to the prompt" />
        ))}
        <p>{run.continues ? "Continue" : run.prompt}</p>
      </div>
      {showsSteps ? (
        <StepList runId={run.id} onEvents={onEvents} />
      ) : (
        <button type="button" className="button quiet start" onClick={() => setShowsSteps(true)}>
          <ListChecks aria-hidden /> Show the steps
        </button>
      )}
      {run.summary && <Markdown text={run.summary} />}
      {run.plan && <PlanCard run={run} plan={run.plan} isLatest={isLatest} />}
      {run.pending && <PendingCard key={run.pending.id} runId={run.id} pending={run.pending} />}
      <ProgressCard run={run} isLatest={isLatest} />
    </article>
  );
}
