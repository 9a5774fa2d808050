// What the agent's loop knows of a model. No provider's own shapes appear here.
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import type { PromptImage, Usage } from "../api/runs.ts";

/** What a provider needs back with a part, such as a signature, under the provider's name. */
export type Extra = Record<string, Record<string, unknown>>;

export type Text = { type: "text"; text: string };
export type Image = { type: "image" } & PromptImage;
export type Thought = { type: "thought"; text: string; extra?: Extra };
export type Call = { type: "call"; id: string; name: string; input: unknown; extra?: Extra };
export type Result = { type: "result"; id: string; name: string; isError: boolean; parts: (Text | Image)[] };

/** The model is sent nothing from before the last message that `startsOver`. */
export type UserMessage = { role: "user"; parts: (Text | Image | Result)[]; startsOver?: true };
export type Reply = { role: "assistant"; parts: (Text | Thought | Call)[] };
export type Message = UserMessage | Reply;

export type ModelRequest = { system: string; tools: Tool[]; messages: Message[] };

export type Ending = "done" | "paused" | "too_long" | "discarded" | "refused" | "context_full";

export type ModelEvent =
  | { type: "alive" }
  | { type: "text"; text: string }
  | { type: "thought"; thought: Thought }
  /** `json` is as much of the arguments as has come. */
  | { type: "writing"; id: string; name: string; json: string }
  /** A provider may fill `extra` in later. */
  | { type: "call"; id: string; name: string; json: string; extra?: Extra }
  | { type: "usage"; usage: Usage }
  | { type: "end"; ending: Ending; reason: string; explanation?: string };

export interface Model {
  readonly provider: string;
  readonly name: string;
  /** The settings to check when it refuses the key, or can't be found. */
  readonly settings: { key: string; url: string };
  /** Throws a `ModelFault` if the provider refuses or breaks off. It never retries. */
  stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<ModelEvent>;
}

export type ModelAccess = Pick<Model, "provider" | "name" | "settings"> & { url: string; key?: string };

export class ModelFault extends Error {
  /** Missing if no answer came, or if the stream broke. */
  readonly status: number | undefined;
  readonly headers: Headers;
  /** The provider's whole answer, for its error codes. */
  readonly body: string;

  constructor(message: string, details: { status?: number; headers?: HeadersInit; body?: string } = {}) {
    super(message);
    this.status = details.status;
    this.headers = new Headers(details.headers);
    this.body = `${message} ${details.body ?? ""}`;
  }
}

export function text(words: string): Text {
  // Half a surrogate pair, which cutting text can leave, makes an API refuse the whole request.
  return { type: "text", text: words.toWellFormed() };
}
