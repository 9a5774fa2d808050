import { Check, CircleAlert } from "lucide-react";
import { memo } from "react";
import { CodeBlock } from "../ui/code-block.tsx";
import { Diff, DiffSize } from "../ui/diff.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Spinner } from "../ui/states.tsx";
import type { ToolStep } from "./steps.ts";

const MAX_SHOWN_LENGTH = 25_000;
const LIVE_LINES = 10;

export function ToolInput({ input }: { input: unknown }) {
  const lines = Object.entries({ ...(input as object) }).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return (
    lines.length > 0 && <CodeBlock label="Input">{lines.join("\n").slice(0, MAX_SHOWN_LENGTH)}</CodeBlock>
  );
}

export const ToolCard = memo(
  ({ runId, step: { call, result, output } }: { runId: string; step: ToolStep }) => {
    const [firstArgument = ""] = Object.values({ ...(call.input as object) });
    const outcome = result?.isError ? (
      <CircleAlert className="bad-text" role="img" aria-label="Refused" />
    ) : (
      <Check className="good-text" role="img" aria-label="Done" />
    );
    return (
      <>
        <Disclosure
          className="tool-card"
          summary={
            <>
              {result ? outcome : <Spinner />}
              <strong>{call.name}</strong>
              <span className="muted grow one-line">
                {result?.path ?? String(firstArgument).slice(0, 200)}
              </span>
              {call.role && <span className="badge">{call.role}</span>}
              {result?.diff && <DiffSize diff={result.diff} />}
            </>
          }
        >
          {() => (
            <>
              {result?.diff ? <Diff diff={result.diff} /> : <ToolInput input={call.input} />}
              {result && <CodeBlock label="Result">{result.text.slice(0, MAX_SHOWN_LENGTH)}</CodeBlock>}
              {result?.outputId && (
                <a
                  className="list-item"
                  href={`/v1/runs/${runId}/outputs/${result.outputId}`}
                  target="_blank"
                  rel="noopener noreferrer"
                >
                  See the whole output
                </a>
              )}
            </>
          )}
        </Disclosure>
        {output && !result && (
          <CodeBlock label="Terminal output">
            {output.trimEnd().split("\n").slice(-LIVE_LINES).join("\n")}
          </CodeBlock>
        )}
      </>
    );
  },
);
