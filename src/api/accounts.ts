import { z } from "zod";
import { type Run, usageSchema } from "./runs.ts";

const count = z.number().int().min(0);

export const accountLimitsSchema = z.strictObject({
  concurrentRuns: count.describe("Queued, running or waiting"),
  requestsPerMinute: count,
  tokensPerDay: count.describe("All four kinds together, by UTC day"),
  storageBytes: count.default(10 * 2 ** 30).describe("Rows and files of all its apps' embedded databases"),
});

export const accountRequestSchema = z.strictObject({
  name: z
    .string()
    .trim()
    .regex(/^[^\p{C}]{1,200}$/u, "Use one line of at most 200 characters"),
  limits: accountLimitsSchema
    .extend({ storageBytes: count })
    .partial()
    .optional()
    .describe("Those left out are the policy's"),
  webhookUrl: z
    .url({ protocol: /^https?$/, normalize: true })
    .max(2000)
    .nullable()
    .optional(),
});

export const accountSchema = z
  .object({
    id: z.uuid(),
    name: z.string(),
    limits: accountLimitsSchema,
    webhookUrl: z.string().nullable(),
    webhookSecret: z.string().optional().describe("Only in the answer that sets webhookUrl"),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "Account" });

export const apiKeySchema = z
  .object({
    id: z.uuid(),
    hint: z.string().describe("The key's last characters"),
    key: z.string().optional().describe("Only in the answer that makes it"),
    createdAt: z.iso.datetime(),
  })
  .meta({ id: "ApiKey" });

export const dayUsageSchema = usageSchema
  .extend({ day: z.iso.date(), runs: z.number() })
  .meta({ id: "DayUsage" });

export type AccountLimits = z.infer<typeof accountLimitsSchema>;
export type AccountRequest = z.infer<typeof accountRequestSchema>;
export type Account = z.infer<typeof accountSchema>;
export type ApiKey = z.infer<typeof apiKeySchema>;
export type DayUsage = z.infer<typeof dayUsageSchema>;

/** The body of a webhook. */
export type RunNotice = {
  type: "run.waiting" | "run.ended";
  timestamp: string;
  accountId: string;
  data: Run;
};
