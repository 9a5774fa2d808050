import { useState } from "react";
import type { RunEvent } from "../../api/client.ts";
import { Markdown } from "../ui/markdown.tsx";
import { Problem } from "../ui/states.tsx";
import type { Step } from "./steps.ts";
import { ToolCard } from "./tool-card.tsx";
import { useSteps } from "./use-steps.ts";

const PAGE = 100;

function StepView({ runId, step }: { runId: string; step: Step }) {
  switch (step.kind) {
    case "text":
      return <Markdown text={step.text} />;
    case "tool":
      return <ToolCard runId={runId} step={step} />;
    case "handoff":
      return (
        <p className="notice accent">
          <span>
            <strong>
              {step.handoff.from} → {step.handoff.to}:
            </strong>{" "}
            {step.handoff.message}
          </span>
        </p>
      );
  }
}

export function StepList({
  runId,
  onEvents,
}: {
  runId: string;
  onEvents(runId: string, events: RunEvent[]): void;
}) {
  const { steps, error } = useSteps(runId, (events) => onEvents(runId, events));
  const [shown, setShown] = useState(PAGE);
  return (
    <div className="steps">
      {steps.length > shown && (
        <button type="button" className="button quiet" onClick={() => setShown(shown + PAGE)}>
          Show earlier steps ({steps.length - shown})
        </button>
      )}
      {steps.slice(-shown).map((step) => (
        <StepView key={step.id} runId={runId} step={step} />
      ))}
      <Problem error={error} />
    </div>
  );
}
