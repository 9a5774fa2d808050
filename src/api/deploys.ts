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
    uploadedFiles: z.number().describe("Files that the target didn't have yet"),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "Deploy" });

export type DeployRequest = z.infer<typeof deployRequestSchema>;
export type Deploy = z.infer<typeof deploySchema>;
