import { createHash, randomUUID } from "node:crypto";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { isDiskFull, messageOf, Refusal } from "../platform/errors.ts";
import { toolSpan } from "../platform/telemetry/telemetry.ts";
import { untilAborted } from "../platform/until-aborted.ts";
import type { Journal } from "./journal.ts";
import { redactDeep } from "./redaction.ts";
import type { RunTrace } from "./run-trace.ts";
import type { Profile } from "./tools/catalog.ts";
import type { Tool, ToolContext, ToolReply } from "./tools/tool.ts";

const REPEATS_BEFORE_WARNING = 3;
const MAX_RECORDED_LENGTH = 2 ** 20;
const RUN_ENDED = "The run has ended.";

/** What all of a run's calls share. Each gets its own span. */
export type RunContext = Omit<ToolContext, "span">;

type Parts = {
  profile: Profile;
  context: RunContext;
  journal: Journal;
  trace: RunTrace;
  /** Ends the run, for a fault that no change of the agent's could mend. */
  fail(error: unknown): void;
  /** Asked at each call, because a hand-off or an outside server can change them. */
  caller(): { role: string | null; offered: Tool[]; known: Tool[] };
};

type Change = { name: string; result: Promise<CallToolResult> };

/** An agent that sent its summary along with a change wrote it before it knew that the change failed. */
async function checkNoneFailed(changes: Change[]): Promise<void> {
  for (const { name, result } of changes) {
    if ((await result).isError) {
      throw new Refusal(
        `Not finished: a ${name} call that was sent along with this one failed. Deal with that, then finish.`,
      );
    }
  }
}

/** The input as events keep it. Text that no tool would take is not worth masking and storing. */
function clipped(input: unknown): unknown {
  return redactDeep(input, (text) =>
    text.length > MAX_RECORDED_LENGTH ? `${text.slice(0, MAX_RECORDED_LENGTH)}[cut]` : text,
  );
}

export function runEndedResult(): CallToolResult {
  return { isError: true, content: [{ type: "text", text: RUN_ENDED }] };
}

/** Every tool call of every agent passes here: validation, order, approval and events are written once. */
export class Door {
  readonly #parts: Parts;
  readonly #failures = new Map<string, number>();
  readonly #unansweredChanges = new Set<Change>();
  #lastExclusive: Promise<unknown> = Promise.resolve();
  #allCalls: Promise<unknown> = Promise.resolve();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Calls take effect in the order of arrival. Those that only read may overlap. Never rejects. */
  call(name: string, input: unknown): Promise<CallToolResult> {
    const tool = this.#parts.caller().known.find((candidate) => candidate.name === name);
    const isExclusive = Boolean(tool?.preview || tool?.exclusive);
    const unanswered = tool?.finishes ? [...this.#unansweredChanges] : [];
    const result = (isExclusive ? this.#allCalls : this.#lastExclusive).then(() =>
      this.#record(name, tool, input, unanswered),
    );
    if (tool?.preview) {
      const change = { name, result };
      this.#unansweredChanges.add(change);
      void result.then(() => this.#unansweredChanges.delete(change));
    }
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

  async #record(
    name: string,
    tool: Tool | undefined,
    input: unknown,
    unanswered: Change[],
  ): Promise<CallToolResult> {
    const { journal, context, caller, trace } = this.#parts;
    if (context.signal.aborted || journal.record.progress.message !== null) {
      return runEndedResult();
    }
    const callId = randomUUID();
    void journal.emit({
      type: "tool_call",
      callId,
      name,
      input: clipped(input),
      role: caller().role ?? undefined,
    });

    const span = trace.current.child(toolSpan(tool?.name ?? "unknown", callId));
    const treeBefore = context.stage.tree;
    let reply: ToolReply;
    try {
      await checkNoneFailed(unanswered);
      reply = await untilAborted(this.#run(name, tool, input, { ...context, span }), context.signal);
      span.end(reply.isError ? "tool_error" : undefined);
    } catch (error) {
      span.end(
        context.signal.aborted ? "cancelled" : error instanceof Refusal ? "refused" : "internal_error",
      );
      reply = { isError: true, text: this.#explain(error, name, input) };
    }
    const { isError = false } = reply;
    const changed = Boolean(tool?.preview) && context.stage.tree !== treeBefore;
    await journal.emit({
      type: "tool_result",
      callId,
      name,
      isError,
      changed,
      text: reply.text,
      ...reply.details,
    });

    const images = (reply.images ?? []).map(({ mediaType, bytes }) => ({
      type: "image" as const,
      mimeType: mediaType,
      data: bytes.toString("base64"),
    }));
    const content = [{ type: "text" as const, text: context.redact(reply.text) }, ...images];
    return { isError, content, structuredContent: redactDeep(reply.structured, context.redact) };
  }

  async #run(name: string, tool: Tool | undefined, input: unknown, context: ToolContext): Promise<ToolReply> {
    const { profile, journal, caller } = this.#parts;
    const { role, offered } = caller();
    if (!tool || !offered.some((other) => other.name === name)) {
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
    const rule = tool.bridgedSchema && profile.mcpServers === "ask" ? "always_ask" : profile.approvals[name];
    if (rule || (journal.record.spec.supervised && tool.preview)) {
      const preview = await tool.preview?.(parsed.data, context);
      await context.user.approve(name, clipped(input), {
        ...preview,
        scope: rule === "ask" ? preview?.scope : undefined,
      });
    }
    return tool.run(parsed.data, context);
  }

  #explain(error: unknown, name: string, input: unknown): string {
    if (isDiskFull(error) && !(error instanceof Refusal)) {
      this.#parts.fail(error);
    }
    if (this.#parts.context.signal.aborted) {
      return RUN_ENDED;
    }
    if (!(error instanceof Refusal)) {
      this.#parts.trace.logError(`${name} failed`, error);
      return `${name} failed inside the service: ${messageOf(error)}. Try once more, then do without it.`;
    }
    const key = createHash("sha256")
      .update(JSON.stringify([name, clipped(input), error.message]))
      .digest("hex");
    const times = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, times);
    return times < REPEATS_BEFORE_WARNING
      ? error.message
      : `${error.message}\n\nYou have now repeated this same call ${times} times, and it failed the same way each time. Change your approach.`;
  }
}
