import { z } from "zod";
import { listing } from "./listing.ts";
import { lookingStep } from "./steps.ts";
import { defineTool } from "./tool.ts";

const MAX_LINES = 200;

export const grep = defineTool({
  name: "Grep",
  description: "Search the project's text files line by line. Answers path:line:text.",
  input: z.object({
    pattern: z.string().min(1).max(1000).describe("A JavaScript regular expression"),
    path: z.string().optional().describe("The file or folder to search. Default: the project root"),
    glob: z.string().max(1000).optional().describe("Search only the files that match, such as *.tsx"),
    "-i": z.boolean().optional().describe("Ignore case"),
  }),
  step: lookingStep,
  effect: "reads",
  uses: ["searches", "stage"],
  async run(query, { searches, stage, signal }) {
    const lines = await searches.grep(stage, { ...query, ignoresCase: query["-i"], most: MAX_LINES }, signal);
    return {
      text: listing(lines, MAX_LINES, "Narrow the pattern, or set `path` or `glob`.") || "No matches.",
    };
  },
});
