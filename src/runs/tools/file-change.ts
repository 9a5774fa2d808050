import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { z } from "zod";
import { syntaxFaults } from "../../gates/syntax.ts";
import { checkNothingElided } from "../../projects/stage/elision.ts";
import type { Stage } from "../../projects/stage/stage.ts";
import { editableText } from "../../projects/stage/text-file.ts";
import type { ChangingTool, ToolDescription, ToolReply } from "./tool.ts";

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

/** The change that replaces or creates a whole file. */
export function writeOf(stage: Stage, spelled: string, content: string): TextChange {
  const { path, bytes } = stage.target(spelled);
  return { path, before: bytes?.toString(), after: content };
}

/** The change that rewrites an existing file's text. */
export function rewriteOf(stage: Stage, spelled: string, rewrite: (text: string) => string): TextChange {
  const { path } = stage.target(spelled);
  const before = editableText(path, stage.read(path).bytes);
  return { path, before, after: rewrite(before) };
}

/** Writes the change, and reports syntax errors now so that the agent needn't spend a turn finding them. */
async function applyChange(stage: Stage, change: TextChange): Promise<ToolReply> {
  await stage.write(change.path, change.after);
  const faults = (await syntaxFaults(change.path, change.after))
    .slice(0, MAX_SYNTAX_FAULTS)
    .map((fault) => `- ${change.path}:${fault.line ?? 1}: ${fault.message}`);
  const done = `${change.before === undefined ? "Created" : "Updated"} ${change.path}`;
  return {
    text:
      faults.length === 0 ? `${done}.` : `${done}, but it has a syntax error. Fix it:\n${faults.join("\n")}`,
    details: previewChange(change),
  };
}

type FileChangeTool<Input extends z.ZodType> = ToolDescription<Input> & {
  plan(input: z.infer<Input>, stage: Stage): TextChange;
};

/** A tool that changes one text file. What is approved and what is written come from the same plan. */
export function fileChangeTool<Input extends z.ZodType>({
  plan,
  ...tool
}: FileChangeTool<Input>): ChangingTool<Input, "stage"> {
  function checkedPlan(input: z.infer<Input>, stage: Stage): TextChange {
    const change = plan(input, stage);
    stage.checkedPath(change.path, change.after);
    checkNothingElided(change.path, change.before ?? "", change.after);
    return change;
  }
  return {
    ...tool,
    effect: "changes",
    uses: ["stage"],
    preview: async (input, { stage }) => previewChange(checkedPlan(input, stage)),
    run: async (input, { stage }) => applyChange(stage, checkedPlan(input, stage)),
  };
}
