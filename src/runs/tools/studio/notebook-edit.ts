import { z } from "zod";
import { editNotebook } from "../../../projects/stage/notebook.ts";
import { fileChangeTool, rewriteOf } from "../file-change.ts";
import { fileStep } from "../steps.ts";

export const notebookEdit = fileChangeTool({
  name: "NotebookEdit",
  description: "Replace, insert or delete one cell of a Jupyter notebook.",
  input: z.object({
    notebook_path: z.string().describe("Relative to the project root"),
    cell_id: z
      .string()
      .optional()
      .describe("The cell's id, or its number from 0. A new cell goes after it, or first"),
    new_source: z.string().default(""),
    cell_type: z.enum(["code", "markdown"]).optional(),
    edit_mode: z.enum(["replace", "insert", "delete"]).default("replace"),
  }),
  step: ({ notebook_path }) => fileStep("change", notebook_path),
  plan: ({ notebook_path, cell_id, new_source, cell_type, edit_mode }, stage) =>
    rewriteOf(stage, notebook_path, (text) =>
      editNotebook(notebook_path, text, {
        cell: cell_id,
        source: new_source,
        type: cell_type,
        mode: edit_mode,
      }),
    ),
});
