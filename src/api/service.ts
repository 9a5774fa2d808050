import { z } from "zod";
import { webFetchSchema } from "./runs.ts";

export const errorSchema = z
  .object({
    error: z.object({
      code: z.string(),
      message: z.string(),
      plain: z.string().optional().describe("For a person, if `message` names routes or fields"),
    }),
  })
  .meta({ id: "Error" });

const toolSetSchema = z.object({ name: z.string(), description: z.string(), tools: z.array(z.string()) });

export const serviceInfoSchema = z
  .object({
    version: z.string(),
    you: z.enum(["admin", "account", "member"]).describe("A member only has invitations"),
    model: z.string().nullable().describe("The built-in agent's model; null without a key"),
    templates: z.array(z.object({ name: z.string(), title: z.string(), description: z.string() })),
    profiles: z.array(
      toolSetSchema.extend({
        roles: z.array(toolSetSchema),
        mcpServers: z.array(z.string()).describe("Those that its runs may select"),
        webFetch: webFetchSchema,
      }),
    ),
    missing: z
      .array(z.object({ part: z.enum(["browser", "sandbox"]), fix: z.string() }))
      .describe("What this machine lacks"),
    mcpCommand: z
      .object({ command: z.string(), args: z.array(z.string()), env: z.record(z.string(), z.string()) })
      .optional()
      .describe("Starts the stdio MCP server on this machine. For the administrator"),
    deployTargets: z.array(z.enum(["local", "cloudflare"])).describe("Those that are set up"),
  })
  .meta({ id: "ServiceInfo" });

export type ErrorBody = z.infer<typeof errorSchema>;
export type ServiceInfo = z.infer<typeof serviceInfoSchema>;
