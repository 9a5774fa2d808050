import { z } from "zod";
import { fileChangeTool, writeOf } from "./file-change.ts";
import { writingStep } from "./steps.ts";

export const write = fileChangeTool({
  name: "Write",
  description: "Create a file, or replace all of one. Use Edit to change a part. Reports syntax errors.",
  input: z.object({
    file_path: z.string().describe("Relative to the project root. Folders are created as needed"),
    content: z.string().describe("The whole file, with no Markdown fence and nothing left out"),
  }),
  step: ({ file_path }, diff) => writingStep(file_path, diff),
  plan: ({ file_path, content }, stage) => writeOf(stage, file_path, content),
});
