import { z } from "zod";
import { replaceText } from "../stage/replace-text.ts";
import type { Stage } from "../stage/stage.ts";
import { editableText } from "../stage/text-file.ts";
import { applyChange, checked, previewChange, type TextChange } from "./file-change.ts";
import { defineTool } from "./tool.ts";

const input = z.object({
  file_path: z.string().describe("Relative to the project root"),
  old_string: z.string().describe("The exact text to replace, indentation included"),
  new_string: z.string(),
  replace_all: z.boolean().optional().describe("Replace every match, where one is otherwise required"),
});

function plan(edit: z.infer<typeof input>, stage: Stage): TextChange {
  const { path } = stage.target(edit.file_path);
  const before = editableText(path, stage.read(path).bytes);
  const replacement = { oldText: edit.old_string, newText: edit.new_string, all: edit.replace_all };
  return checked({
    path,
    before,
    after: replaceText(before, replacement, stage.policy.limits.maxWriteBytes),
  });
}

export const edit = defineTool({
  name: "Edit",
  description: "Replace exact text in a file. It must match in one place only. Reports syntax errors.",
  input,
  preview: async (change, { stage }) => previewChange(plan(change, stage)),
  run: async (change, { stage }) => applyChange(stage, plan(change, stage)),
});
