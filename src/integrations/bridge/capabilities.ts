import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { CallToolResult, Tool } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { McpServerInfo } from "../../api/capabilities.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Span } from "../../platform/telemetry/span.ts";
import type { McpServerConfig } from "./config.ts";
import { McpBridge } from "./mcp-bridge.ts";

// The shortest limit among the models' APIs.
const MAX_NAME_LENGTH = 64;
const HASH_LENGTH = 8;

export type CallContext = { signal?: AbortSignal; span?: Span };

export type Capability = Pick<Tool, "name" | "inputSchema"> & {
  description: string;
  /** The MCP server that it comes from, if any. */
  server?: string;
  isReadOnly: boolean;
  call(input: Record<string, unknown>, context: CallContext): Promise<CallToolResult>;
};

export type CapabilityDefinition<Input extends z.ZodObject = z.ZodObject> = {
  name: string;
  description: string;
  input?: Input;
  /** May give text, a JSON value or an MCP tool result. */
  handler(input: z.infer<Input>, context: { signal?: AbortSignal }): unknown;
};

type Bridged = { bridge: McpBridge; prefix: string; capabilities: Capability[]; clash?: string };

/** `<prefix>_<tool>`. A name that is too long keeps its start and gets a hash of the whole. */
function capabilityName(prefix: string, tool: string): string {
  const whole = `${prefix}_${tool}`;
  const name = whole.replace(/[^\w-]/g, "_");
  const hash = createHash("sha256").update(whole).digest("hex").slice(0, HASH_LENGTH);
  return name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}_${hash}` : name;
}

function asResult(value: unknown): CallToolResult {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    return {
      content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value ?? null) }],
    };
  }
  if ("content" in value && Array.isArray(value.content)) {
    return value as CallToolResult;
  }
  return { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: { ...value } };
}

function bridgedCapability(server: string, { bridge, prefix }: Bridged, tool: Tool): Capability {
  const name = capabilityName(prefix, tool.name);
  const attributes = {
    "mcp.method.name": "tools/call",
    "gen_ai.tool.name": tool.name,
    "stagewright.mcp.server": server,
  };
  return {
    name,
    server,
    description: tool.description ?? tool.title ?? tool.name,
    inputSchema: tool.inputSchema,
    isReadOnly: tool.annotations?.readOnlyHint === true,
    async call(input, { signal, span: parent }) {
      const span = parent?.child({
        kind: "bridge",
        subject: name,
        name: `tools/call ${tool.name}`,
        attributes,
      });
      try {
        const result = await bridge.callTool(tool.name, input, { signal });
        span?.end(result.isError ? "tool_error" : undefined);
        return JSON.parse(JSON.stringify(result), (_, value) =>
          typeof value === "string" ? bridge.mask(value) : value,
        );
      } catch (error) {
        span?.end(signal?.aborted ? "cancelled" : "server_failed");
        throw error;
      }
    },
  };
}

/** Everything that can be called by name: the tools of MCP servers, and functions. No two share a name. */
export class Capabilities {
  readonly #env: NodeJS.ProcessEnv;
  readonly #reserved: string[];
  readonly #defined: Capability[] = [];
  readonly #servers = new Map<string, Bridged>();

  constructor(env: NodeJS.ProcessEnv, reserved: string[] = []) {
    this.#env = env;
    this.#reserved = reserved;
  }

  get all(): Capability[] {
    return [...this.#defined, ...[...this.#servers.values()].flatMap(({ capabilities }) => capabilities)];
  }

  get servers(): McpServerInfo[] {
    return [...this.#servers].map(([name, { bridge, capabilities, clash }]) => ({
      name,
      ...bridge.health,
      error: bridge.health.error ?? clash ?? null,
      tools: capabilities.map((capability) => ({
        name: capability.name,
        description: capability.description,
      })),
    }));
  }

  define<Input extends z.ZodObject>({
    name,
    description,
    input,
    handler,
  }: CapabilityDefinition<Input>): void {
    if (!/^[\w-]{1,64}$/.test(name) || this.#isTaken(name)) {
      throw new Error(
        `The capability name "${name}" is taken or invalid. Use a new one, of up to 64 letters, digits, _ and -.`,
      );
    }
    const schema = input ?? z.looseObject({});
    this.#defined.push({
      name,
      description,
      inputSchema: z.toJSONSchema(schema, { io: "input" }) as Tool["inputSchema"],
      isReadOnly: false,
      async call(given, { signal }) {
        const parsed = schema.safeParse(given);
        return parsed.success
          ? asResult(await handler(parsed.data as z.infer<Input>, { signal }))
          : { ...asResult(z.prettifyError(parsed.error)), isError: true };
      },
    });
  }

  register(name: string, config: McpServerConfig, toolPrefix = config.tool_prefix): void {
    const prefix = (toolPrefix ?? name).replace(/\W/g, "_");
    const [rival] =
      [...this.#servers].find(([other, bridged]) => other === name || bridged.prefix === prefix) ?? [];
    if (rival !== undefined) {
      throw new Error(
        `The MCP server "${name}" clashes with "${rival}". Give it another name and tool_prefix.`,
      );
    }
    const options = {
      name,
      env: this.#env,
      keepTrying: true,
      onToolsChanged: () => this.#adoptTools(name, bridged),
    };
    const bridged: Bridged = { bridge: new McpBridge(config, options), prefix, capabilities: [] };
    this.#servers.set(name, bridged);
  }

  /** Waits up to `waitMs` for the servers, and gives the names that clash. Slow and failed ones go on trying. */
  async connect(waitMs: number, onFailure: (message: string) => void): Promise<string[]> {
    const servers = [...this.#servers.values()];
    const attempts = servers.map(({ bridge }) =>
      bridge.connect().catch((error) => bridge.health.status === "stopped" || onFailure(messageOf(error))),
    );
    await Promise.race([Promise.all(attempts), sleep(waitMs, undefined, { ref: false })]);
    return servers.flatMap(({ clash }) => clash ?? []);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#servers.values()].map(({ bridge }) => bridge.close()));
  }

  #isTaken(name: string): boolean {
    return this.#reserved.includes(name) || this.all.some((capability) => capability.name === name);
  }

  #adoptTools(server: string, bridged: Bridged): void {
    bridged.capabilities = [];
    bridged.clash = undefined;
    for (const capability of bridged.bridge.tools.map((tool) => bridgedCapability(server, bridged, tool))) {
      if (this.#isTaken(capability.name)) {
        bridged.clash = `The name "${capability.name}" of the MCP server "${server}" is taken. Give the server another tool_prefix.`;
      } else {
        bridged.capabilities.push(capability);
      }
    }
  }
}
