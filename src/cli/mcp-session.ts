import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { hasEnded, type Run, type StagewrightClient } from "../api/client.ts";
import { VERSION } from "../platform/package-info.ts";
import { callTool } from "../runs/agents/driver.ts";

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

function describeRun({ id, projectId, status, reason, message, commit, previewUrl, stageUrl }: Run): string {
  return JSON.stringify({ id, projectId, status, reason, message, commit, previewUrl, stageUrl }, null, 2);
}

/** The one run that an MCP client is driving through the command line. */
export class McpSession {
  readonly #api: StagewrightClient;
  #current: { id: string; client: Client } | undefined;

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

    // The briefing follows the first result.
    const [, ...briefing] = (await callTool({ client }, "Glob", { pattern: "*" })).content;
    return { content: [{ type: "text", text: describeRun(run) }, ...briefing] };
  }

  async status(): Promise<CallToolResult> {
    return this.#current ? textResult(describeRun(await this.#api.run(this.#current.id))) : this.#noRun();
  }

  async cancel(): Promise<CallToolResult> {
    return this.#current ? textResult(describeRun(await this.#api.cancel(this.#current.id))) : this.#noRun();
  }

  async forward(name: string, input: unknown): Promise<CallToolResult> {
    if (!this.#current) {
      return this.#noRun();
    }
    const { id, client } = this.#current;
    const outcome = await callTool({ client }, name, input).catch((error: Error) => error);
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
