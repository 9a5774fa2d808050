import { once } from "node:events";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { messageOf } from "../platform/errors.ts";
import { packagePath } from "../platform/package-info.ts";
import { loadPolicy } from "../platform/policy/policy.ts";
import { readSettings } from "../platform/settings.ts";
import { describeTool, mcpServer } from "../runs/session/mcp-server.ts";
import { resolveProfiles } from "../runs/tools/catalog.ts";
import { readArguments } from "./arguments.ts";
import { askDirectly } from "./ask-directly.ts";
import { connect } from "./connection.ts";
import { McpSession, PATIENCE_MS, startRunInput, textResult } from "./mcp-session.ts";
import { publish, publishInput, setSite, setSiteInput } from "./mcp-site.ts";
import { stopRequested } from "./stop-signal.ts";

const INSTRUCTIONS =
  "Stagewright builds web apps and verifies them before it commits. Call start_run first and follow the guidance in its result. Then work with this server's file tools, not your own: the project is not on your disk. End with builder_done.";

const RUN_TOOLS = [
  {
    name: "start_run",
    description: "Start building a new app, or changing one. The other tools act on this run.",
    input: startRunInput,
    effect: "changes",
  },
  {
    name: "get_run",
    description: "The status, commit and preview URL of the current run, and the faults of its latest check.",
    input: z.object({}),
    effect: "reads",
  },
  {
    name: "cancel_run",
    description: "End the current run without a commit.",
    input: z.object({}),
    effect: "changes",
  },
  {
    name: "list_projects",
    description: "The newest projects, with their preview URLs.",
    input: z.object({}),
    effect: "reads",
  },
  {
    name: "publish",
    description:
      "Put a project's latest commit live, after a rehearsal. Call it only when the user asks to publish.",
    input: publishInput,
    effect: "changes",
  },
  {
    name: "set_site",
    description: "Name a project's live site or add a domain to it, and get its addresses and DNS records.",
    input: setSiteInput,
    effect: "changes",
  },
] as const;

/** A stdio MCP server. Its tool list is fixed, because many clients never ask for it twice. */
export async function mcpCommand(args: string[]): Promise<number> {
  readArguments(args, [], {});
  const policy = await loadPolicy(packagePath("policies"), readSettings(process.env).policyDir);
  const builderTools = resolveProfiles(policy).get("builder")?.tools ?? [];

  // A first start takes longer than clients wait for the handshake, so calls wait for it instead.
  const connecting = connect(process.env).then((connection) => ({
    connection,
    session: new McpSession(connection.client),
  }));
  const ready = connecting.catch((error) => console.error(messageOf(error)));

  async function call(name: string, input: unknown, hearsProgress: boolean): Promise<CallToolResult> {
    const { connection, session } = await connecting;
    switch (name) {
      case "start_run":
        return session.start(startRunInput.parse(input));
      case "get_run":
        return session.status();
      case "cancel_run":
        return session.cancel();
      case "ask_human":
        return askDirectly(server, session, input);
      case "list_projects":
        return textResult(JSON.stringify((await connection.client.projects()).projects, null, 2));
      case "publish":
        return publish(connection.client, publishInput.parse(input));
      case "set_site":
        return setSite(connection.client, setSiteInput.parse(input));
      default:
        return session.forward(name, input, hearsProgress ? undefined : PATIENCE_MS);
    }
  }

  const server = mcpServer({
    instructions: INSTRUCTIONS,
    tools: [...RUN_TOOLS, ...builderTools].map(describeTool),
    call: (name, input, { hearsProgress }) =>
      call(name, input, hearsProgress).catch((error) =>
        textResult(error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error), true),
      ),
  });
  await server.connect(new StdioServerTransport());
  await Promise.race([stopRequested(), once(process.stdin, "end")]);

  const started = await ready;
  await started?.session.cancel();
  await started?.connection.close();
  return 0;
}
