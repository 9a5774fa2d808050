import { z } from "zod";
import { ROLES } from "./members.ts";
import { coverageSchema, editRequestSchema, gapSchema } from "./runs.ts";

export const preferencesSchema = editRequestSchema
  .pick({ supervised: true, mode: true, profile: true, role: true, webFetch: true, mcpServers: true })
  .meta({ id: "Preferences" });

export const projectChangeSchema = z.strictObject({
  title: z
    .string()
    .trim()
    .min(1, "Give a title")
    .max(100, "Use at most 100 characters")
    .regex(/^[^\p{Cc}\p{Cs}]*$/u, "A title is one line of text")
    .optional(),
  preferences: preferencesSchema.optional().describe("Replaces those that it has"),
});

export const projectSchema = z
  .object({
    id: z.uuid(),
    name: z.string().describe("The first label of its preview's host. Routes take it in place of the id"),
    title: z.string(),
    template: z.string(),
    accountId: z.uuid().nullable().describe("Its owner; null for the administrator"),
    you: z
      .object({ role: z.enum(ROLES), memberId: z.uuid().nullable() })
      .describe("The caller's place in it"),
    head: z.string().nullable().describe("null until the first commit"),
    previewUrl: z.string(),
    preferences: preferencesSchema
      .nullable()
      .describe("The studio's choices. `supervised` also holds for any run that doesn't give its own"),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "Project" });

export const projectPageSchema = z.object({
  projects: z.array(projectSchema),
  next: z.string().nullable().describe("Pass as `cursor` for the next page"),
});

export const fileListSchema = z.object({
  files: z.array(z.object({ path: z.string(), size: z.number(), protected: z.boolean() })),
});

const verificationSchema = z
  .object({ verified: z.boolean(), gaps: z.array(gapSchema), coverage: coverageSchema.nullable() })
  .meta({ id: "Verification" });

export const commitSchema = z
  .object({
    sha: z.string(),
    parent: z.string().nullable(),
    message: z.string(),
    author: z.string(),
    runId: z.string().nullable(),
    undoes: z.string().nullable().describe("The commit that this one takes back"),
    createdAt: z.string(),
    verification: verificationSchema
      .nullable()
      .describe("What the gates said of it. Null if they didn't check it"),
  })
  .meta({ id: "Commit" });

export const commitDetailSchema = commitSchema
  .extend({ diff: z.string(), previewUrl: z.string() })
  .meta({ id: "CommitDetail" });

export type Preferences = z.infer<typeof preferencesSchema>;
export type ProjectChange = z.infer<typeof projectChangeSchema>;
export type ProjectInfo = z.infer<typeof projectSchema>;
export type ProjectPage = z.infer<typeof projectPageSchema>;
export type FileList = z.infer<typeof fileListSchema>;
export type Commit = z.infer<typeof commitSchema>;
export type CommitVerification = z.infer<typeof verificationSchema>;
export type CommitDetail = z.infer<typeof commitDetailSchema>;

export const saveResultSchema = z.object({
  commit: z.string().nullable().describe("null when the file already had this content"),
  syntaxErrors: z.array(z.object({ line: z.number().optional(), message: z.string() })),
});

export const restoreRequestSchema = z.strictObject({ commit: z.string().min(1).max(200) });

export const restoreResultSchema = z.object({
  commit: z.string().nullable().describe("The new commit; null when head already had this code"),
  message: z.string().describe("What went back and what stayed, for a person"),
  keptMigrations: z.array(z.string()).describe("Newer than the restored code, and still applied"),
  mismatchedFiles: z.array(z.string()).describe("Restored files that no longer fit the database's types"),
});

const remoteSchema = z.object({
  username: z.string().max(200).optional(),
  password: z.string().max(2000).optional().describe("Or an access token"),
});

export const gitImportRequestSchema = z.strictObject({
  gitUrl: z.string().max(2000),
  branch: z.string().max(200).optional().describe("By default, the remote's default branch"),
  remember: z.boolean().optional().describe("Keep it as the project's remote, with the password encrypted"),
  ...remoteSchema.shape,
});

export const reportItemSchema = z
  .object({
    status: z.enum(["ok", "changed", "needs_you"]),
    topic: z.enum(["build", "files", "database", "security", "variables", "functions", "remote"]),
    message: z.string(),
    file: z.string().optional(),
    line: z.int().optional(),
    fix: z.string().optional().describe("The prompt of an edit that mends it"),
    variables: z.array(z.string()).optional().describe("Names to set with PUT /env/{NAME}"),
    connect: z
      .object({ url: z.string(), anonKey: z.string() })
      .optional()
      .describe("The app's original Supabase project, for PUT /supabase in paste mode"),
  })
  .meta({ id: "ReportItem" });

export const importReportSchema = z.object({ report: z.array(reportItemSchema) });

export const importResultSchema = projectSchema
  .extend({
    leftOut: z.array(z.object({ path: z.string(), reason: z.string() })),
    ...importReportSchema.shape,
  })
  .meta({ id: "ImportResult" });

export const pushRequestSchema = z.strictObject({
  url: z.string().max(2000),
  branch: z.string().max(200).optional().describe("Default main"),
  ...remoteSchema.shape,
});

export const pushResultSchema = z.object({ commit: z.string(), branch: z.string() });

export type SaveResult = z.infer<typeof saveResultSchema>;
export type RestoreResult = z.infer<typeof restoreResultSchema>;
export type GitImportRequest = z.infer<typeof gitImportRequestSchema>;
export type ReportItem = z.infer<typeof reportItemSchema>;
export type ImportResult = z.infer<typeof importResultSchema>;
export type PushRequest = z.infer<typeof pushRequestSchema>;
export type PushResult = z.infer<typeof pushResultSchema>;
