import { z } from "zod";
import { impactSchema } from "./backend.ts";
import { runMigrationSchema } from "./database.ts";
import { GAP_KINDS } from "./gaps.ts";
import { modelNameSchema } from "./models.ts";
import { VERBS } from "./step-words.ts";

export const MAX_PROMPT_LENGTH = 50_000;
export const MAX_IMAGES = 4;
// Anthropic's limit for one image, measured on its base64 text.
export const MAX_IMAGE_LENGTH = 5 * 2 ** 20;

const prompt = z
  .string()
  .trim()
  .min(1, "Say what to build or change")
  .max(MAX_PROMPT_LENGTH, `Use at most ${MAX_PROMPT_LENGTH} characters`);

export const limitsSchema = z.strictObject({
  turns: z.number().int().positive(),
  seconds: z.number().positive(),
  answerSeconds: z.number().positive(),
  tokens: z.number().int().positive().optional().describe("Of all kinds. No turn begins once they are spent"),
});

export const webFetchSchema = z.enum(["off", "ask", "on"]);

export const imageTypeSchema = z.enum(["image/png", "image/jpeg", "image/webp", "image/gif"]);

const imageSchema = z.strictObject({
  mediaType: imageTypeSchema,
  data: z.string().max(MAX_IMAGE_LENGTH, "Use an image of at most 3.75 MiB").describe("Base64"),
});

export const editRequestSchema = z
  .strictObject({
    prompt,
    agent: z
      .enum(["builtin", "external"])
      .optional()
      .describe("Default builtin. external: you drive it over MCP"),
    profile: z.string().max(100).optional().describe("Default builder"),
    model: modelNameSchema.optional().describe("For the built-in agent. Default: the service's"),
    mode: z.enum(["build", "plan"]).optional().describe("plan: read-only, ends in a plan and no commit"),
    supervised: z.boolean().optional().describe("true: each change waits for approval"),
    reviewMigrations: z
      .boolean()
      .optional()
      .describe(
        "true: a migration that needs review is put to the user during the run, and lands with its code",
      ),
    limits: limitsSchema.partial().optional().describe("May only lower the caps"),
    role: z.string().max(40).optional().describe("In a team, the role that begins"),
    webFetch: webFetchSchema
      .optional()
      .describe("In a team, whether web_fetch works, and whether it asks first"),
    mcpServers: z
      .array(z.string().max(200))
      .max(50)
      .optional()
      .describe("Bridged servers whose tools the run gets"),
    images: z.array(imageSchema).max(MAX_IMAGES).optional(),
  })
  .meta({ id: "EditRequest" });

export const scaffoldRequestSchema = editRequestSchema
  .extend({ template: z.string().max(100).optional().describe("Default vite-react") })
  .meta({ id: "ScaffoldRequest" });

export const continueRequestSchema = editRequestSchema.partial().meta({ id: "ContinueRequest" });

export const runMessageSchema = z.strictObject({ text: prompt.max(10_000, "Use at most 10000 characters") });

export const answerSchema = z
  .strictObject({
    id: z.string().max(100),
    text: z
      .string()
      .max(10_000)
      .optional()
      .describe("The answer to a question, or the reason for a rejection"),
    approve: z.boolean().optional(),
    skip: z.boolean().optional().describe("true: go on at once, as if the time had run out"),
    approveAll: z
      .boolean()
      .optional()
      .describe("With `approve`: also later calls of this run with the same `scope`"),
  })
  .meta({ id: "Answer" });

export const changePreviewSchema = z.object({
  path: z.string().optional(),
  diff: z.string().optional(),
  command: z.string().optional(),
  url: z.string().optional(),
  impact: impactSchema
    .extend({ reasons: z.array(z.string()) })
    .optional()
    .describe("Of a migration that needs review"),
  scope: z
    .string()
    .optional()
    .describe("What `approveAll` would cover. Without it, an approval is for one call"),
});

const stepWordsSchema = z
  .object({
    verb: z.enum(VERBS),
    object: z.string(),
    goal: z.string().optional(),
    kind: z.enum(["looks", "asks", "finishes"]).optional(),
  })
  .describe("What the call does, for a person");

