import { z } from "zod";

const targetSchema = z.enum(["local", "cloudflare"]);

export const deployRequestSchema = z.strictObject({
  commit: z.string().max(200).optional().describe("Default: head"),
  target: targetSchema.optional().describe("Default local"),
});

export const deploySchema = z
  .object({
    id: z.string(),
    commit: z.string(),
    target: targetSchema,
    status: z.enum(["building", "succeeded", "failed"]),
    error: z.string().nullable(),
    url: z.string().describe("This deploy, for good"),
    stableUrl: z.string().describe("The project's live deploy on this target"),
    live: z.boolean().describe("Whether stableUrl serves this deploy"),
    uploadedFiles: z.number().describe("Files that the target didn't have yet"),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "Deploy" });

export type DeployRequest = z.infer<typeof deployRequestSchema>;
export type Deploy = z.infer<typeof deploySchema>;
