import type Anthropic from "@anthropic-ai/sdk";
import type { CallToolResult, Tool } from "@modelcontextprotocol/sdk/types.js";
import { imageTypeSchema, type PromptImage } from "../../api/runs.ts";

const CACHED = { cache_control: { type: "ephemeral" } } as const;

export type UserBlock = Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.ToolResultBlockParam;

export function toolDefinition({ name, description, inputSchema }: Tool): Anthropic.Tool {
  return { name, description, input_schema: inputSchema };
}

/** Tools come before the system prompt, so this one mark caches both for every run of a template. */
export function cachedSystem(text: string): Anthropic.TextBlockParam[] {
  return [{ type: "text", text, ...CACHED }];
}

/**
 * Marks the ends of the last two user messages. The newer writes the cache; the older reads it even
 * after a turn with more blocks than the API looks back over.
 */
export function withCacheMarks(messages: Anthropic.MessageParam[]): Anthropic.MessageParam[] {
  const marked = messages.filter(({ role }) => role === "user").slice(-2);
  return messages.map((message) => {
    if (!marked.includes(message)) {
      return message;
    }
    const blocks = message.content as UserBlock[];
    return {
      role: "user",
      content: blocks.map((block) => (block === blocks.at(-1) ? { ...block, ...CACHED } : block)),
    };
  });
}

export function textBlock(text: string): Anthropic.TextBlockParam {
  // Half a surrogate pair, which cutting text can leave, makes the API refuse the whole request.
  return { type: "text", text: text.toWellFormed() };
}

export function imageBlock({ mediaType, data }: PromptImage): Anthropic.ImageBlockParam {
  return { type: "image", source: { type: "base64", media_type: mediaType, data } };
}

export function toolResultBlock(toolUseId: string, result: CallToolResult): Anthropic.ToolResultBlockParam {
  const content = result.content.map((part) => {
    const imageType = part.type === "image" && imageTypeSchema.safeParse(part.mimeType).data;
    if (part.type === "image" && imageType) {
      return imageBlock({ mediaType: imageType, data: part.data });
    }
    return textBlock(part.type === "text" ? part.text : `[${part.type} content that can't be shown]`);
  });
  return { type: "tool_result", tool_use_id: toolUseId, content, is_error: result.isError === true };
}

/** A reply as it goes back in the next request, where blank text and empty messages are refused. */
export function assistantMessage(content: Anthropic.ContentBlock[]): Anthropic.MessageParam {
  const blocks = content
    .filter((block) => block.type !== "text" || block.text.trim() !== "")
    .map((block) => (block.type === "text" ? textBlock(block.text) : block));
  return { role: "assistant", content: blocks.length > 0 ? blocks : [textBlock("(no reply)")] };
}
