import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { type Answer, ApiError, hasEnded, type Run, type StagewrightClient } from "../api/client.ts";
import { VERSION } from "../platform/package-info.ts";
import { callTool } from "../runs/agents/driver.ts";
import { finishKey } from "../runs/session/tool-dispatcher.ts";

/** Clients give up on a call after 60 s, unless progress tells them that it lives. */
export const PATIENCE_MS = 50_000;
const MAX_FAULTS_SHOWN = 40;
const QUESTION_WAIT_SECONDS = 20;

export const startRunInput = z.object({
  prompt: z.string().min(1).describe("What the user wants built or changed"),
  project: z
    .string()
    .optional()
    .describe("The id or name of a project to change. Leave out to make a new one"),
  template: z.string().optional().describe("For a new project. Default vite-react"),
  continue_run: z.string().optional().describe("The id of a failed or cancelled run whose draft to finish"),
});

export function textResult(text: string, isError = false): CallToolResult {
  return { isError, content: [{ type: "text", text }] };
}

function describeRun(run: Run, isChecking?: boolean): string {
  const { id, projectId, status, reason, message, commit, verified, gaps, previewUrl, stageUrl } = run;
  const faults = run.gates
    .flatMap(({ gate, faults: found }) =>
      found.map(({ screenshot: _screenshot, ...fault }) => ({ gate, ...fault })),
    )
    .slice(0, MAX_FAULTS_SHOWN);
  const shown = {
    id,
    projectId,
    status,
    isChecking,
    reason,
    message,
    commit,
    verified,
    gaps,
    faults,
    previewUrl,
    stageUrl,
  };
  return JSON.stringify(shown, null, 2);
}

function stillWorking(name: string): CallToolResult {
  const text =
    name === "builder_done"
      ? "Still checking, so nothing is committed yet. Change nothing, and call builder_done again: that joins this check, and the wait costs you no time."
      : `Still working on this call. Send ${name} again with the same arguments to get its result: it won't run twice.`;
  return textResult(text, true);
}

/** The one run that an MCP client is driving through the command line. */
export class McpSession {
  readonly #api: StagewrightClient;
  #current: { id: string; client: Client } | undefined;
  /** The calls that were answered with "still checking", by their name and arguments. */
  readonly #overdue = new Map<string, Promise<CallToolResult>>();
  #openChecks = 0;
  /** The question for which the run waits, while the agent asks it in its own chat. */
  #openQuestion: { runId: string; id: string } | undefined;

  constructor(api: StagewrightClient) {
    this.#api = api;
  }

  async start({
    prompt,
    project,
    template,
    continue_run,
  }: z.infer<typeof startRunInput>): Promise<CallToolResult> {
    if (this.#current && !hasEnded((await this.#api.run(this.#current.id)).status)) {
      return textResult("A run is in progress. Finish it with builder_done, or call cancel_run.", true);
    }
    const request = { prompt, agent: "external" } as const;
    const run = await (continue_run
      ? this.#api.continue(continue_run, request)
      : project
        ? this.#api.edit(project, request)
        : this.#api.scaffold({ ...request, template }));

    const client = new Client({ name: "stagewright-cli", version: VERSION });
    const requestInit = { headers: { authorization: `Bearer ${run.mcp?.token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(run.mcp?.url ?? ""), { requestInit }));
    await this.#current?.client.close();
    this.#current = { id: run.id, client };
    this.#overdue.clear();

    // The briefing follows the first result.
    const [, ...briefing] = (await callTool({ client }, "Glob", { pattern: "*" })).content;
    return { content: [{ type: "text", text: describeRun(run) }, ...briefing] };
  }

  async status(): Promise<CallToolResult> {
    return this.#current
      ? textResult(describeRun(await this.#api.run(this.#current.id), this.#openChecks > 0))
      : this.#noRun();
  }

  async cancel(): Promise<CallToolResult> {
    return this.#current ? textResult(describeRun(await this.#api.cancel(this.#current.id))) : this.#noRun();
  }

  /** With `patienceMs`, a call that takes longer goes on, and the same call again gets its result. */
  async forward(name: string, input: unknown, patienceMs?: number): Promise<CallToolResult> {
    await this.endQuestion();
    const key = name === "builder_done" ? finishKey(name, input) : JSON.stringify([name, input]);
    if (!this.#overdue.has(key)) {
      // The agent has moved on, and what it left may no longer be true of the files.
      this.#overdue.clear();
    }
    const result = this.#overdue.get(key) ?? this.#send(name, input);
    this.#overdue.delete(key);
    const late = patienceMs === undefined ? [] : [sleep(patienceMs, undefined, { ref: false })];
    const inTime = await Promise.race([result, ...late]);
    if (!inTime) {
      this.#overdue.set(key, result);
    }
    return inTime ?? stillWorking(name);
  }

  /** Has the run wait for its user, which stops its clock. Gives a result only if the run won't wait. */
  async beginQuestion(question: {
    question: string;
    choices?: string[];
  }): Promise<CallToolResult | undefined> {
    await this.endQuestion();
    const runId = this.#current?.id;
    if (!runId) {
      return undefined;
    }
    const answered = new AbortController();
    const waiting = this.#api.run(runId, { wait: QUESTION_WAIT_SECONDS, signal: answered.signal });
    const asking = this.#send("ask_human", question);
    const first = await Promise.race([
      asking.then((result) => ({ result })),
      waiting.then((run) => ({ run })),
    ]);
    answered.abort();
    if ("result" in first) {
      return first.result;
    }
    const { pending } = first.run;
    this.#openQuestion = pending?.kind === "question" ? { runId, id: pending.id } : undefined;
    return this.#openQuestion ? undefined : asking;
  }

  /** Starts the clock again. Without `text`, the answer went to the agent alone, or none came. */
  async endQuestion(text?: string): Promise<void> {
    const open = this.#openQuestion;
    this.#openQuestion = undefined;
    if (open) {
      const answer: Answer = text ? { id: open.id, text } : { id: open.id, skip: true };
      // It may have timed out, or been answered in the studio.
      await this.#api.answer(open.runId, answer).catch((error) => {
        if (!(error instanceof ApiError && error.status === 409)) {
          throw error;
        }
      });
    }
  }

  async #send(name: string, input: unknown): Promise<CallToolResult> {
    if (!this.#current) {
      return this.#noRun();
    }
    const { id, client } = this.#current;
    const checks = name === "builder_done" ? 1 : 0;
    this.#openChecks += checks;
    const outcome = await callTool({ client }, name, input).catch((error: Error) => error);
    this.#openChecks -= checks;
    const run = await this.#api.run(id);
    if (!hasEnded(run.status)) {
      return outcome instanceof Error ? Promise.reject(outcome) : outcome;
    }
    const next = run.draft
      ? `Call start_run with continue_run "${id}" to finish it.`
      : "Call start_run for more.";
    const { isError, content } = outcome instanceof Error ? textResult("The run has ended.", true) : outcome;
    return { isError, content: [...content, { type: "text", text: `${describeRun(run)}\n${next}` }] };
  }

  #noRun(): CallToolResult {
    return textResult("No run is in progress. Call start_run first.", true);
  }
}
