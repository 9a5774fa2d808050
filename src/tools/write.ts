import { z } from "zod";
import type { Stage } from "../stage/stage.ts";
import { applyChange, checked, previewChange, type TextChange } from "./file-change.ts";
import { defineTool } from "./tool.ts";

const input = z.object({
  file_path: z.string().describe("Relative to the project root. Folders are created as needed"),
  content: z.string().describe("The whole file, with no Markdown fence and nothing left out"),
});

function plan({ file_path, content }: z.infer<typeof input>, stage: Stage): TextChange {
  const { path, bytes } = stage.target(file_path);
  return checked({ path, before: bytes?.toString(), after: content });
}

export const write = defineTool({
  name: "Write",
  description: "Create a file, or replace all of one. Use Edit to change a part. Reports syntax errors.",
  input,
  preview: async (change, { stage }) => previewChange(plan(change, stage)),
  run: async (change, { stage }) => applyChange(stage, plan(change, stage)),
});
