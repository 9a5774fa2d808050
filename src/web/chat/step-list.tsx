import { useState } from "react";
import type { RunEvent } from "../../api/client.ts";
import { Markdown } from "../ui/markdown.tsx";
import { Problem } from "../ui/states.tsx";
import { ToolCard } from "./tool-card.tsx";
import { useSteps } from "./use-steps.ts";

const PAGE = 100;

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
      {steps
        .slice(-shown)
        .map((step) =>
          step.kind === "text" ? (
            <Markdown key={step.id} text={step.text} />
          ) : (
            <ToolCard key={step.id} step={step} />
          ),
        )}
      <Problem error={error} />
    </div>
  );
}
