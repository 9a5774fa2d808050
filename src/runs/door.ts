import { createHash, randomUUID } from "node:crypto";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { messageOf, Refusal } from "../errors.ts";
import type { Profile } from "../tools/catalog.ts";
import type { Tool, ToolContext, ToolReply } from "../tools/tool.ts";
import { untilAborted } from "../until-aborted.ts";
import type { Journal } from "./journal.ts";
import { redactDeep } from "./redaction.ts";

const REPEATS_BEFORE_WARNING = 3;
const RUN_ENDED = "The run has ended.";

type Parts = {
  profile: Profile;
  context: ToolContext;
  journal: Journal;
  /** Asked at each call, because a hand-off changes both. */
  caller(): { role: string | null; offered: Tool[] };
};

export function runEndedResult(): CallToolResult {
  return { isError: true, content: [{ type: "text", text: RUN_ENDED }] };
}

/** Every tool call of every agent passes here: validation, order, approval and events are written once. */
export class Door {
  readonly #parts: Parts;
  readonly #failures = new Map<string, number>();
  #lastExclusive: Promise<unknown> = Promise.resolve();
  #allCalls: Promise<unknown> = Promise.resolve();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Calls take effect in the order of arrival. Those that only read may overlap. Never rejects. */
  call(name: string, input: unknown): Promise<CallToolResult> {
    const tool = this.#parts.profile.tools.find((candidate) => candidate.name === name);
    const isExclusive = Boolean(tool?.preview || tool?.exclusive);
    const result = (isExclusive ? this.#allCalls : this.#lastExclusive).then(() =>
      this.#record(name, tool, input),
    );
    this.#allCalls = Promise.all([this.#allCalls, result]).then(() => {});
    if (isExclusive) {
      this.#lastExclusive = result;
    }
    return result;
  }

  /** Resolves when every call so far has its result on record. */
  async settled(): Promise<void> {
    await this.#allCalls;
  }

  async #record(name: string, tool: Tool | undefined, input: unknown): Promise<CallToolResult> {
    const { journal, context, caller } = this.#parts;
    if (context.signal.aborted || journal.record.progress.message !== null) {
      return runEndedResult();
    }
    const callId = randomUUID();
    void journal.emit({ type: "tool_call", callId, name, input, role: caller().role ?? undefined });

    let reply: ToolReply;
    try {
      reply = await untilAborted(this.#run(name, tool, input), context.signal);
    } catch (error) {
      reply = { isError: true, text: this.#explain(error, name, input) };
    }
    const { isError = false } = reply;
    await journal.emit({ type: "tool_result", callId, name, isError, text: reply.text, ...reply.details });

    const content: CallToolResult["content"] = [{ type: "text", text: context.redact(reply.text) }];
    if (reply.image) {
      content.push({
        type: "image",
        mimeType: reply.image.mediaType,
        data: reply.image.bytes.toString("base64"),
      });
    }
    return { isError, content };
  }

  async #run(name: string, tool: Tool | undefined, input: unknown): Promise<ToolReply> {
    const { profile, context, journal, caller } = this.#parts;
    const { role, offered } = caller();
    if (!tool || !offered.includes(tool)) {
      const isPlanning = context.spec.mode === "plan" && tool?.preview;
      const why = isPlanning
        ? `${name} changes the project, and this run is in plan mode`
        : `${role ? `The ${role} has` : "There is"} no tool "${name}"`;
      throw new Refusal(`${why}. Use one of: ${offered.map((other) => other.name).join(", ")}.`);
    }
    const parsed = tool.input.safeParse(input);
    if (!parsed.success) {
      throw new Refusal(`Correct the arguments and call ${name} again:\n${z.prettifyError(parsed.error)}`);
    }
    const rule = profile.approvals[name];
    if (rule || (journal.record.spec.supervised && tool.preview)) {
      const preview = await tool.preview?.(parsed.data, context);
      await context.user.approve(name, input, {
        ...preview,
        scope: rule === "ask" ? preview?.scope : undefined,
      });
    }
    return tool.run(parsed.data, context);
  }

  #explain(error: unknown, name: string, input: unknown): string {
    if (this.#parts.context.signal.aborted) {
      return RUN_ENDED;
    }
    if (!(error instanceof Refusal)) {
      console.error(
        this.#parts.context.redact(`${name} failed: ${error instanceof Error ? error.stack : error}`),
      );
      return `${name} failed inside the service: ${messageOf(error)}. Try once more, then do without it.`;
    }
    const key = createHash("sha256")
      .update(JSON.stringify([name, redactDeep(input, String), error.message]))
      .digest("hex");
    const times = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, times);
    return times < REPEATS_BEFORE_WARNING
      ? error.message
      : `${error.message}\n\nYou have now repeated this same call ${times} times, and it failed the same way each time. Change your approach.`;
  }
}
