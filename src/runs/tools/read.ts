import { z } from "zod";
import { DEFAULT_LINES, showMedia, showText } from "./file-text.ts";
import { lookingStep } from "./steps.ts";
import { defineTool } from "./tool.ts";

const NUMBERING = "Each line starts with its number and a tab, which are not part of the file.";

export const lineRange = {
  offset: z.number().int().min(0).optional().describe("The first line, from 1"),
  limit: z.number().int().positive().optional().describe(`How many lines. Default ${DEFAULT_LINES}`),
};

export const read = defineTool({
  name: "Read",
  description: `Read a text file. ${NUMBERING}`,
  input: z.object({ file_path: z.string().describe("Relative to the project root"), ...lineRange }),
  step: lookingStep,
  effect: "reads",
  uses: ["stage"],
  run: async ({ file_path, ...range }, { stage }) => showText(stage.read(file_path), range),
});

/** `Read`, for a profile that has `readsMedia`. */
export const readMedia = defineTool({
  ...read,
  description: `Read a text file, an image, a PDF (as text) or a Jupyter notebook. ${NUMBERING}`,
  uses: ["stage", "conversions"],
  run: async ({ file_path, ...range }, context) => showMedia(context.stage.read(file_path), range, context),
});
