import { z } from "zod";

export const serverSchema = z
  .object({
    id: z.string(),
    command: z.string(),
    url: z.string().nullable().describe("null until it listens on a port"),
    output: z.string().describe("The end of what it has printed"),
    startedAt: z.iso.datetime(),
    exit: z
      .object({ code: z.number().nullable().describe("null when a signal ended it") })
      .optional()
      .describe("Of one that ended by itself"),
  })
  .meta({ id: "Server" });

export const documentSchema = z
  .object({
    name: z.string(),
    kind: z.enum(["plan", "document"]),
    content: z.string().describe("Markdown"),
    updatedAt: z.iso.datetime(),
  })
  .meta({ id: "Document" });

export type ServerInfo = z.infer<typeof serverSchema>;
export type ProjectDocument = z.infer<typeof documentSchema>;
