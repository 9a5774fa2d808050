import { z } from "zod";
import { defineTool } from "./tool.ts";

export const builderDone = defineTool({
  name: "builder_done",
  description:
    "Finish. Checks the wiring, imports, types and bundle, renders every route in a browser, and commits if all is well. Otherwise it lists every fault: fix them all and call it again. Nothing is saved until it passes.",
  input: z.object({
    summary: z
      .string()
      .trim()
      .min(1)
      .max(20_000)
      .describe("For the user and the commit: one short line on what changed, then anything worth knowing"),
  }),
  effect: "finishes",
  request: ({ summary }) => ({ status: "done", summary }),
});
