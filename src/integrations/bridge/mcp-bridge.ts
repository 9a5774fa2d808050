import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import type { McpServerInfo } from "../../api/capabilities.ts";
import { withBasicAuth } from "../../platform/basic-auth.ts";
import { messageOf } from "../../platform/errors.ts";
import { VERSION } from "../../platform/package-info.ts";
import { ChildTransport } from "./child-transport.ts";
import { checkedConfig, expandConfig, type McpServerConfig, secretsIn } from "./config.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
const MAX_TOOL_PAGES = 200;

export type McpBridgeOptions = {
  /** For messages. */
  name?: string;
  /** Where `${VAR}` is looked up. The server itself gets only its own `env` and a minimal base. */
  env?: NodeJS.ProcessEnv;
  connectTimeoutMs?: number;
  callTimeoutMs?: number;
  /** Keep trying when the first connection fails, as it does after any later one is lost. */
  keepTrying?: boolean;
  onToolsChanged?(): void;
};

type Connection = { client: Client; child?: ChildTransport; startedAt: number };

function httpTransport(config: McpServerConfig): StreamableHTTPClientTransport {
  const { url, headers } = withBasicAuth(config.url ?? "");
  return new StreamableHTTPClientTransport(url, {
    requestInit: { headers: { ...headers, ...config.headers } },
  });
}

async function allTools(client: Client, timeout: number): Promise<Tool[]> {
  const tools: Tool[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_TOOL_PAGES; pages += 1) {
    const request = { method: "tools/list", params: { cursor } } as const;
    const page = await client.request(request, ListToolsResultSchema, { timeout });
    tools.push(...page.tools);
    cursor = page.nextCursor;
    if (!cursor) {
      break;
    }
  }
  return tools;
}

/**
 * A connection to one MCP server that mends itself.
 *
 * @example
 * const bridge = new McpBridge(filesystemServer({ root: "." }));
 * await bridge.connect();
 * const result = await bridge.callTool("list_directory", { path: "." });
 * await bridge.close();
 */
export class McpBridge {
  tools: Tool[] = [];
  health: Pick<McpServerInfo, "status" | "error" | "restarts"> = {
    status: "stopped",
    error: null,
    restarts: 0,
  };
  readonly #config: McpServerConfig;
  readonly #options: McpBridgeOptions;
  #secrets: string[] = [];
  #connection: Connection | undefined;
  #retry: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(config: McpServerConfig, options: McpBridgeOptions = {}) {
    this.#options = options;
    this.#config = checkedConfig(this.#name, config);
  }

  get #name(): string {
    return this.#options.name ?? "server";
  }

  async connect(): Promise<void> {
    if (this.health.status !== "stopped") {
      return;
    }
    this.health = { ...this.health, status: "starting" };
    const problem = await this.#open();
    if (problem && !this.#options.keepTrying) {
      await this.close();
    }
    if (problem) {
      throw new Error(`The MCP server "${this.#name}" didn't start: ${problem}.`);
    }
  }

  /** Gives the server's result as it is, `isError` included. Rejects if no result came. */
  async callTool(
    name: string,
    input: Record<string, unknown> = {},
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<CallToolResult> {
    const connection = this.#connection;
    if (!connection || this.health.status !== "ready") {
      const next = this.health.status === "stopped" ? "Connect it first" : "Try again shortly";
      throw new Error(
        `The MCP server "${this.#name}" is ${this.health.status}${this.health.error ? ` (${this.health.error})` : ""}. ${next}.`,
      );
    }
    try {
      // The SDK leaves its listener on a signal for good, so it gets one that ends with the call.
      const options = {
        signal: signal && AbortSignal.any([signal]),
        timeout: this.#options.callTimeoutMs ?? 600_000,
      };
      return await connection.client.request(
        { method: "tools/call", params: { name, arguments: input } },
        CallToolResultSchema,
        options,
      );
    } catch (error) {
      signal?.throwIfAborted();
      const isLost =
        error instanceof McpError
          ? error.code === ErrorCode.ConnectionClosed && !connection.client.transport
          : !connection.child;
      if (!isLost) {
        throw new Error(`The MCP server "${this.#name}" failed: ${this.mask(messageOf(error))}`);
      }
      throw new Error(
        `The MCP server "${this.#name}" was lost during the call: ${this.#lose(connection, error)}. The call may or may not have taken effect.`,
      );
    }
  }

  /** The text without the keys and tokens of this server's settings. */
  mask(text: string): string {
    return this.#secrets.reduce((safe, secret) => safe.replaceAll(secret, "[secret removed]"), text);
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.health = { ...this.health, status: "stopped" };
    this.#connection = undefined;
    clearTimeout(this.#retry);
    await connection?.client.close();
    await connection?.child?.close();
  }

  /** Gives what went wrong, if anything did. */
  async #open(): Promise<string | undefined> {
    const client = new Client({ name: "stagewright", version: VERSION });
    const connection: Connection = { client, startedAt: Date.now() };
    const timeout = this.#options.connectTimeoutMs ?? 60_000;
    this.#connection = connection;
    client.onclose = () => this.#lose(connection, "the connection closed");
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => this.#listTools(client, timeout));
    try {
      const config = expandConfig(this.#config, this.#options.env ?? process.env);
      this.#secrets = secretsIn(this.#config, this.#options.env ?? process.env).filter(
        (secret) => secret.length >= 8,
      );
      connection.child = config.url ? undefined : new ChildTransport(config);
      await client.connect(connection.child ?? httpTransport(config), { timeout });
      await this.#listTools(client, timeout);
    } catch (error) {
      return this.#lose(connection, error);
    }
    if (this.#connection === connection) {
      this.health = { ...this.health, status: "ready", error: null };
    }
    return undefined;
  }

  async #listTools(client: Client, timeout: number): Promise<void> {
    const tools = client.getServerCapabilities()?.tools ? await allTools(client, timeout) : [];
    this.tools = [...new Map(tools.map((tool) => [tool.name, tool])).values()];
    this.#options.onToolsChanged?.();
  }

  /** Drops a connection and plans the next attempt, unless that was done already. Gives the cause. */
  #lose(connection: Connection, cause: unknown): string {
    const error = this.mask(connection.child?.lastWords || messageOf(cause));
    if (this.#connection !== connection) {
      return error;
    }
    this.#connection = undefined;
    connection.client.close().catch(console.error);
    // A server that dies right after each start must not be restarted in a tight loop.
    const wasSteady = this.health.status === "ready" && Date.now() - connection.startedAt > LONGEST_RETRY_MS;
    this.#retryMs = wasSteady ? FIRST_RETRY_MS : this.#retryMs;
    this.health = { ...this.health, status: "down", error };
    this.#retry = setTimeout(() => {
      this.health = { ...this.health, restarts: this.health.restarts + 1 };
      void this.#open();
    }, this.#retryMs).unref();
    this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
    return error;
  }
}
