import type { Approval, Question, Run, RunStatus } from "./runs.ts";
import type { StepWords } from "./step-words.ts";

/** What a tool tells the user beyond its text for the model. */
export type ToolDetails = { path?: string; diff?: string; outputId?: string; answer?: string };

/** `rejected` is the user's no, `timed_out` their silence, and `stopped` the end of the run or of its process. */
export type ToolOutcome = "done" | "failed" | "rejected" | "timed_out" | "stopped";

export type EventBody =
  | ({ type: "status" } & Pick<Run, "status" | "reason" | "message" | "turns" | "usage">)
  | { type: "text"; text: string }
  /** From the service, such as that a model call is being tried again. */
  | { type: "notice"; text: string }
  /** From the user, during the run. */
  | { type: "message"; text: string; author?: string }
  /** A member or an account has answered the question or approval with this id. */
  | { type: "answered"; id: string; author: string }
  /** The model is still writing this call. `subject` is its file or its name. */
  | { type: "writing"; name: string; subject: string }
  | { type: "tool_call"; callId: string; name: string; input: unknown; step: StepWords; role?: string }
  /** What the running command has printed since the last of these. */
  | { type: "output"; text: string }
  | { type: "handoff"; from: string; to: string; message: string }
  | ({
      type: "tool_result";
      callId: string;
      name: string;
      outcome: ToolOutcome;
      /** Replaces that of the call, now that more is known. */
      step?: StepWords;
      isError: boolean;
      changed: boolean;
      text: string;
    } & ToolDetails)
  | ({ type: "question" } & Question)
  | ({ type: "approval" } & Approval)
  | ({ type: "gate" } & Run["gates"][number])
  | { type: "commit"; sha: string; message: string; previewUrl: string; files: string[] };

/** The `data` of a server-sent event. `eventId` is also its `id`, and `type` its name. */
export type RunEvent = EventBody & { eventId: number; at: string };

export function hasEnded(status: RunStatus): boolean {
  return status === "succeeded" || status === "failed" || status === "cancelled";
}