const waitSchema = z.object({ id: z.string(), expiresAt: z.iso.datetime() });

export const questionSchema = waitSchema.extend({
  kind: z.literal("question"),
  question: z.string(),
  choices: z.array(z.string()).optional(),
  secret: z
    .string()
    .optional()
    .describe("The name under which the answer is stored as a secret. Mask the field"),
});

export const approvalSchema = waitSchema.extend({
  kind: z.literal("approval"),
  tool: z.string(),
  input: z.unknown(),
  step: stepWordsSchema,
  ...changePreviewSchema.shape,
});

const screenshot = z.string().optional().describe("The path of a JPEG, below the service's address");

export const faultSchema = z.object({
  message: z.string(),
  kind: z
    .enum([
      "crash",
      "blank",
      "loading",
      "loop",
      "request",
      "overflow",
      "layout",
      "disagreement",
      "regression",
      "journey",
    ])
    .optional()
    .describe("What a person in the app would have met"),
  file: z.string().optional(),
  line: z.number().optional(),
  route: z.string().optional(),
  id: z.string().optional().describe("What builder_done's `waive` takes. A crash has none"),
  steps: z
    .array(z.record(z.string(), z.unknown()))
    .optional()
    .describe("The shortest steps that show it, as in a journey"),
  reply: z.string().optional().describe("What the backend answered"),
  screenshot,
});

export const gapSchema = z.object({ kind: z.enum(GAP_KINDS), message: z.string() }).meta({ id: "Gap" });

const shareSchema = z.object({ ran: z.number(), total: z.number() });

export const coverageSchema = z
  .object({ pages: shareSchema, dataCalls: shareSchema })
  .meta({ id: "Coverage", description: "What ran in this check, or in an earlier one of the same code" });

const triedAsSchema = z.object({
  kind: z.enum(["visitor", "member", "second_member", "role"]),
  role: z.string().optional(),
});

export const gateResultSchema = z
  .object({
    gate: z.string(),
    status: z.enum(["passed", "failed", "skipped"]),
    faults: z.array(faultSchema),
    note: z.string().optional(),
    milliseconds: z.number(),
    warnings: z.array(faultSchema).optional(),
    gaps: z.array(gapSchema).describe("What it left out"),
    notReached: z
      .array(z.string())
      .optional()
      .describe("The messages of its incomplete and not_reached gaps"),
    isIncomplete: z.boolean().optional().describe("It has an incomplete gap"),
    waived: z.array(faultSchema.extend({ why: z.string() })).optional(),
    tried: z.array(z.object({ caption: z.string(), screenshot })).optional(),
    journeys: z
      .array(z.object({ file: z.string(), change: z.enum(["changed", "removed"]) }))
      .optional()
      .describe("The journeys that the change alters or removes"),
    coverage: coverageSchema.optional(),
    thingsTried: z.number().optional().describe("The forms and controls that this check used"),
    triedAs: z
      .array(triedAsSchema)
      .optional()
      .describe("Who used the app, now or in an earlier check of the same code"),
    pages: z
      .array(z.object({ route: z.string(), ran: z.boolean() }))
      .optional()
      .describe("Those that `coverage` counts"),
  })
  .meta({ id: "GateResult" });

export const usageSchema = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadTokens: z.number(),
  cacheWriteTokens: z.number(),
});

export const projectUsageSchema = z
  .object({
    runs: z.number(),
    usage: usageSchema,
    cost: z.number().describe("In US dollars, of the runs that have one"),
    unpricedRuns: z.number().describe("Those that used tokens of a model with no price"),
  })
  .meta({ id: "ProjectUsage" });

