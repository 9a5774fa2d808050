import { z } from "zod";
import { faultSchema } from "./runs.ts";

const targetSchema = z.enum(["local", "cloudflare"]);

export const deployRequestSchema = z.strictObject({
  commit: z.string().max(200).optional().describe("Default: head"),
  target: targetSchema.optional().describe("Default local"),
  holdIfBroken: z
    .boolean()
    .optional()
    .describe("true: a build whose check fails gets its own URL, and goes live only by a rollback to it"),
});

export const deploySchema = z
  .object({
    id: z.string(),
    commit: z.string(),
    message: z.string().describe("The first line of its commit's message"),
    target: targetSchema,
    status: z.enum(["building", "succeeded", "failed"]),
    error: z.string().nullable(),
    check: z
      .object({
        status: z.enum(["passed", "failed", "skipped"]),
        faults: z.array(faultSchema),
        note: z.string().optional().describe("Why it was skipped"),
      })
      .nullable()
      .describe("What opening the build's pages in a browser showed"),
    url: z.string().describe("This deploy, for good"),
    stableUrl: z.string().describe("The project's live deploy on this target"),
    live: z.boolean().describe("Whether stableUrl serves this deploy"),
    usesEarlierDatabase: z.boolean().describe("The project has moved to another database since this build"),
    uploadedFiles: z.number().describe("Files that the target didn't have yet"),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "Deploy" });

export const advisoriesSchema = z
  .object({
    advisories: z.array(
      z.object({ package: z.string(), severity: z.string(), title: z.string(), url: z.string() }),
    ),
    notChecked: z.string().optional().describe("Why the registry gave no answer"),
  })
  .meta({ id: "Advisories" });

export type Advisories = z.infer<typeof advisoriesSchema>;
export type DeployRequest = z.infer<typeof deployRequestSchema>;
export type Deploy = z.infer<typeof deploySchema>;
