import { z } from "zod";
import { listing } from "./listing.ts";
import { lookingStep } from "./steps.ts";
import { defineTool } from "./tool.ts";

const MAX_PATHS = 500;

export const glob = defineTool({
  name: "Glob",
  description: "List the project's files whose paths match a glob pattern.",
  input: z.object({
    pattern: z.string().min(1).max(1000).describe("Such as src/**/*.tsx"),
    path: z.string().optional().describe("The folder to look in. Default: the project root"),
  }),
  step: lookingStep,
  effect: "reads",
  uses: ["searches", "stage"],
  async run(query, { searches, stage, signal }) {
    const paths = await searches.glob(stage, query, signal);
    return {
      text: listing(paths, MAX_PATHS, "Narrow the pattern.") || "No files match. `**/` searches subfolders.",
    };
  },
});
