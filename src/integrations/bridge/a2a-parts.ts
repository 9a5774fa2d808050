import { randomUUID } from "node:crypto";
import {
  type Artifact,
  type Message,
  type Part,
  Role,
  type SendMessageRequest,
  type TaskState,
  type TaskStatus,
} from "@a2a-js/sdk";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";

/** What a message asks for: its text, its data parts as one object, and the skill that it names. */
export type Ask = { skill?: string; text: string; data: Record<string, unknown>; message: Message };

const record = z.record(z.string(), z.unknown());

export function part(content: Part["content"], mediaType = ""): Part {
  return { content, mediaType, filename: "", metadata: undefined };
}

export const textPart = (value: string): Part => part({ $case: "text", value }, "text/plain");
export const dataPart = (value: unknown): Part => part({ $case: "data", value }, "application/json");

export function artifact(name: string, parts: Part[]): Artifact {
  return { artifactId: name, name, description: "", parts, metadata: undefined, extensions: [] };
}

export function status(
  task: { id: string; contextId: string },
  state: TaskState,
  parts: Part[] = [],
): TaskStatus {
  const ids = { messageId: randomUUID(), taskId: task.id, contextId: task.contextId };
  const message = {
    ...ids,
    role: Role.ROLE_AGENT,
    parts,
    metadata: undefined,
    extensions: [],
    referenceTaskIds: [],
  };
  return { state, message: parts.length > 0 ? message : undefined, timestamp: new Date().toISOString() };
}

export function partsOf({ content, structuredContent }: CallToolResult): Part[] {
  const parts = content.map((item) => {
    if (item.type === "image" || item.type === "audio") {
      return part({ $case: "raw", value: Buffer.from(item.data, "base64") }, item.mimeType);
    }
    return item.type === "text" ? textPart(item.text) : dataPart(item);
  });
  return structuredContent ? [...parts, dataPart(structuredContent)] : parts;
}

/** A2A has no field for the skill, so it is `skill` in the metadata or in a data part. */
export function askOf(message: Message, metadata: SendMessageRequest["metadata"]): Ask {
  const contents = message.parts.map(({ content }) => content);
  const given = Object.assign(
    {},
    ...contents.map((content) => content?.$case === "data" && record.safeParse(content.value).data),
  );
  const named = { ...metadata, ...message.metadata };
  const inMetadata = named.skill ?? named.skillId;
  const { skill, input, ...rest } = given;
  return {
    skill: z.string().safeParse(inMetadata ?? skill).data,
    text: contents.flatMap((content) => (content?.$case === "text" ? [content.value] : [])).join("\n"),
    data: inMetadata
      ? given
      : (record.safeParse(input).data ?? { ...rest, ...(input !== undefined && { input }) }),
    message,
  };
}
