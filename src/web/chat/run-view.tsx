import { Hammer } from "lucide-react";
import { useState } from "react";
import type { Run, RunEvent } from "../../api/client.ts";
import { isOwnersToAnswer } from "../../api/runs.ts";
import { useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner, mayEdit } from "../project/roles.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Problem } from "../ui/states.tsx";
import { mayContinue, openPlan, ownPrompt } from "./drafts.ts";
import { LastingWish } from "./lasting-wish.tsx";
import { Migrations } from "./migrations.tsx";
import { PendingCard } from "./pending-card.tsx";
import { RunLine } from "./run-line.tsx";
import { StepList } from "./step-list.tsx";
import { UserMessage } from "./user-message.tsx";

const BUILD_PLAN = "Build this plan.";

type Props = {
  run: Run;
  /** All that are loaded, newest first. */
  runs: Run[];
  build(prompt: string): Promise<unknown>;
  onEvents(runId: string, events: RunEvent[]): void;
};

function PlanCard({ plan, build }: { plan: string; build: Props["build"] | undefined }) {
  const start = useAction(async () => build?.(`${BUILD_PLAN}\n\n${plan}`));
  return (
    <section className="card stack" aria-label="Plan">
      <Markdown text={plan} />
      {build && (
        <ActionButton action={start} icon={Hammer}>
          Build this plan
        </ActionButton>
      )}
      <Problem error={start.error} />
    </section>
  );
}

export function RunView({ run, runs, build, onEvents }: Props) {
  const { project, activeRun } = useProject();
  const isLatest = run === runs[0] || run === activeRun;
  const isShared = !isOwner(project) || runs.some(({ memberId }) => memberId);
  const mayAnswer = isOwnersToAnswer(run) ? isOwner(project) : mayEdit(project);
  const [showsSteps, setShowsSteps] = useState(false);
  const imageUrls = run.images.map((_, index) => `/v1/runs/${run.id}/images/${index}`);
  const prompt = ownPrompt(run, runs);
  const isPlanAbove = runs.some(({ plan }) => plan && prompt === `${BUILD_PLAN}\n\n${plan.trim()}`);
  return (
    <article className="run stack">
      <UserMessage
        text={isPlanAbove ? BUILD_PLAN : prompt}
        author={isShared ? (run.author ?? "Owner") : undefined}
      >
        {imageUrls.map((url) => (
          <img key={url} src={url} alt="Attached to the prompt" />
        ))}
      </UserMessage>
      {isLatest || showsSteps ? (
        <StepList run={run} onEvents={onEvents} />
      ) : (
        <>
          {run.messages.length > 0 && <UserMessage text={run.messages.join("\n\n")} />}
          <button type="button" className="link muted small start" onClick={() => setShowsSteps(true)}>
            Show the steps
          </button>
        </>
      )}
      {run.summary && <Markdown text={run.summary} />}
      {run.plan && (
        <PlanCard plan={run.plan} build={run === openPlan(runs) && mayEdit(project) ? build : undefined} />
      )}
      {run.pending &&
        (mayAnswer ? (
          <PendingCard key={run.pending.id} runId={run.id} pending={run.pending} />
        ) : (
          <p className="aside muted">The agent waits for {mayEdit(project) ? "the owner" : "an answer"}.</p>
        ))}
      {run.lastingWish && run.status === "succeeded" && <LastingWish wish={run.lastingWish} />}
      <Migrations run={run} />
      <RunLine run={run} isLatest={isLatest} mayContinue={mayContinue(run, runs)} />
    </article>
  );
}
