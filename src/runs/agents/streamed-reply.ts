import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { argumentsIn } from "../../models/arguments.ts";
import {
  type Call,
  type Ending,
  type ModelEvent,
  type Reply,
  type Result,
  text,
} from "../../models/model.ts";
import { wordsIn } from "../../models/user-message.ts";
import { resultOf } from "./conversation.ts";
import { type AgentSession, callTool } from "./driver.ts";

/** The reason for a reply's end follows its last call at once, and may disown that call. */
const GRACE_MS = 40;
const PATH = /"(?:file_path|path|name)"\s*:\s*"([^"\\]{1,300})"/;
const PATH_WITHIN = 400;

const CUT_OFF =
  "This call was cut off by the length of your reply and was not run. Send it again in smaller parts, such as several shorter files.";
const MALFORMED = "The arguments were not one valid JSON object, so this call was not run. Send it again.";

type CallEvent = Extract<ModelEvent, { type: "call" }>;

/** One reply as it arrives. Each call starts as soon as it is whole, and the dispatcher keeps their order. */
export class StreamedReply {
  readonly #session: AgentSession;
  readonly #parts: Reply["parts"] = [];
  readonly #results: Promise<Result>[] = [];
  readonly #announced = new Set<string>();
  /** Its text and its notes, as the user sees them. */
  #said = "";
  #lastSpoke: "text" | "note" | undefined;
  #held: CallEvent | undefined;
  #unfinished: CallEvent | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(session: AgentSession) {
    this.#session = session;
  }

  get hasCalls(): boolean {
    return this.#results.length > 0;
  }

  get words(): string {
    return wordsIn(this.#parts, "\n\n");
  }

  get said(): string {
    return this.#said;
  }

  /** As it goes back in the next request, where blank text and empty messages are refused. */
  get message(): Reply {
    const parts = this.#parts
      .filter((part) => part.type !== "text" || part.text.trim())
      .map((part) => (part.type === "text" ? { ...part, ...text(part.text) } : part));
    const hasContent = parts.some(({ type }) => type !== "thought");
    return { role: "assistant", parts: hasContent ? parts : [text("(no reply)")] };
  }

  results(): Promise<Result[]> {
    return Promise.all(this.#results);
  }

  add(event: Extract<ModelEvent, { type: "text" | "note" | "thought" | "writing" | "call" }>): void {
    this.#startHeld();
    const last = this.#parts.at(-1);
    if (event.type === "note") {
      this.#say(event);
    } else if (event.type === "text" && last?.type === "text" && last.extra === event.extra) {
      this.#say(event);
      last.text += event.text;
    } else if (event.type === "text") {
      this.#lastSpoke = undefined;
      this.#say(event);
      this.#parts.push({ ...event });
    } else if (event.type === "thought") {
      this.#lastSpoke = undefined;
      this.#parts.push(event.thought);
    } else if (event.type === "writing") {
      if (this.#unfinished?.id !== event.id) {
        this.#session.noteComingCall(event.name);
      }
      this.#unfinished = { ...event, type: "call" };
      this.#announce(event);
    } else {
      this.#unfinished = undefined;
      this.#held = event;
      // Arguments that aren't whole may have been cut off, which only the reply's end tells.
      this.#timer = argumentsIn(event.json) && setTimeout(() => this.#startHeld(), GRACE_MS);
    }
  }

  /** With no ending, the stream broke. */
  close(ending: Ending | undefined): void {
    const last = this.#held ?? this.#unfinished;
    const isWhole = this.#held && argumentsIn(this.#held.json) !== undefined;
    const isDisowned = ending === "refused" || ending === "discarded";
    if (last && !isWhole && ending === "too_long") {
      this.#refuse(last, CUT_OFF);
    } else if (!isDisowned && (isWhole || ending === "done")) {
      this.#held = last;
      this.#startHeld();
    }
    clearTimeout(this.#timer);
  }

  /** Each message or note is a paragraph of its own. */
  #say({ type, text: piece }: Extract<ModelEvent, { type: "text" | "note" }>): void {
    this.#said += this.#said && this.#lastSpoke !== type ? `\n\n${piece}` : piece;
    this.#lastSpoke = type;
  }

  #announce({ id, name, json }: Omit<CallEvent, "type">): void {
    const path = this.#announced.has(id) ? undefined : PATH.exec(json.slice(0, PATH_WITHIN))?.[1];
    if (path) {
      this.#announced.add(id);
      this.#session.report({ type: "writing", name, subject: path });
    }
  }

  #startHeld(): void {
    const event = this.#held;
    clearTimeout(this.#timer);
    this.#held = undefined;
    const input = event && argumentsIn(event.json.trim() || "{}");
    if (event && input) {
      this.#record(event, input, callTool(this.#session, event.name, input));
    } else if (event) {
      this.#refuse(event, MALFORMED);
    }
  }

  #refuse(event: CallEvent, why: string): void {
    this.#session.noteLostCall(event.name);
    this.#record(event, {}, Promise.resolve({ isError: true, content: [text(why)] }));
  }

  #record({ id, name, extra }: CallEvent, input: object, answer: Promise<CallToolResult>): void {
    const call: Call = { type: "call", id, name, input, extra };
    const result = answer.then((value) => resultOf(call, value));
    // It is awaited only once the reply has ended.
    result.catch(() => {});
    this.#parts.push(call);
    this.#results.push(result);
  }
}
