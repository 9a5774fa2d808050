import { createHash, randomUUID } from "node:crypto";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { ToolOutcome } from "../../api/events.ts";
import { isDiskFull, messageOf, Refusal } from "../../platform/errors.ts";
import type { Span } from "../../platform/telemetry/span.ts";
import { toolSpan } from "../../platform/telemetry/telemetry.ts";
import { untilAborted } from "../../platform/until-aborted.ts";
import { redactDeep } from "../record/redaction.ts";
import { stepOf } from "../tools/catalog.ts";
import {
  contextFor,
  type FinishRequest,
  makesChanges,
  type Tool,
  type ToolReply,
  type ToolResources,
} from "../tools/tool.ts";
import type { RunParts } from "./run-parts.ts";

const REPEATS_BEFORE_WARNING = 3;
const MAX_RECORDED_LENGTH = 2 ** 20;
const RUN_ENDED = "The run has ended.";

type Parts = Pick<RunParts, "profile" | "toolset" | "journal" | "trace" | "controller" | "clock">;

/** A call of a tool that finishes. It stays open until the run has judged it. */
export type FinishCall = {
  toolName: string;
  request: FinishRequest;
  span: Span;
  accept(text: string): void;
  refuse(error: unknown): void;
};

type Result = Omit<ToolReply, "outcome"> & { outcome: ToolOutcome; isError: boolean };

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

/** The same for two calls to finish that ask for the same check. A summary is seldom written twice in the same words. */
export function finishKey(name: string, input: unknown): string {
  return JSON.stringify([
    name,
    clipped({ ...(input as object), summary: undefined, lastingWish: undefined }),
  ]);
}

export function runEndedResult(): CallToolResult {
  return { isError: true, content: [{ type: "text", text: RUN_ENDED }] };
}

/** Every tool call of every agent passes here: validation, order, approval and events are written once. */
export class ToolDispatcher {
  readonly #parts: Parts;
  readonly #resources: ToolResources;
  readonly #failures = new Map<string, number>();
  readonly #unansweredChanges = new Set<Change>();
  /** Set once replies are known. A change then counts as unanswered until the next one begins. */
  #knowsReplies = false;
  #lastExclusive: Promise<unknown> = Promise.resolve();
  #allCalls: Promise<unknown> = Promise.resolve();
  #nextFinishCall = Promise.withResolvers<FinishCall>();
  #lastFinishCall: FinishCall | undefined;
  /** The call to finish that has no result yet, unless a change has been sent after it. */
  #openFinish: { key: string; result: Promise<CallToolResult> } | undefined;

  constructor(parts: Parts, resources: ToolResources) {
    this.#parts = parts;
    this.#resources = resources;
  }

