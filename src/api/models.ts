import { z } from "zod";

export const providerNameSchema = z.enum([
  "anthropic",
  "openai",
  "google",
  "openrouter",
  "ollama",
  "compatible",
]);

export const modelNameSchema = z
  .string()
  .trim()
  .regex(
    /^[\w.@/:-]{0,199}[\w]$/,
    "Give a model's name, such as claude-sonnet-5-6, openai:gpt-5.5 or ollama:qwen3-coder",
  );

const dollars = z.number().min(0).max(100_000);

const priceSchema = z
  .strictObject({
    input: dollars,
    output: dollars,
    cacheRead: dollars.optional().describe("Default: as input"),
    cacheWrite: dollars.optional().describe("Default: as input"),
  })
  .describe("US dollars for a million tokens. It wins over the list price");

const capSchema = z.strictObject({
  turns: z.int().min(1).max(1000).optional(),
  seconds: z.number().positive().max(86_400, "Use at most 86400 seconds, which is a day").optional(),
});

const capsSchema = z
  .strictObject({ scaffold: capSchema.optional(), edit: capSchema.optional() })
  .describe("In place of the policy's, for the built-in agent's runs with this model");

const contextTokensSchema = z
  .int()
  .min(16_384, "Use at least 16384: the instructions and the task alone take about half of that")
  .max(2 ** 24)
  .describe("For ollama: models, the size of context that Ollama is asked for");

/** What the owner may set for one model. */
const modelOptionsSchema = z.object({
  price: priceSchema.optional(),
  caps: capsSchema.optional(),
  contextTokens: contextTokensSchema.optional(),
});

export const modelChoiceSchema = z
  .strictObject({
    model: modelNameSchema.nullable().optional().describe("null goes back to STAGEWRIGHT_MODEL"),
    key: z
      .string()
      .trim()
      .regex(/^[!-~]{1,1000}$/, "Paste the key alone, with no spaces")
      .nullable()
      .optional()
      .describe("For that model's provider. It is stored encrypted and never read back. null removes it"),
    url: z
      .url({ protocol: /^https?$/ })
      .nullable()
      .optional()
      .describe("For ollama: and compatible: models. It ends in /v1"),
    workspace: z
      .string()
      .trim()
      .regex(/^[\w-]{1,200}$/, "Give the workspace's ID, which begins with wrkspc_")
      .nullable()
      .optional()
      .describe("For an Anthropic key that can act in several workspaces"),
    price: priceSchema.nullable().optional(),
    caps: capsSchema.nullable().optional(),
    contextTokens: contextTokensSchema.nullable().optional(),
  })
  .meta({ id: "ModelChoice" });

export const modelSettingsSchema = z
  .object({
    model: z.string().describe("What a run uses unless it names another"),
    isReady: z.boolean().describe("Whether its provider has the key or address that it needs"),
    providers: z.array(
      z.object({
        name: providerNameSchema,
        title: z.string(),
        example: z.string(),
        needsKey: z.boolean(),
        hasKey: z.boolean(),
        url: z.string().optional().describe("Of a server that the owner runs"),
        workspace: z.string().optional(),
      }),
    ),
    models: z
      .array(modelOptionsSchema.extend({ name: z.string() }))
      .describe("What was entered for each model"),
    defaults: modelOptionsSchema.omit({ price: true }).required(),
  })
  .meta({ id: "ModelSettings" });

export const modelTestSchema = z
  .object({
    model: z.string(),
    works: z.boolean().describe("It took the builder's tools and called one"),
    message: z.string().describe("What happened, and if that is a fault, the fix"),
  })
  .meta({ id: "ModelTest" });

export type ModelOptions = z.infer<typeof modelOptionsSchema>;
export type Price = z.infer<typeof priceSchema>;
export type ModelTest = z.infer<typeof modelTestSchema>;
export type ProviderName = z.infer<typeof providerNameSchema>;
export type ModelChoice = z.infer<typeof modelChoiceSchema>;
export type ModelSettings = z.infer<typeof modelSettingsSchema>;
