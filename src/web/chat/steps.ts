import type { RunEvent, StepWords, ToolOutcome } from "../../api/client.ts";

type EventOf<Type> = Extract<RunEvent, { type: Type }>;

export type Outcome = "working" | ToolOutcome;

export type ToolStep = {
  kind: "tool";
  id: number;
  words: StepWords;
  outcome: Outcome;
  call: EventOf<"tool_call">;
  result?: EventOf<"tool_result">;
  output?: string;
  /** What it put to the user, if it asked. */
  question?: string;
  /** Those that stopped it, if it was a call to finish. */
  failedGates?: EventOf<"gate">[];
};

type Words = { kind: "text" | "notice" | "message" | "writing"; id: number; text: string; author?: string };
export type Step = Words | { kind: "handoff"; id: number; handoff: EventOf<"handoff"> } | ToolStep;

/** Tool calls that follow each other are one block, and calls that say the same are one row of it. */
export type Block =
  | Exclude<Step, ToolStep>
  | (ToolStep & { question: string })
  | { kind: "caught"; id: number; step: ToolStep }
  | { kind: "work"; id: number; rows: ToolStep[][] };

function changeLast(
  steps: Step[],
  matches: (step: ToolStep) => boolean,
  change: (step: ToolStep) => Partial<ToolStep>,
): void {
  const index = steps.findLastIndex((step) => step.kind === "tool" && matches(step));
  const step = steps[index];
  if (step?.kind === "tool") {
    steps[index] = { ...step, ...change(step) };
  }
}

const isAsking = ({ words }: ToolStep): boolean => words.kind === "asks";

/** Folds events into steps. Untouched steps keep their identity. */
export function withEvents(earlier: Step[], events: RunEvent[]): Step[] {
  const steps = [...earlier];
  for (const event of events) {
    const id = event.eventId;
    if (
      steps.at(-1)?.kind === "writing" &&
      ["writing", "tool_call", "notice", "text", "message"].includes(event.type)
    ) {
      steps.pop();
    }
    const last = steps.at(-1);
    if (event.type === "text" && last?.kind === "text") {
      steps[steps.length - 1] = { ...last, text: last.text + event.text };
    } else if (event.type === "text" || event.type === "notice" || event.type === "message") {
      steps.push({
        kind: event.type,
        id,
        text: event.text,
        author: "author" in event ? event.author : undefined,
      });
    } else if (event.type === "answered") {
      steps.push({ kind: "notice", id, text: `${event.author} answered.` });
    } else if (event.type === "writing") {
      steps.push({ kind: "writing", id, text: event.subject });
    } else if (event.type === "handoff") {
      steps.push({ kind: "handoff", id, handoff: event });
    } else if (event.type === "tool_call") {
      steps.push({
        kind: "tool",
        id,
        call: event,
        words: event.step,
        outcome: "working",
      });
    } else if (event.type === "question") {
      // Questions are put one at a time, in the order of their calls.
      const asker = steps.find(
        (step) => step.kind === "tool" && isAsking(step) && !step.result && !step.question,
      );
      changeLast(
        steps,
        (step) => step === asker,
        () => ({ question: event.question }),
      );
    } else if (event.type === "gate" && event.status === "failed") {
      changeLast(
        steps,
        ({ words, result }) => words.kind === "finishes" && !result,
        ({ failedGates = [] }) => ({ failedGates: [...failedGates, event] }),
      );
    } else if (event.type === "output") {
      changeLast(
        steps,
        ({ result }) => !result,
        ({ output = "" }) => ({ output: output + event.text }),
      );
    } else if (event.type === "tool_result") {
      changeLast(
        steps,
        ({ call }) => call.callId === event.callId,
        (step) => ({
          result: event,
          outcome: event.outcome,
          words: event.step ?? step.words,
        }),
      );
    }
  }
  return steps;
}

function saysTheSame(row: ToolStep[], step: ToolStep): boolean {
  const [first] = row as [ToolStep];
  const isOrdinary = ({ outcome }: ToolStep) => outcome === "done" || outcome === "working";
  // Looking for a file that isn't there is part of looking.
  const mayJoin = first.words.kind === "looks" || (isOrdinary(first) && isOrdinary(step));
  return mayJoin && first.words.verb === step.words.verb && first.words.object === step.words.object;
}

/** `ending` is the run's summary or plan, which shows once, after the steps. */
export function blocksOf(
  steps: Step[],
  { isOver, ending }: { isOver: boolean; ending: string | null },
): Block[] {
  const blocks: Block[] = [];
  for (const step of steps) {
    const last = blocks.at(-1);
    if (step.kind !== "tool") {
      const isSpent =
        step.kind === "writing"
          ? isOver || step !== steps.at(-1)
          : step.kind === "text" && step.text.trim() === ending?.trim();
      blocks.push(...(isSpent ? [] : [step]));
    } else if (step.question !== undefined) {
      blocks.push({ ...step, question: step.question });
    } else if (step.words.kind === "finishes" && step.outcome === "failed") {
      // With no failed gate the app isn't at fault, as when the user has written meanwhile.
      blocks.push(...(step.failedGates ? [{ kind: "caught" as const, id: step.id, step }] : []));
    } else if (!(step.words.kind === "finishes" && step.outcome === "done")) {
      const shown = isOver && step.outcome === "working" ? { ...step, outcome: "stopped" as const } : step;
      const row = last?.kind === "work" ? last.rows.at(-1) : undefined;
      if (row && saysTheSame(row, shown)) {
        row.push(shown);
      } else if (last?.kind === "work") {
        last.rows.push([shown]);
      } else {
        blocks.push({ kind: "work", id: step.id, rows: [[shown]] });
      }
    }
  }
  return blocks;
}
