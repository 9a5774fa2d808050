import { z } from "zod";
import { defineTool } from "./tool.ts";

export const builderDone = defineTool({
  name: "builder_done",
  description:
    "Finish. Checks the wiring, imports, types and bundle, uses the app in a browser (as a visitor, as members and in each role; replays journeys/), and commits if all is well. Otherwise it lists every fault: fix them all and call it again. Nothing is saved until it passes.",
  input: z.object({
    summary: z
      .string()
      .trim()
      .min(1)
      .max(20_000)
      .describe("For the user and the commit: one short line on what changed, then anything worth knowing"),
    lastingWish: z
      .string()
      .trim()
      .max(500)
      .optional()
      .describe(
        'If the user said something that should hold for all later changes, such as "Prices are in euros", and the standing instructions lack it: that, as one sentence. They are offered to keep it',
      ),
    waive: z
      .array(z.object({ fault: z.string().max(100), why: z.string().trim().min(1).max(500) }))
      .max(20)
      .optional()
      .describe(
        "Faults, by their id, that are how the app is meant to work. The user sees why, and the run is not verified, unless it is only a change that they asked for",
      ),
  }),
  step: () => ({ verb: "try", object: "the app", kind: "finishes" }),
  effect: "finishes",
  request: (input) => ({ status: "done", ...input }),
});
