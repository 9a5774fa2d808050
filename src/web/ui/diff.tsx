import { CodeBlock } from "./code-block.tsx";

const MAX_LINES = 1500;
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

function hunkLines(diff: string): string[] {
  const lines = diff
    .trimEnd()
    .split("\n")
    .filter((line) => !line.startsWith("\\ No newline"));
  return lines.slice(
    Math.max(
      0,
      lines.findIndex((line) => /^(@@|Binary)/.test(line)),
    ),
  );
}

export function DiffSize({ diff }: { diff: string }) {
  const lines = hunkLines(diff);
  const count = (mark: string) => lines.filter((line) => line.startsWith(mark)).length;
  return (
    <span className="diff-size">
      <span className="good-text">+{count("+")}</span>{" "}
      {count("-") > 0 && <span className="bad-text">−{count("-")}</span>}
    </span>
  );
}

/** One file's unified diff. */
export function Diff({ diff }: { diff: string }) {
  const lines = hunkLines(diff);
  const rows = lines.slice(0, MAX_LINES).map((text, number) => ({ text, number }));
  return (
    <CodeBlock label="Changes">
      {rows.map(({ text, number }) => (
        <span key={number} className={`diff-line ${LINE_CLASSES[text.charAt(0)] ?? ""}`}>
          {text || " "}
        </span>
      ))}
      {lines.length > MAX_LINES && (
        <span className="diff-line hunk">{lines.length - MAX_LINES} more lines</span>
      )}
    </CodeBlock>
  );
}
