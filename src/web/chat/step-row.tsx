import { Ban, Check, CircleStop, Clock, RotateCcw } from "lucide-react";
import { useState } from "react";
import { doing, done, goalOf } from "../../api/step-words.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Spinner } from "../ui/states.tsx";
import { RawCall } from "./raw-call.tsx";
import type { Outcome, ToolStep } from "./steps.ts";

const LIVE_LINES = 10;
const CALLS_PER_PAGE = 20;

const ICONS = {
  working: <Spinner />,
  done: <Check className="good-text" role="img" aria-label="Done" />,
  failed: <RotateCcw className="warn-text" role="img" aria-label="Didn't work" />,
  rejected: <Ban className="muted" role="img" aria-label="Rejected by you" />,
  timed_out: <Clock className="warn-text" role="img" aria-label="No answer" />,
  stopped: <CircleStop className="muted" role="img" aria-label="Stopped" />,
};

function sentence({ words }: ToolStep, outcome: Outcome): string {
  const change = goalOf(words);
  switch (outcome) {
    case "working":
      return `${doing(words)}…`;
    case "done":
      return done(words);
    case "rejected":
      return `You chose not to ${change}`;
    case "timed_out":
      return `No approval came, so it didn't ${change}`;
    case "stopped":
      return `Stopped before it could ${change}`;
    case "failed":
      return `Couldn't ${change} that way`;
  }
}

function RawCalls({ runId, steps }: { runId: string; steps: ToolStep[] }) {
  const [shown, setShown] = useState(CALLS_PER_PAGE);
  return (
    <>
      {steps.slice(0, shown).map((step) => (
        <RawCall key={step.id} runId={runId} step={step} />
      ))}
      {steps.length > shown && (
        <button type="button" className="button quiet" onClick={() => setShown(shown + CALLS_PER_PAGE)}>
          Show more calls ({steps.length - shown})
        </button>
      )}
    </>
  );
}

/** One line for one or more calls that say the same. The calls themselves are a click away. */
export function StepRow({ runId, steps }: { runId: string; steps: ToolStep[] }) {
  const last = steps.at(-1) as ToolStep;
  const outcome = last.outcome === "failed" && last.words.kind === "looks" ? "done" : last.outcome;
  const summary = (
    <>
      {ICONS[outcome]}
      <span className="grow">{sentence(last, outcome)}</span>
      {steps.length > 1 && <span className="count">×{steps.length}</span>}
    </>
  );
  return (
    <>
      <Disclosure className="step" summary={summary}>
        {() => <RawCalls runId={runId} steps={steps} />}
      </Disclosure>
      {last.output && outcome === "working" && (
        <CodeBlock label="Terminal output">
          {last.output.trimEnd().split("\n").slice(-LIVE_LINES).join("\n")}
        </CodeBlock>
      )}
    </>
  );
}
