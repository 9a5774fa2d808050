// Runs and events that were stored before they had gaps, outcomes and steps. Those are worked out on reading.
import type { EventBody, ToolOutcome } from "../../api/events.ts";
import { gapsOf, verificationOf } from "../../api/gaps.ts";
import type { Run } from "../../api/runs.ts";
import { stepOf } from "../tools/catalog.ts";

type Gate = Run["gates"][number];
type Progress = Pick<Run, "gates" | "gaps" | "commit" | "pending">;

function withGaps<Stored extends Gate>(stored: Stored): Stored {
  if (stored.gaps) {
    return stored;
  }
  const { gate, status, note, notReached = [], waived = [], isIncomplete } = stored;
  const excuses = waived.map(
    ({ message, why }) => `Waived: ${message.split("\n")[0]} The agent's reason: ${why}`,
  );
  const gaps = [
    ...gapsOf("skipped", status === "skipped" ? [`The ${gate} check was skipped. ${note}`] : []),
    ...gapsOf("waived", excuses),
    ...gapsOf(isIncomplete ? "incomplete" : "not_reached", notReached),
  ];
  return { ...stored, gaps };
}

/** Such a result has only its text to go by. The sentences are those that were stored, and never change. */
function outcomeOf({ name, isError, text }: Extract<EventBody, { type: "tool_result" }>): ToolOutcome {
  const mayHaveWaited = isError || name === "ask_human" || name === "ask_user";
  if (mayHaveWaited && /^No (answer|approval) came/.test(text)) {
    return "timed_out";
  }
  if (!isError) {
    return "done";
  }
  if (text.startsWith("The user rejected")) {
    return "rejected";
  }
  return text === "The run has ended." || text === "The service stopped during the run."
    ? "stopped"
    : "failed";
}

export function currentEvent(event: EventBody): EventBody {
  switch (event.type) {
    case "gate":
      return withGaps(event);
    case "tool_call":
      return { ...event, step: event.step ?? stepOf(event.name, event.input) };
    case "approval":
      return { ...event, step: event.step ?? stepOf(event.tool, event.input, event.diff) };
    case "tool_result":
      return event.outcome
        ? event
        : { ...event, outcome: outcomeOf(event), answer: /^The user answered: (.*)/s.exec(event.text)?.[1] };
    default:
      return event;
  }
}

export function currentProgress<Stored extends Progress>(stored: Stored): Stored {
  if (stored.gaps) {
    return stored;
  }
  const { commit, pending, gates: storedGates = [] } = stored;
  const gates = storedGates.map(withGaps);
  return {
    ...stored,
    gates,
    gaps: commit ? verificationOf(gates).gaps : [],
    pending:
      pending?.kind === "approval"
        ? { ...pending, step: stepOf(pending.tool, pending.input, pending.diff) }
        : pending,
  };
}
