import { z } from "zod";
import { replaceEach } from "../../../projects/stage/replace-text.ts";
import { fileChangeTool, rewriteOf, writeOf } from "../file-change.ts";
import { fileStep, writingStep } from "../steps.ts";

export const changesInput = z
  .array(
    z
      .object({ old_string: z.string().describe("Must match exactly once"), new_string: z.string() })
      .transform(({ old_string, new_string }) => ({ oldText: old_string, newText: new_string })),
  )
  .min(1)
  .max(50)
  .describe("Applied in order, all or none");

export const createFile = fileChangeTool({
  name: "create_file",
  description: "Create a file, or replace all of one. Reports syntax errors.",
  input: z.object({
    path: z.string(),
    content: z.string().describe("The whole file, with nothing left out"),
  }),
  step: ({ path }, diff) => writingStep(path, diff),
  plan: ({ path, content }, stage) => writeOf(stage, path, content),
});

export const editFile = fileChangeTool({
  name: "edit_file",
  description: "Make one or more exact replacements in a file. Reports syntax errors.",
  input: z.object({ path: z.string(), changes: changesInput }),
  step: ({ path }) => fileStep("change", path),
  plan: ({ path, changes }, stage) =>
    rewriteOf(stage, path, (text) => replaceEach(text, changes, stage.policy.limits.maxWriteBytes)),
});
