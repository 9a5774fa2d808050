import type { RunEvent } from "../../api/client.ts";

type EventOf<Type> = Extract<RunEvent, { type: Type }>;

export type ToolStep = {
  kind: "tool";
  id: number;
  call: EventOf<"tool_call">;
  result?: EventOf<"tool_result">;
  output?: string;
};
export type Step =
  | { kind: "text"; id: number; text: string }
  | { kind: "handoff"; id: number; handoff: EventOf<"handoff"> }
  | ToolStep;

/** Folds events into what the chat shows. Untouched steps keep their identity, so they aren't drawn again. */
export function withEvents(earlier: Step[], events: RunEvent[]): Step[] {
  const steps = [...earlier];
  for (const event of events) {
    const last = steps.at(-1);
    if (event.type === "text" && last?.kind === "text") {
      steps[steps.length - 1] = { ...last, text: last.text + event.text };
    } else if (event.type === "text") {
      steps.push({ kind: "text", id: event.eventId, text: event.text });
    } else if (event.type === "tool_call") {
      steps.push({ kind: "tool", id: event.eventId, call: event });
    } else if (event.type === "handoff") {
      steps.push({ kind: "handoff", id: event.eventId, handoff: event });
    } else if (event.type === "output" && last?.kind === "tool") {
      steps[steps.length - 1] = { ...last, output: (last.output ?? "") + event.text };
    } else if (event.type === "tool_result") {
      const index = steps.findLastIndex((step) => step.kind === "tool" && step.call.callId === event.callId);
      steps[index] = { ...(steps[index] as ToolStep), result: event };
    }
  }
  return steps;
}
