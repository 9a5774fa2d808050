import { z } from "zod";
import { replaceText } from "../../projects/stage/replace-text.ts";
import { fileChangeTool, rewriteOf } from "./file-change.ts";
import { fileStep } from "./steps.ts";

export const edit = fileChangeTool({
  name: "Edit",
  description: "Replace exact text in a file. It must match in one place only. Reports syntax errors.",
  input: z.object({
    file_path: z.string().describe("Relative to the project root"),
    old_string: z.string().describe("The exact text to replace, indentation included"),
    new_string: z.string(),
    replace_all: z.boolean().optional().describe("Replace every match, where one is otherwise required"),
  }),
  step: ({ file_path }) => fileStep("change", file_path),
  plan({ file_path, old_string, new_string, replace_all = false }, stage) {
    const replacement = { oldText: old_string, newText: new_string, all: replace_all };
    return rewriteOf(stage, file_path, (text) =>
      replaceText(text, replacement, stage.policy.limits.maxWriteBytes),
    );
  },
});
