import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { syntaxFaults } from "../gates/syntax.ts";
import { checkNothingElided } from "../stage/elision.ts";
import type { Stage } from "../stage/stage.ts";
import type { ToolReply } from "./tool.ts";

const MAX_DIFF_LENGTH = 200_000;
const DIFF_DEADLINE_MS = 100;
const MAX_SYNTAX_FAULTS = 5;

export type TextChange = { path: string; before: string | undefined; after: string };

export function previewChange({ path, before, after }: TextChange): { path: string; diff: string } {
  const oldName = before === undefined ? "/dev/null" : `a/${path}`;
  const options = { context: 3, timeout: DIFF_DEADLINE_MS, headerOptions: FILE_HEADERS_ONLY };
  const diffFrom = (text: string) =>
    createTwoFilesPatch(oldName, `b/${path}`, text, after, undefined, undefined, options);
  // A rewrite too thorough to compare in time is shown as the whole new text.
  const diff = diffFrom(before ?? "") ?? `--- ${oldName}\n+++ b/${path}\n@@\n${after.replace(/^/gm, "+")}`;
  return { path, diff: diff.length > MAX_DIFF_LENGTH ? `${diff.slice(0, MAX_DIFF_LENGTH)}\n[cut]` : diff };
}

export function checked(change: TextChange): TextChange {
  checkNothingElided(change.path, change.before ?? "", change.after);
  return change;
}

/** Writes the change, and reports syntax errors now so that the agent needn't spend a turn finding them. */
export async function applyChange(stage: Stage, change: TextChange): Promise<ToolReply> {
  await stage.write(change.path, change.after);
  const faults = (await syntaxFaults(change.path, change.after))
    .slice(0, MAX_SYNTAX_FAULTS)
    .map((fault) => `- ${change.path}:${fault.line ?? 1} (line ${fault.line ?? 1}): ${fault.message}`);
  const done = `${change.before === undefined ? "Created" : "Updated"} ${change.path}`;
  return {
    text:
      faults.length === 0 ? `${done}.` : `${done}, but it has a syntax error. Fix it:\n${faults.join("\n")}`,
    details: previewChange(change),
  };
}
