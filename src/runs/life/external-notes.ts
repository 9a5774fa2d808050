// An external agent hears from the run only through the results of its calls.
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { BRIEFING_HEADING, taskMessage } from "../agents/briefing.ts";
import { situationOf } from "../briefing/situation.ts";
import type { RunRecord, RunRecords } from "../record/records.ts";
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
  return journal.redact([BRIEFING_HEADING, await toolset.systemPrompt(), task].join("\n\n"));
}

export function endingNotes({ id, progress: { reason, message, draft } }: RunRecord): string[] {
  const next = `To go on from the draft, send POST /v1/runs/${id}/continue, and connect to the \`mcp\` in its answer.`;
  return reason?.endsWith("_cap") ? [`${message} ${draft ? next : ""}`.trim()] : [];
}