export const runSchema = z
  .object({
    id: z.uuid(),
    projectId: z.uuid(),
    kind: z.enum(["scaffold", "edit"]),
    prompt: z.string(),
    author: z
      .string()
      .nullable()
      .describe("The name of the member or account that asked; null for the administrator"),
    memberId: z.uuid().nullable().describe("null if the owner asked"),
    images: z.array(z.object({ mediaType: imageTypeSchema })),
    agent: z.enum(["builtin", "external", "replay"]).describe("replay: the demo's model-written recording"),
    profile: z.string(),
    model: z.string().nullable(),
    mode: z.enum(["build", "plan"]),
    supervised: z.boolean(),
    reviewMigrations: z.boolean().optional(),
    webFetch: webFetchSchema,
    mcpServers: z.array(z.string()),
    role: z.string().nullable().describe("In a team, the role that is acting"),
    continues: z.uuid().nullable().describe("The run whose draft this one started from"),
    status: z.enum(["queued", "running", "waiting", "succeeded", "failed", "cancelled"]),
    reason: z
      .string()
      .nullable()
      .describe(
        "When failed: turn_cap, time_cap, token_cap, incomplete, model_error, interrupted, conflict, not_possible, needs_input, internal_error",
      ),
    message: z.string().nullable().describe("How the run ended, for a person"),
    summary: z.string().nullable().describe("The agent's account of its change"),
    lastingWish: z.string().nullable().describe("What the agent offers to add to the project's instructions"),
    plan: z.string().nullable().describe("The result of a run in plan mode"),
    turns: z.number(),
    limits: limitsSchema,
    commit: z.string().nullable(),
    draft: z.string().nullable().describe("The commit, off main, that keeps an unfinished run's work"),
    previewUrl: z.string().nullable(),
    stageUrl: z.string().nullable().describe("Previews the work in progress, while the run lasts"),
    gates: z.array(gateResultSchema).describe("The latest check"),
    gaps: z
      .array(gapSchema)
      .describe("What the commit's check skipped, waived, didn't reach or didn't judge"),
    verified: z
      .boolean()
      .describe("Every gate passed on the commit, with no gap other than not_reached or asked_for"),
    coverage: coverageSchema.nullable().describe("Of the commit's check, if it opened the app"),
    unverified: z.array(z.string()).describe("The messages of the gaps"),
    migrations: z.array(runMigrationSchema).describe("What db_migrate recorded, however the run ended"),
    usage: usageSchema,
    cost: z.number().nullable().describe("In US dollars, if the model has a price"),
    messages: z.array(z.string()).describe("What the user wrote while it worked"),
    pending: z.discriminatedUnion("kind", [questionSchema, approvalSchema]).nullable(),
    createdAt: z.iso.datetime(),
    startedAt: z.iso.datetime().nullable(),
    endedAt: z.iso.datetime().nullable(),
    mcp: z
      .object({ url: z.string(), token: z.string() })
      .optional()
      .describe("For an external agent, in the 202"),
  })
  .meta({ id: "Run" });

export type Run = z.infer<typeof runSchema>;
export type RunGate = z.infer<typeof gateResultSchema>;
export type GateFault = z.infer<typeof faultSchema>;
export type TriedAs = z.infer<typeof triedAsSchema>;
export type RunStatus = Run["status"];
export type Limits = Run["limits"];
export type Usage = Run["usage"];
export type ProjectUsage = z.infer<typeof projectUsageSchema>;
export type Pending = NonNullable<Run["pending"]>;
export type Question = z.infer<typeof questionSchema>;
export type Approval = z.infer<typeof approvalSchema>;
export type Answer = z.infer<typeof answerSchema>;
export type ChangePreview = z.infer<typeof changePreviewSchema>;
export type PromptImage = z.infer<typeof imageSchema>;
export type EditRequest = z.infer<typeof editRequestSchema>;
export type ScaffoldRequest = z.infer<typeof scaffoldRequestSchema>;
export type ContinueRequest = z.infer<typeof continueRequestSchema>;

/** A member may neither give a secret, nor open a host, nor steer a run that acts with the operator's keys. */
export function isOwnersToAnswer({ pending, mcpServers }: Pick<Run, "pending" | "mcpServers">): boolean {
  const opensHost = pending?.kind === "approval" && pending.tool === "ask_human";
  return mcpServers.length > 0 || opensHost || (pending?.kind === "question" && pending.secret !== undefined);
}
