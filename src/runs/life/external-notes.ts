// An external agent hears from the run only through the results of its calls.

import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { BRIEFING_HEADING, taskMessage, unusableToolsNote } from "../agents/briefing.ts";
import { situationOf } from "../briefing/situation.ts";
import type { RunRecord, RunRecords } from "../record/records.ts";
import { runEndedResult } from "../session/tool-dispatcher.ts";
import type { OpenRun } from "./open-run.ts";

export function withNotes(result: CallToolResult, notes: string[]): CallToolResult {
  return {
    ...result,
    content: [...result.content, ...notes.map((text) => ({ type: "text" as const, text }))],
  };
}

/** What the built-in agent gets as its system prompt and first message. */
export async function briefingFor(
  { journal, workspace, project, toolset }: OpenRun,
  records: RunRecords,
): Promise<string> {
  const task = taskMessage(await situationOf(journal.record, workspace, project.template, records));
  const unusable = unusableToolsNote(toolset.unusable.map(({ name }) => name));
  return journal.redact(
    [BRIEFING_HEADING, await toolset.systemPrompt(), unusable, task].filter(Boolean).join("\n\n"),
  );
}

function howItEnded({ id, progress: { message, draft } }: RunRecord): string {
  const next = `To go on from the draft, send POST /v1/runs/${id}/continue, and connect to the \`mcp\` in its answer.`;
  return `${message} ${draft ? next : ""}`.trim();
}

/** For a call that the run's end overtook. Only a cap comes as a surprise to the agent. */
export function endingNotes(record: RunRecord): string[] {
  return record.progress.reason?.endsWith("_cap") ? [howItEnded(record)] : [];
}

/** For a call after the end. A client that gave up on a call to finish and sent it again has succeeded all the same. */
export function lateResult(record: RunRecord, isFinishing: boolean): CallToolResult {
  const isError = !(isFinishing && record.status === "succeeded");
  return { ...withNotes(runEndedResult(), [howItEnded(record)]), isError };
}
