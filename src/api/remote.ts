import { z } from "zod";

export const remoteRequestSchema = z.strictObject({
  url: z.string().max(2000),
  branch: z.string().max(200).optional().describe("By default, the remote's default branch, or main"),
  username: z.string().max(200).optional(),
  password: z
    .string()
    .max(2000)
    .optional()
    .describe("Or an access token. Stored encrypted. Left out, the one stored for this URL stays"),
});

export const syncRequestSchema = z.strictObject({
  keep: z
    .enum(["project", "remote"])
    .optional()
    .describe(
      "Settles a conflict: whose lines both sides get where both changed the same. Other changes are merged",
    ),
});

export const remoteStatusSchema = z
  .object({
    url: z.string(),
    branch: z.string(),
    hasPassword: z.boolean(),
    status: z.enum(["in_step", "behind", "conflict", "failed"]).describe("behind: a push is still to come"),
    message: z.string().describe("For a person"),
    conflicts: z.array(z.string()).describe("Files that both sides changed in the same places"),
    conflictLines: z
      .array(z.object({ file: z.string(), project: z.string(), remote: z.string() }))
      .describe("What each side has in the first 20 such places"),
    conflictBranch: z.string().nullable().describe("The remote's branch that has the project's side"),
    syncedAt: z.iso.datetime().nullable().describe("When both sides last were in step"),
  })
  .meta({ id: "Remote" });

export const remoteAnswerSchema = z.object({ remote: remoteStatusSchema.nullable() });

export type RemoteRequest = z.infer<typeof remoteRequestSchema>;
export type SyncRequest = z.infer<typeof syncRequestSchema>;
export type RemoteStatus = z.infer<typeof remoteStatusSchema>;
export type RemoteAnswer = z.infer<typeof remoteAnswerSchema>;
