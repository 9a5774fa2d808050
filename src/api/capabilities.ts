import { z } from "zod";

export const mcpServerSchema = z
  .object({
    name: z.string(),
    status: z.enum(["starting", "ready", "down", "stopped"]),
    error: z.string().nullable(),
    restarts: z.number(),
    tools: z.array(z.object({ name: z.string().describe("As a capability"), description: z.string() })),
  })
  .meta({ id: "McpServer" });

export const capabilityStatsSchema = z
  .object({ name: z.string(), calls: z.number(), failures: z.number(), meanMilliseconds: z.number() })
  .meta({ id: "CapabilityStats" });

export const timelineSpanSchema = z
  .object({
    kind: z.enum(["run", "turn", "model", "tool", "gate", "bridge"]),
    name: z.string(),
    id: z.string(),
    depth: z.number(),
    startedAt: z.number().describe("Milliseconds since 1970"),
    milliseconds: z.number().nullable().describe("null while it lasts"),
    error: z.string().nullable(),
  })
  .meta({ id: "TimelineSpan" });

export type McpServerInfo = z.infer<typeof mcpServerSchema>;
export type CapabilityStats = z.infer<typeof capabilityStatsSchema>;
export type TimelineSpan = z.infer<typeof timelineSpanSchema>;
