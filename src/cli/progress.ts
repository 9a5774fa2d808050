import { styleText } from "node:util";
import type { RunEvent } from "../api/client.ts";
import { messagesOf } from "../api/gaps.ts";

const MAX_DETAIL_LENGTH = 100;
const GATE_MARKS = { passed: ["green", "✓"], failed: ["red", "✗"], skipped: ["yellow", "-"] } as const;

/** An agent's text must not drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "");
}

function styled(format: Parameters<typeof styleText>[0], text: string): string {
  return styleText(format, printable(text), { stream: process.stderr });
}

function firstLine(text: string): string {
  const [line = ""] = text.split("\n");
  return line.length > MAX_DETAIL_LENGTH ? `${line.slice(0, MAX_DETAIL_LENGTH)}…` : line;
}

function lineFor(event: RunEvent): string | undefined {
  switch (event.type) {
    case "tool_call": {
      const [subject = ""] = Object.values({ ...(event.input as object) });
      return `  ${styled("cyan", event.name)} ${styled("dim", firstLine(String(subject)))}`;
    }
    case "tool_result":
      return event.isError ? `    ${styled("red", firstLine(event.text))}` : undefined;
    case "handoff":
      return styled("magenta", `${event.from} → ${event.to}: ${firstLine(event.message)}`);
    case "notice":
      return styled("yellow", event.text);
    case "output":
      return styled("dim", event.text.trimEnd());
    case "gate": {
      const [colour, mark] = GATE_MARKS[event.status];
      const notes = [
        event.note,
        ...event.faults.map((fault) => [fault.file, fault.message].filter(Boolean).join(": ")),
        ...messagesOf(event.gaps, "incomplete"),
        ...messagesOf(event.gaps, "not_reached"),
        ...(event.waived ?? []).map(({ why }) => `Waived: ${why}`),
        ...(event.journeys ?? []).map(({ file, change }) => `${file} was ${change}.`),
      ];
      const details = notes.flatMap((note) => (note ? [`\n      ${printable(firstLine(note))}`] : []));
      return `    ${styled(colour, mark)} ${event.gate}${details.join("")}`;
    }
    default:
      return undefined;
  }
}

/** Shows a run as it goes. It writes to standard error, which leaves standard output to the result. */
export function progressPrinter(): (event: RunEvent) => void {
  let isMidLine = false;
  return (event) => {
    if (event.type === "text") {
      process.stderr.write(printable(event.text));
      isMidLine = !event.text.endsWith("\n");
      return;
    }
    const line = lineFor(event);
    process.stderr.write(`${isMidLine ? "\n" : ""}${line === undefined ? "" : `${line}\n`}`);
    isMidLine = false;
  };
}
