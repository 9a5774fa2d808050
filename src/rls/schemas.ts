import { z } from "zod";

/** Input past these limits is refused before a shadow database starts. */
export const SQL_LIMITS = {
  fileBytes: 2_000_000,
  totalBytes: 8_000_000,
  files: 2000,
  accessEntries: 500,
} as const;

export const openingSchema = z.enum([
  "public_read",
  "public_insert",
  "shared_read",
  "shared_write",
  "self_set",
]);

export const accessSchema = z
  .record(
    z
      .string()
      .min(1)
      .max(200)
      .regex(/^[^\p{Cc}\p{Zl}\p{Zp}]+$/u, "An object's name is one line of text"),
    z.array(openingSchema).max(8),
  )
  .describe(
    'Declared exceptions by table, view, function, bucket or column: {"posts": ["public_read"], "storage:avatars": [], "profiles.plan": ["self_set"]}',
  );

export const sqlCheckInputSchema = z.object({
  history: z.array(z.string()).optional().describe("Migrations already applied, oldest first"),
  sql: z.string().describe("The migration to judge"),
  access: accessSchema.optional(),
});

export const sqlFileSchema = z.object({ name: z.string().min(1), sql: z.string() });

export const sourceFileSchema = z.object({ name: z.string().min(1), text: z.string() });

export const findingSchema = z.object({
  code: z.enum([
    "rls_off",
    "read_leak",
    "write_leak",
    "escalation",
    "bypass",
    "storage",
    "broken",
    "destructive",
    "sensitive",
    "unproven",
    "no_policy",
    "missing_index",
    "mutable_search_path",
    "foreign_reference",
    "failing_trigger",
    "unused_opening",
    "history_skipped",
    "self_granted",
    "forged_author",
    "trusts_address",
    "drift",
  ]),
  severity: z.enum(["error", "review", "warning"]).describe("error rejects; review needs a person"),
  object: z.string(),
  message: z.string(),
  fix: z.string(),
  file: z.string().optional(),
  line: z.int().optional(),
  policy: z.string().optional().describe("The policy that lets it happen"),
  likelyIntended: z.boolean().optional().describe("It looks meant. The fix is the opening to declare"),
  inHistory: z.boolean().optional().describe("The history had it before the migration that was judged"),
  fixTried: z
    .boolean()
    .optional()
    .describe(
      "The fix is SQL that closed the leak in the shadow and left every role, and the app's queries if given, working. Any other fix is advice",
    ),
});

export const skippedStatementSchema = z.object({
  file: z.string(),
  line: z.int(),
  kind: z.enum(["repeat", "needs_rows", "refused", "role", "missing", "invalid", "flawed"]),
  reason: z.string(),
});

export const replayReportSchema = z.object({
  skipped: z.array(skippedStatementSchema),
  missingTables: z
    .array(z.object({ name: z.string(), file: z.string(), line: z.int() }))
    .describe("Tables that the history uses and never creates, each with its first use"),
});

const abilitiesSchema = z.object({
  read: z.boolean(),
  insert: z.boolean(),
  update: z.boolean(),
  delete: z.boolean(),
});

export const gridRowSchema = z
  .object({
    object: z.string(),
    kind: z.enum(["table", "view", "bucket"]),
    visitor: abilitiesSchema,
    owner: abilitiesSchema,
    otherUser: abilitiesSchema,
  })
  .describe("What each caller was measured to do to the owner's rows");

export const tableSchema = z.object({
  name: z.string().describe("In full, as in the grid: public.notes"),
  columns: z.array(z.object({ name: z.string(), type: z.string(), nullable: z.boolean() })),
});

export const sqlCheckResultSchema = z.object({
  verdict: z.enum(["accept", "reject", "review"]),
  findings: z.array(findingSchema),
  openings: z.record(z.string(), z.array(openingSchema)).describe("Every opening in force, by full name"),
  grid: z.array(gridRowSchema),
  unfinished: z.boolean().optional().describe("Probing was cut short, so the lack of a finding says nothing"),
  replay: replayReportSchema.optional().describe("What was left out of the history, if anything"),
  recordedSql: z
    .string()
    .optional()
    .describe("Unless rejected, the file to record: openings, the SQL, and the grants it needs"),
  types: z.string().optional().describe("The text of database.types.ts, when asked for and not rejected"),
  tables: z.array(tableSchema).optional().describe("The app's tables and views, when types were asked for"),
});

export type Opening = z.infer<typeof openingSchema>;
export type Access = z.infer<typeof accessSchema>;
export type SqlCheckInput = z.infer<typeof sqlCheckInputSchema>;
export type SqlFile = z.infer<typeof sqlFileSchema>;
export type SourceFile = z.infer<typeof sourceFileSchema>;
export type Finding = z.infer<typeof findingSchema>;
export type SkippedStatement = z.infer<typeof skippedStatementSchema>;
export type ReplayReport = z.infer<typeof replayReportSchema>;
export type Abilities = z.infer<typeof abilitiesSchema>;
export type GridRow = z.infer<typeof gridRowSchema>;
export type SqlCheckResult = z.infer<typeof sqlCheckResultSchema>;
export type Verdict = SqlCheckResult["verdict"];

/** The gate gave no verdict. The first two codes are the caller's fault; `busy` is worth a retry. */
export class SqlGateError extends Error {
  override readonly name = "SqlGateError";
  readonly code: "invalid_input" | "too_large" | "busy" | "unavailable";

  constructor(code: SqlGateError["code"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
