// What the agent's loop knows of a model. No provider's own shapes appear here.

import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import type { ModelOptions, ProviderName } from "../api/models.ts";
import type { PromptImage, Usage } from "../api/runs.ts";
import { messageOf } from "../platform/errors.ts";

/** What a provider needs back with a part, such as a signature, under the provider's name. */
export type Extra = Record<string, Record<string, unknown>>;

export type Text = { type: "text"; text: string; extra?: Extra };
export type Image = { type: "image" } & PromptImage;
export type Thought = { type: "thought"; text: string; extra?: Extra };
export type Call = { type: "call"; id: string; name: string; input: unknown; extra?: Extra };
export type Result = { type: "result"; id: string; name: string; isError: boolean; parts: (Text | Image)[] };

/** The model is sent nothing from before the last message that `startsOver`. */
export type UserMessage = { role: "user"; parts: (Text | Image | Result)[]; startsOver?: true };
export type Reply = { role: "assistant"; parts: (Text | Thought | Call)[] };
export type Message = UserMessage | Reply;

export type ModelRequest = {
  system: string;
  tools: Tool[];
  messages: Message[];
  /** Asks for nothing that the model can do without, such as summaries of its thinking. Some accounts may not. */
  isPlain?: boolean;
};

/** `onBytes` hears of all that arrives, also of what gives no event, such as a ping. */
export type Exchange = { signal: AbortSignal; onBytes(): void };

/** `discarded`: the provider disowns the last call. `garbled`: it dropped the rest of the reply. */
export type Ending = "done" | "paused" | "too_long" | "discarded" | "garbled" | "refused" | "context_full";

export type ModelEvent =
  /** The pieces of one message share their `extra`, which a provider may fill in later. */
  | Text
  /** Words for the user that are no text of the reply, and go back inside a thought. */
  | { type: "note"; text: string }
  | { type: "thought"; thought: Thought }
  /** `json` is as much of the arguments as has come. */
  | { type: "writing"; id: string; name: string; json: string }
  /** A provider may fill `extra` in later. */
  | { type: "call"; id: string; name: string; json: string; extra?: Extra }
  /** `cost` is what the provider says that it charged. */
  | { type: "usage"; usage: Usage; cost?: number }
  | { type: "end"; ending: Ending; reason: string; explanation?: string };

/** Throws a `ModelFault` if the provider refuses or breaks off. It never retries. */
export type Stream = (request: ModelRequest, exchange: Exchange) => AsyncIterable<ModelEvent>;

export type ModelAccess = ModelOptions & {
  provider: ProviderName;
  name: string;
  url: string;
  /** It runs on the owner's hardware, so it may be slow and has no list price. */
  isOwnServer: boolean;
  key?: string;
  /** The environment variable that the key came from, unless it was entered. */
  keySetting?: string;
  workspace?: string;
};

export type Model = Omit<ModelAccess, "key"> & { stream: Stream };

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

/** Any error as a fault. fetch keeps the real cause, such as a refused connection, below its own. */
export function unanswered(error: unknown): ModelFault {
  if (error instanceof ModelFault) {
    return error;
  }
  let root = error;
  while (root instanceof Error && root.cause instanceof Error) {
    root = root.cause;
  }
  const [words, cause] = [messageOf(error), messageOf(root)];
  return new ModelFault(words.includes(cause) ? words : `${words} (${cause})`);
}

export function text(words: string): Text {
  // Half a surrogate pair, which cutting text can leave, makes an API refuse the whole request.
  return { type: "text", text: words.toWellFormed() };
}