  /** Calls take effect in the order of arrival. Those that only read may overlap. Never rejects. */
  call(name: string, input: unknown): Promise<CallToolResult> {
    const tool = this.#parts.toolset.known.find((candidate) => candidate.name === name);
    const isExclusive = tool !== undefined && tool.effect !== "reads";
    const unanswered = tool?.effect === "finishes" ? [...this.#unansweredChanges] : [];
    const result = (isExclusive ? this.#allCalls : this.#lastExclusive).then(() =>
      this.#record(name, tool, input, unanswered),
    );
    if (makesChanges(tool)) {
      const change = { name, result };
      this.#unansweredChanges.add(change);
      void result.then(() => this.#knowsReplies || this.#unansweredChanges.delete(change));
    }
    this.#allCalls = Promise.all([this.#allCalls, result]).then(() => {});
    if (isExclusive) {
      this.#lastExclusive = result;
      const open = tool.effect === "finishes" ? { key: finishKey(name, input), result } : undefined;
      this.#openFinish = open;
      void result.then(() => {
        this.#openFinish = this.#openFinish === open ? undefined : this.#openFinish;
      });
    }
    return result;
  }

  /** The result to come of the check that this call would only repeat, if one is running. */
  runningCheck(name: string, input: unknown): Promise<CallToolResult> | undefined {
    const open = this.#openFinish;
    return open && open.key === finishKey(name, input) ? open.result : undefined;
  }

  beginReply(): void {
    this.#knowsReplies = true;
    this.#unansweredChanges.clear();
  }

  noteComingCall(name: string): void {
    this.#parts.toolset.known.find((tool) => tool.name === name)?.warm?.(this.#resources);
  }

  noteLostCall(name: string): void {
    this.#unansweredChanges.add({ name, result: Promise.resolve({ isError: true, content: [] }) });
  }

  /** Waits for the agent to ask to finish. No other call runs until that one is accepted or refused. */
  async nextFinishCall(): Promise<FinishCall> {
    const call = await this.#nextFinishCall.promise;
    this.#nextFinishCall = Promise.withResolvers();
    return call;
  }

  /** For a run that has stopped. Resolves when every call has its result on record. */
  async close(): Promise<void> {
    this.#lastFinishCall?.refuse(this.#parts.controller.signal.reason);
    await this.#allCalls;
  }

  async #record(
    name: string,
    tool: Tool | undefined,
    input: unknown,
    unanswered: Change[],
  ): Promise<CallToolResult> {
    const { journal, toolset, trace } = this.#parts;
    const { signal } = this.#parts.controller;
    const { stage, redact } = this.#resources;
    if (signal.aborted) {
      return runEndedResult();
    }
    const callId = randomUUID();
    // A step's words are cut and reshaped, after which a secret in them would no longer be recognised.
    const shown = redactDeep(clipped(input), redact);
    void journal.emit({
      type: "tool_call",
      callId,
      name,
      input: shown,
      step: stepOf(name, shown),
      role: toolset.role ?? undefined,
    });

    const span = trace.current.child(toolSpan(tool?.name ?? "unknown", callId));
    const treeBefore = stage.tree;
    let reply: Result;
    try {
      await checkNoneFailed(unanswered);
      const { outcome = "done", ...rest } = await this.#run(this.#checkOffered(name, tool), input, span);
      reply = { ...rest, outcome, isError: outcome === "failed" };
      span.end(reply.isError ? "tool_error" : undefined);
    } catch (error) {
      span.end(signal.aborted ? "cancelled" : error instanceof Refusal ? "refused" : "internal_error");
      const text = this.#explain(error, name, input);
      const refusal = error instanceof Refusal ? error : undefined;
      const outcome = signal.aborted ? "stopped" : (refusal?.outcome ?? "failed");
      reply = { outcome, isError: true, text, images: refusal?.images };
    }
    const { outcome, isError } = reply;
    const changed = makesChanges(tool) && stage.tree !== treeBefore;
    await journal.emit({
      type: "tool_result",
      callId,
      name,
      outcome,
      step: reply.details?.diff ? stepOf(name, shown, reply.details.diff) : undefined,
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
    const content = [{ type: "text" as const, text: redact(reply.text) }, ...images];
    return { isError, content, structuredContent: redactDeep(reply.structured, redact) };
  }

  #checkOffered(name: string, tool: Tool | undefined): Tool {
    const { role, offered } = this.#parts.toolset;
    if (tool && offered.some((other) => other.name === name)) {
      return tool;
    }
    const isPlanning = this.#parts.journal.record.spec.mode === "plan" && makesChanges(tool);
    const why = isPlanning
      ? `${name} changes the project, and this run is in plan mode`
      : `${role ? `The ${role} has` : "There is"} no tool "${name}"`;
    throw new Refusal(`${why}. Use one of: ${offered.map((other) => other.name).join(", ")}.`);
  }

  async #run(tool: Tool, input: unknown, span: Span): Promise<ToolReply> {
    const { signal } = this.#parts.controller;
    const parsed = tool.input.safeParse(input);
    if (!parsed.success) {
      throw new Refusal(
        `Correct the arguments and call ${tool.name} again:\n${z.prettifyError(parsed.error)}`,
      );
    }
    const context = contextFor(tool, this.#resources, { signal, span });
    const timed = <Value>(work: () => Promise<Value>) => {
      const abortable = () => untilAborted(work(), signal);
      return tool.pausesClock ? this.#parts.clock.pausedDuring(abortable) : abortable();
    };
    if (makesChanges(tool)) {
      await this.#resources.refreshLocks();
    }
    const rule = this.#approvalRule(tool);
    if (rule) {
      const preview = makesChanges(tool) ? await timed(() => tool.preview(parsed.data, context)) : {};
      const scope = rule === "ask" ? preview.scope : undefined;
      await this.#resources.user.approve(tool.name, clipped(input), { ...preview, scope });
    }
    signal.throwIfAborted();
    return tool.effect === "finishes"
      ? this.#askToFinish(tool.name, tool.request(parsed.data), span)
      : timed(() => tool.run(parsed.data, context));
  }

  #approvalRule(tool: Tool): "ask" | "always_ask" | undefined {
    const { profile, journal } = this.#parts;
    if (tool.bridgedSchema && profile.mcpServers === "ask") {
      return "always_ask";
    }
    const isSupervised = journal.record.spec.supervised && makesChanges(tool);
    return profile.approvals[tool.name] ?? (isSupervised ? "always_ask" : undefined);
  }

  #askToFinish(toolName: string, request: FinishRequest, span: Span): Promise<ToolReply> {
    const reply = Promise.withResolvers<ToolReply>();
    const accept = (text: string) => reply.resolve({ text });
    this.#lastFinishCall = { toolName, request, span, accept, refuse: reply.reject };
    this.#nextFinishCall.resolve(this.#lastFinishCall);
    return reply.promise;
  }

  #explain(error: unknown, name: string, input: unknown): string {
    if (isDiskFull(error) && !(error instanceof Refusal)) {
      this.#parts.controller.fail(error);
    }
    if (this.#parts.controller.signal.aborted) {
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
    return times < REPEATS_BEFORE_WARNING || error.isWorthRepeating
      ? error.message
      : `${error.message}\n\nYou have now repeated this same call ${times} times, and it failed the same way each time. Change your approach.`;
  }
}
