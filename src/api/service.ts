import { z } from "zod";

export const errorSchema = z
  .object({ error: z.object({ code: z.string(), message: z.string() }) })
  .meta({ id: "Error" });

export const serviceInfoSchema = z
  .object({
    version: z.string(),
    model: z.string().nullable().describe("The built-in agent's model; null without a key"),
    templates: z.array(z.object({ name: z.string(), title: z.string(), description: z.string() })),
    profiles: z.array(z.object({ name: z.string(), description: z.string(), tools: z.array(z.string()) })),
  })
  .meta({ id: "ServiceInfo" });

export type ErrorBody = z.infer<typeof errorSchema>;
export type ServiceInfo = z.infer<typeof serviceInfoSchema>;
