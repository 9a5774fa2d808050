// The stdio server behind `codeRunner`. Its one argument is its options as JSON.
import type { Readable } from "node:stream";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import { VERSION } from "../../platform/package-info.ts";
import { Sandbox } from "../../platform/sandbox/sandbox.ts";
import type { CodeRunnerOptions } from "./server-configs.ts";

const MAX_OUTPUT_LENGTH = 100_000;

const { root, allowedCommands, timeoutMs }: Required<CodeRunnerOptions> = JSON.parse(process.argv[2] ?? "");
const sandbox = new Sandbox();
const server = new McpServer({ name: "code-runner", version: VERSION });

function startOf(stream: Readable): Promise<string> {
  return stream
    .setEncoding("utf8")
    .reduce((text: string, chunk: string) => (text + chunk).slice(0, MAX_OUTPUT_LENGTH), "");
}

server.registerTool(
  "run",
  {
    description: `Run a program in a sandbox, with no shell and no network. Allowed: ${allowedCommands.join(", ")}.`,
    inputSchema: { command: z.string(), args: z.array(z.string()).default([]) },
  },
  async ({ command, args }, { signal }) => {
    if (!allowedCommands.includes(command)) {
      throw new Error(
        `"${command}" is not allowed. Use one of: ${allowedCommands.join(", ")}, with its arguments in \`args\`.`,
      );
    }
    const mounts = [{ source: root, target: "/workspace", writable: true }];
    const child = await sandbox.spawn({
      command: [command, ...args],
      cwd: "/workspace",
      mounts,
      env: {},
      timeoutMs,
      signal,
    });
    const [stdout, stderr, { code, stoppedBy }] = await Promise.all([
      startOf(child.stdout),
      startOf(child.stderr),
      child.exited,
    ]);
    const result = { exitCode: code, stoppedBy, stdout, stderr };
    return {
      isError: code !== 0,
      content: [{ type: "text", text: JSON.stringify(result) }],
      structuredContent: result,
    };
  },
);

await server.connect(new StdioServerTransport());
