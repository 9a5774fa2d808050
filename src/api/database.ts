import { z } from "zod";
import { findingSchema, gridRowSchema, sqlCheckResultSchema, tableSchema } from "../rls/schemas.ts";
import { environmentSchema } from "./backend.ts";

export type {
  Abilities,
  Finding,
  GridRow,
  Opening,
  SqlCheckInput,
  SqlCheckResult,
} from "../rls/schemas.ts";

const modeSchema = z.enum(["embedded", "oauth", "paste"]);
const findings = z.array(findingSchema);
const { openings } = sqlCheckResultSchema.shape;

export const runMigrationSchema = z
  .object({
    name: z.string(),
    path: z.string(),
    status: z
      .enum(["draft", "applied", "pending", "saved"])
      .describe(
        "draft: only the run has it, until it commits. pending: waits for the owner's review. saved: sound, for the owner to run (paste mode)",
      ),
    verdict: z.enum(["accept", "review"]),
    findings,
    openings,
  })
  .meta({ id: "RunMigration" });

export const databaseSchema = z
  .object({
    environment: environmentSchema,
    mode: modeSchema,
    tables: z.array(tableSchema),
    grid: z.array(gridRowSchema),
    openings,
    findings,
    migrations: z.array(
      z.object({
        version: z.string(),
        name: z.string(),
        path: z.string(),
        status: z.enum(["applied", "saved"]).describe("saved: in git, and not known to be in the database"),
      }),
    ),
    pending: z.array(
      z.object({
        name: z.string().describe("The file's name without .sql. The routes for pending SQL take it"),
        path: z.string(),
        sql: z.string(),
        findings,
      }),
    ),
  })
  .meta({ id: "Database" });

export const pendingResultSchema = z.object({
  commit: z.string().nullable(),
  path: z.string().nullable().describe("The migration that the SQL became; null when it was discarded"),
});

export const supabaseConnectionSchema = z
  .object({
    mode: modeSchema,
    url: z.string(),
    anonKey: z.string(),
    projectRef: z.string().nullable().describe("The hosted project, in oauth mode"),
    warning: z.string().optional().describe("After a paste: the address didn't answer, or refused the key"),
    oauth: z.object({
      configured: z.boolean().describe("Whether the service has a Supabase OAuth app"),
      authorized: z.boolean().describe("Whether an account is connected, so that a project can be picked"),
      redirectUrl: z.string().describe("The callback to register in the OAuth app"),
    }),
  })
  .meta({ id: "SupabaseConnection" });

export const connectRequestSchema = z
  .discriminatedUnion("mode", [
    z.strictObject({ mode: z.literal("embedded") }),
    z.strictObject({
      mode: z.literal("oauth"),
      projectRef: z
        .string()
        .regex(/^[a-z0-9]{20}$/, "Use the 20-character ref of one of the account's Supabase projects"),
    }),
    z.strictObject({
      mode: z.literal("paste"),
      url: z.string().trim().max(2000),
      anonKey: z.string().trim().max(4000),
    }),
  ])
  .meta({ id: "ConnectRequest" });

export const authorizationSchema = z.object({ authorizeUrl: z.string() });

export const accessTokenSchema = z.strictObject({
  token: z
    .string()
    .trim()
    .regex(/^sbp_\w{20,200}$/, "A personal access token starts with sbp_"),
});

export const hostedAuthSchema = z.strictObject({
  siteUrl: z.string().max(2000),
  redirectUrls: z
    .array(
      z
        .string()
        .max(2000)
        .regex(/^[^,\s]+$/, "Give one URL, with no comma"),
    )
    .max(100),
  anonymousSignIns: z.boolean(),
});

export const hostedAuthOfferSchema = z.object({
  current: hostedAuthSchema,
  suggested: hostedAuthSchema.describe("What this app's sign-in needs. PUT it to accept"),
});

export const hostedProjectSchema = z.object({
  ref: z.string(),
  name: z.string(),
  region: z.string(),
  status: z.string().describe("Supabase's own: ACTIVE_HEALTHY, INACTIVE (paused), COMING_UP, …"),
});

export type RunMigration = z.infer<typeof runMigrationSchema>;
export type DatabaseInfo = z.infer<typeof databaseSchema>;
export type PendingResult = z.infer<typeof pendingResultSchema>;
export type SupabaseConnection = z.infer<typeof supabaseConnectionSchema>;
export type ConnectRequest = z.infer<typeof connectRequestSchema>;
export type Authorization = z.infer<typeof authorizationSchema>;
export type HostedProject = z.infer<typeof hostedProjectSchema>;
export type HostedAuth = z.infer<typeof hostedAuthSchema>;
export type HostedAuthOffer = z.infer<typeof hostedAuthOfferSchema>;
