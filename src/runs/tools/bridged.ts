import { z } from "zod";
import type { Capability } from "../../integrations/bridge/capabilities.ts";
import { messageOf, Refusal } from "../../platform/errors.ts";
import { excerpt } from "./listing.ts";
import { toolStep } from "./steps.ts";
import type { Tool, ToolContext, ToolReply } from "./tool.ts";

const MAX_TEXT_LENGTH = 80_000;

/** An outside server's tool as one of a run's. The server checks the arguments, and says whether it only reads. */
export function bridgedTool(capability: Capability): Tool {
  const tool = {
    name: capability.name,
    description: capability.description,
    input: z.looseObject({}),
    bridgedSchema: capability.inputSchema,
    step: () => toolStep(capability.name),
    uses: [],
    async run(input: unknown, { signal, span }: ToolContext): Promise<ToolReply> {
      const { content, structuredContent, isError } = await capability
        .call(input as Record<string, unknown>, { signal, span })
        .catch((error) => Promise.reject(new Refusal(messageOf(error))));
      const images = content.filter((item) => item.type === "image");
      const texts = content.flatMap((item) => {
        if (item.type === "image" || item.type === "audio") {
          return `[${item.mimeType}]`;
        }
        return item.type === "text" ? item.text : JSON.stringify(item);
      });
      const text = texts.join("\n") || JSON.stringify(structuredContent ?? "(no result)");
      return {
        outcome: isError ? "failed" : "done",
        text: excerpt(text, MAX_TEXT_LENGTH),
        images: images.map(({ mimeType, data }) => ({
          mediaType: mimeType,
          bytes: Buffer.from(data, "base64"),
        })),
        structured: structuredContent,
      };
    },
  };
  return capability.isReadOnly
    ? { ...tool, effect: "reads" }
    : { ...tool, effect: "changes", preview: async () => ({}) };
}
