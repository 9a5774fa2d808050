// What an app's owner sees and sets of its backend.
import { z } from "zod";

const row = z.record(z.string(), z.unknown());
const sqlText = z.string().regex(/^[^\0]*$/, "Text can't hold NUL");
const hostPattern = /^(\*\.)?([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?(:\d{1,5})?$/;

export const PUBLIC_NAME = /^(VITE_|NEXT_PUBLIC_|PUBLIC_)/;

export const environmentSchema = z.enum(["preview", "live"]);

export const environmentQuerySchema = z.object({ env: environmentSchema.default("preview") });

export const mailMessageSchema = z
  .object({
    to: z.string(),
    subject: z.string(),
    html: z.string(),
    links: z.array(z.string()),
    sentAt: z.iso.datetime().optional(),
  })
  .meta({ id: "MailMessage" });

export const logEntrySchema = z
  .object({
    at: z.iso.datetime(),
    source: z.string().describe("backend, mail, outbound, server, or function:<name>"),
    level: z.enum(["info", "warn", "error"]),
    message: z.string(),
  })
  .meta({ id: "LogEntry" });

export const variableNameSchema = z
  .string()
  .regex(/^[A-Za-z_]\w{0,127}$/, "Use letters, digits and _, such as STRIPE_SECRET_KEY");

export const variableSchema = z
  .object({
    name: z.string(),
    secret: z.boolean(),
    value: z.string().optional().describe("Of a public variable. A secret is never read back"),
    isOwn: z.boolean().optional().describe("The other environment has another value, or none"),
    waitsForPublish: z.boolean().optional().describe("The live app gets this value with the next publish"),
  })
  .meta({ id: "Variable" });

export const variableValueSchema = z.strictObject({
  value: z
    .string()
    .max(24_000)
    .regex(/^[^\0]*$/, "A value can't hold NUL"),
});

export const hostSchema = z
  .string()
  .trim()
  .toLowerCase()
  .max(260)
  .regex(
    hostPattern,
    "Give a host such as api.stripe.com, *.example.com or example.com:8443, with no scheme or path",
  );

export const outboundSchema = z.strictObject({ hosts: z.array(hostSchema).max(100) });

export const smtpSchema = z.strictObject({
  url: z
    .url({ protocol: /^smtps?$/, error: "Give a URL such as smtps://user:password@host:465" })
    .max(2000)
    .regex(/^[^?#]*$/, "Leave out the query, and escape ? and # in the password"),
  from: z
    .string()
    .trim()
    .regex(/^[^\p{C}]{0,200}@[^\p{C}]{1,200}$/u, "Give the sender, such as Studio <hello@example.com>"),
});

export const authChangeSchema = z.strictObject({
  confirmEmail: z
    .boolean()
    .optional()
    .describe(
      "A new user must follow a mailed link before signing in. Always so on live, if it can send mail",
    ),
  guests: z
    .boolean()
    .nullable()
    .optional()
    .describe("Whether signInAnonymously works. null: if the app's code calls it"),
  smtp: smtpSchema.nullable().optional().describe("Live's own mail server. It is tried before it is stored"),
});

export const authSettingsSchema = z.object({
  confirmEmail: z.boolean(),
  guests: z.boolean().nullable(),
  sendsMail: z.boolean().describe("Otherwise mail stays in the inbox"),
  smtp: z.object({ host: z.string(), from: z.string() }).nullable(),
});

export const signInNameSchema = z.enum(["google", "github"]);

const credential = z
  .string()
  .trim()
  .regex(/^[!-~]{1,500}$/, "Paste it as the provider shows it, with no spaces");

export const providerChangeSchema = z.strictObject({
  clientId: credential.optional(),
  clientSecret: credential.optional().describe("With neither, the preview gets a stand-in for the provider"),
});

export const providerSchema = z
  .object({
    name: signInNameSchema,
    isOn: z.boolean(),
    isCalled: z.boolean().describe("Whether head's code signs people in with it"),
    clientId: z.string().nullable(),
    callbackUrl: z.string().describe("To register with the provider"),
  })
  .meta({ id: "SignInProvider" });

const limit = z.number().int().min(1);

export const appLimitsSchema = z
  .strictObject({
    rowBytes: limit.describe(
      "Tables with their indexes. Past it the database is read-only, apart from deletes",
    ),
    fileBytes: limit,
    visitorStatementSeconds: limit.max(60),
    userStatementSeconds: limit.max(60),
    wrongPasswordsPerAddress: limit.describe("In 5 minutes"),
    wrongPasswordsPerCaller: limit.describe("In 5 minutes"),
    signUpsPerCaller: limit.describe("In 5 minutes, and of guests in an hour"),
    mailsPerAddress: limit.describe("In a minute"),
    mailsPerCaller: limit.describe("In 5 minutes"),
    mailsPerHour: limit,
    strangerBytesPerHour: limit.describe("What one caller may store with no account"),
  })
  .meta({ id: "AppLimits" });

export const appUseSchema = z.object({ rowBytes: z.number(), fileBytes: z.number() });

export const limitsAndUseSchema = z.object({
  limits: appLimitsSchema,
  use: appUseSchema,
  account: z
    .object({ bytes: z.number(), limit: z.number() })
    .nullable()
    .describe("All the account's apps together"),
});

export const valuesQuerySchema = z.object({
  values: z
    .enum(["json", "text"])
    .optional()
    .describe("text: every value, sent or given, is null or text as Postgres prints it"),
});

export const rowsQuerySchema = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(50),
  cursor: z.coerce.number().int().min(0).max(1e12).optional().describe("The `next` of the page before"),
  sort: sqlText.max(200).optional().describe("A column. With `-` before it, descending"),
  search: sqlText.max(500).optional().describe("Text that any column holds, in any letter case"),
});

export const rowPageSchema = z
  .object({
    rows: z.array(row),
    count: z.number(),
    next: z.string().nullable(),
    columns: z.array(
      z.object({ name: z.string(), type: z.string(), isKey: z.boolean(), isRequired: z.boolean() }),
    ),
  })
  .meta({ id: "RowPage" });

export const rowChangeSchema = z.strictObject({
  key: row.optional().describe("The row's primary key, by column. For PATCH and DELETE"),
  values: row.optional().describe("By column. For POST and PATCH"),
});

export const queryRequestSchema = z.strictObject({ sql: sqlText.max(200_000).regex(/\S/, "Give SQL") });

export const queryResultSchema = z.object({
  rows: z.array(row).describe("Of the last statement"),
  affected: z.number().optional(),
  truncated: z.boolean().describe("Only the first 1,000 rows are given"),
});

export const appUserSchema = z
  .object({
    id: z.string(),
    email: z.string().nullable(),
    createdAt: z.string().nullable(),
    lastSignInAt: z.string().nullable(),
    confirmed: z.boolean(),
    admin: z.boolean(),
  })
  .meta({ id: "AppUser" });

export const storedFileSchema = z
  .object({
    bucket: z.string(),
    name: z.string(),
    size: z.number().nullable(),
    type: z.string().nullable(),
    createdAt: z.string().nullable(),
  })
  .meta({ id: "StoredFile" });

export const snapshotSchema = z
  .object({
    id: z.string(),
    before: z
      .string()
      .describe("What came next: a migration's name, `publish`, `restore`, `refresh` or `undo`. Or `daily`"),
    bytes: z.number(),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "Snapshot" });

export const restoreLossSchema = z.object({
  users: z.number(),
  rows: z.number(),
  files: z.number().describe("These three are newer than the snapshot, and would be lost"),
  changedRows: z.number(),
  tables: z.array(
    z.object({ table: z.string(), newer: z.number(), changed: z.number(), deleted: z.number() }),
  ),
  deployId: z
    .string()
    .nullable()
    .describe("The deploy that live would go back to, since the present one needs a later schema"),
  message: z.string(),
});

export const restoreSnapshotSchema = z.strictObject({
  table: sqlText
    .max(200)
    .optional()
    .describe("Put back only this table's changed and deleted rows, and keep newer ones"),
  confirm: z.boolean().optional().describe("Needed on live, if anything would be lost"),
});

export const restoredSchema = z.object({
  commit: z.string().nullable().describe("The commit that records it, for the preview"),
  rows: z.object({ changed: z.number(), added: z.number() }).optional().describe("With `table`"),
});

export const refreshSchema = z.strictObject({ from: z.enum(["live", "migrations"]).default("live") });

export const impactSchema = z.object({
  rowsAffected: z
    .number()
    .nullable()
    .describe("Rows that it deletes or alters. Null if the database can't be read"),
  breaks: z
    .array(z.object({ file: z.string(), line: z.number() }))
    .describe("Code that uses what it removes"),
});

export const pendingDetailSchema = impactSchema.extend({ sql: z.string() });

export type MailMessage = z.infer<typeof mailMessageSchema>;
export type LogEntry = z.infer<typeof logEntrySchema>;
export type Variable = z.infer<typeof variableSchema>;
export type AuthSettings = z.infer<typeof authSettingsSchema>;
export type RowsQuery = z.infer<typeof rowsQuerySchema>;
export type ValuesQuery = z.infer<typeof valuesQuerySchema>;
export type RowPage = z.infer<typeof rowPageSchema>;
export type RowChange = z.infer<typeof rowChangeSchema>;
export type SqlResult = z.infer<typeof queryResultSchema>;
export type AppUser = z.infer<typeof appUserSchema>;
export type StoredFile = z.infer<typeof storedFileSchema>;
export type Snapshot = z.infer<typeof snapshotSchema>;
export type Impact = z.infer<typeof impactSchema>;
export type PendingDetail = z.infer<typeof pendingDetailSchema>;
export type EnvironmentKind = z.infer<typeof environmentSchema>;
export type Smtp = z.infer<typeof smtpSchema>;
export type AuthChange = z.infer<typeof authChangeSchema>;
export type AppLimits = z.infer<typeof appLimitsSchema>;
export type AppUse = z.infer<typeof appUseSchema>;
export type LimitsAndUse = z.infer<typeof limitsAndUseSchema>;
export type RestoreLoss = z.infer<typeof restoreLossSchema>;
export type RestoreRequest = z.infer<typeof restoreSnapshotSchema>;
export type Restored = z.infer<typeof restoredSchema>;

export const dataImportQuerySchema = environmentQuerySchema.extend({
  table: z
    .string()
    .regex(/^[^\0]{1,1024}$/)
    .optional()
    .describe("The body is CSV, whose rows are added to this table"),
  projectRef: z
    .string()
    .regex(/^[a-z0-9]{20}$/)
    .optional()
    .describe("In place of a body: a project of the connected Supabase account, which is only read"),
  preview: z.stringbool().optional().describe("Say what would be loaded, and change nothing"),
  replace: z.stringbool().optional().describe("A table that has rows gives them up for the dump's"),
});

export const dataImportSchema = z
  .object({
    isDone: z.boolean().describe("False for a preview"),
    tables: z.array(
      z.object({ name: z.string(), rows: z.int(), replaces: z.int().describe("The rows that it had") }),
    ),
    notes: z.array(z.string()),
    sample: z
      .object({ columns: z.array(z.string()), rows: z.array(z.array(z.string().nullable())) })
      .optional()
      .describe("A CSV's first rows as they were read. Null is the column's default"),
  })
  .meta({ id: "DataImport" });

export type DataImportQuery = Omit<z.infer<typeof dataImportQuerySchema>, "env">;
export type DataImport = z.infer<typeof dataImportSchema>;
export type SignInName = z.infer<typeof signInNameSchema>;
export type ProviderChange = z.infer<typeof providerChangeSchema>;
export type SignInProvider = z.infer<typeof providerSchema>;
