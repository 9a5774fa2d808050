import { z } from "zod";
import { faultSchema } from "./runs.ts";
import { sharingSchema } from "./site.ts";

const targetSchema = z.enum(["local", "cloudflare"]);

export const deployRequestSchema = z.strictObject({
  commit: z.string().max(200).optional().describe("Default: head"),
  target: targetSchema.optional().describe("Default local"),
  holdIfBroken: z
    .boolean()
    .optional()
    .describe("Default true. false puts it live despite a fault, a leak or a check that couldn't be made"),
  confirm: z
    .boolean()
    .optional()
    .describe("true accepts what its migrations do to existing rows and to open tabs"),
  copyData: z.boolean().optional().describe("false starts the first publish with no rows, users or files"),
});

export const rollbackRequestSchema = z.strictObject({
  confirm: z.boolean().optional().describe("true puts it live whatever a rehearsal shows"),
});

export const holdSchema = z
  .object({
    kind: z.enum([
      "fault",
      "leak",
      "not_checked",
      "drift",
      "trusts_address",
      "provider_not_set_up",
      "open_tabs",
      "changes_rows",
      "sql_to_run",
      "moves_database",
      "replaces_hosted",
      "migration_failed",
      "superseded",
    ]),
    message: z.string(),
  })
  .meta({ id: "Hold" });

export const rehearsalSchema = z
  .object({
    migrations: z.array(z.string()).describe("The files that live lacked"),
    rows: z.array(
      z.object({ table: z.string(), added: z.number(), changed: z.number(), removed: z.number() }),
    ),
    notes: z.array(z.string()).describe("What the owner should know, and that holds nothing"),
  })
  .meta({ id: "Rehearsal" });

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
      .describe("What trying the build in a browser showed, on a copy of live"),
    held: z.array(holdSchema).nullable().describe("Why it didn't go live"),
    rehearsal: rehearsalSchema.nullable(),
    sharing: sharingSchema.nullable().describe("How a link to it looks"),
    url: z.string().describe("This deploy, for good"),
    stableUrl: z.string().describe("The project's live deploy on this target"),
    live: z.boolean().describe("Whether stableUrl serves this deploy"),
    usesEarlierDatabase: z
      .boolean()
      .describe("Live has moved, or is to move, to another database since this build"),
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
export type Hold = z.infer<typeof holdSchema>;
export type Rehearsal = z.infer<typeof rehearsalSchema>;
