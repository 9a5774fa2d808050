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

export const modelChoiceSchema = z
  .strictObject({
    model: modelNameSchema.nullable().optional().describe("null goes back to STAGEWRIGHT_MODEL"),
    key: z
      .string()
      .trim()
      .regex(/^[!-~]{8,1000}$/, "Paste the key alone, with no spaces")
      .nullable()
      .optional()
      .describe("For that model's provider. It is stored encrypted and never read back. null removes it"),
    url: z
      .url({ protocol: /^https?$/ })
      .nullable()
      .optional()
      .describe("For ollama: and compatible: models. It ends in /v1"),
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
      }),
    ),
  })
  .meta({ id: "ModelSettings" });

export type ProviderName = z.infer<typeof providerNameSchema>;
export type ModelChoice = z.infer<typeof modelChoiceSchema>;
export type ModelSettings = z.infer<typeof modelSettingsSchema>;
