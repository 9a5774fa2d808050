import { z } from "zod";

export const ROLES = ["viewer", "editor", "owner"] as const;
export const MAX_LOCKS = 500;

export const memberRequestSchema = z.strictObject({
  name: z
    .string()
    .trim()
    .regex(/^[^\p{Cc}\p{Cs}<>]{1,100}$/u, "Use one line of at most 100 characters, with no < or >"),
  role: z.enum(["editor", "viewer"]),
});

export const memberSchema = memberRequestSchema
  .extend({
    id: z.uuid(),
    status: z.enum(["invited", "expired", "joined"]),
    signInUrl: z.string().optional().describe("Only in the answer that invites. It works once, for 7 days"),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "Member" });

export const locksSchema = z
  .strictObject({
    paths: z.array(z.string()).max(MAX_LOCKS).describe("Files and folders, as they are named. Not globs"),
  })
  .meta({ id: "Locks" });

export type Role = (typeof ROLES)[number];
export type MemberRequest = z.infer<typeof memberRequestSchema>;
export type Member = z.infer<typeof memberSchema>;
