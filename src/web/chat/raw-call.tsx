import { CodeBlock } from "../ui/code-block.tsx";
import { Diff } from "../ui/diff.tsx";
import type { ToolStep } from "./steps.ts";

const MAX_SHOWN_LENGTH = 25_000;

export function ToolInput({ input }: { input: unknown }) {
  const lines = Object.entries({ ...(input as object) }).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return (
    lines.length > 0 && <CodeBlock label="Input">{lines.join("\n").slice(0, MAX_SHOWN_LENGTH)}</CodeBlock>
  );
}

/** A call as the agent made it, and its result as the agent got it. */
export function RawCall({ runId, step: { call, result } }: { runId: string; step: ToolStep }) {
  return (
    <div className="raw-call">
      <p className="row small">
        <code className="badge">{call.name}</code>
        <code className="grow one-line muted">{result?.path}</code>
        {call.role && <span className="badge">{call.role}</span>}
      </p>
      {result?.diff ? <Diff diff={result.diff} /> : <ToolInput input={call.input} />}
      {result && <CodeBlock label="Result">{result.text.slice(0, MAX_SHOWN_LENGTH)}</CodeBlock>}
      {result?.outputId && (
        <a
          className="small"
          href={`/v1/runs/${runId}/outputs/${result.outputId}`}
          target="_blank"
          rel="noopener noreferrer"
        >
          See the whole output
        </a>
      )}
    </div>
  );
}
