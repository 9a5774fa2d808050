import { ArrowRight, Clock, Info } from "lucide-react";
import { useMemo, useState } from "react";
import { hasEnded, type Run, type RunEvent } from "../../api/client.ts";
import { fileInWords } from "../../api/step-words.ts";
import { Markdown } from "../ui/markdown.tsx";
import { Spinner } from "../ui/states.tsx";
import { Caught } from "./caught.tsx";
import { StepRow } from "./step-row.tsx";
import { type Block, blocksOf, type ToolStep } from "./steps.ts";
import { useSteps } from "./use-steps.ts";
import { UserMessage } from "./user-message.tsx";

const ROWS_PER_PAGE = 100;

function Exchange({ step: { question, outcome, result } }: { step: ToolStep }) {
  // Until then, its card shows it.
  if (!result) {
    return null;
  }
  return (
    <>
      <p>{question}</p>
      {outcome === "timed_out" && (
        <p className="aside warn-text">
          <Clock role="img" aria-label="No answer" /> No answer came in time, so the agent went on without
          one.
        </p>
      )}
      {outcome === "done" && <UserMessage text={result.answer ?? "Given, and stored as a secret."} />}
    </>
  );
}

function BlockView({ runId, block }: { runId: string; block: Block }) {
  switch (block.kind) {
    case "text":
      return <Markdown text={block.text} />;
    case "message":
      return <UserMessage text={block.text} author={block.author} />;
    case "tool":
      return <Exchange step={block} />;
    case "notice":
      return (
        <p className="aside muted">
          <Info aria-hidden /> {block.text}
        </p>
      );
    case "writing":
      return (
        <p className="aside muted">
          <Spinner /> Writing {fileInWords(block.text)}…
        </p>
      );
    case "handoff":
      return (
        <p className="aside muted">
          <ArrowRight aria-hidden /> The {block.handoff.to} takes over: {block.handoff.message}
        </p>
      );
    case "caught":
      return <Caught runId={runId} step={block.step} />;
    case "work":
      return (
        <div className="work">
          {block.rows.map((steps) => (
            <StepRow key={steps[0]?.id} runId={runId} steps={steps} />
          ))}
        </div>
      );
  }
}

/** The blocks that hold the last `most` rows, and how many rows come before them. */
function latestRows(blocks: Block[], most: number): { shown: Block[]; hidden: number } {
  const shown: Block[] = [];
  let room = most;
  for (const block of blocks.toReversed()) {
    if (room > 0) {
      shown.unshift(block.kind === "work" ? { ...block, rows: block.rows.slice(-room) } : block);
    }
    room -= block.kind === "work" ? block.rows.length : 1;
  }
  return { shown, hidden: Math.max(0, -room) };
}

export function StepList({ run, onEvents }: { run: Run; onEvents(runId: string, events: RunEvent[]): void }) {
  const steps = useSteps(run.id, (events) => onEvents(run.id, events));
  const [most, setMost] = useState(ROWS_PER_PAGE);
  const isOver = hasEnded(run.status);
  const ending = run.summary ?? run.plan;
  const { shown, hidden } = useMemo(
    () => latestRows(blocksOf(steps, { isOver, ending }), most),
    [steps, isOver, ending, most],
  );
  return (
    <div className="steps">
      {hidden > 0 && (
        <button type="button" className="button quiet" onClick={() => setMost(most + ROWS_PER_PAGE)}>
          Show earlier steps ({hidden})
        </button>
      )}
      {shown.map((block) => (
        <BlockView key={block.id} runId={run.id} block={block} />
      ))}
    </div>
  );
}
