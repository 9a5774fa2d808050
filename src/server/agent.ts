import { randomBytes } from "node:crypto";
import { Hono, type MiddlewareHandler } from "hono";
import type { z } from "zod";
import type { McpServerInfo } from "../api/capabilities.ts";
import { Capabilities, type CapabilityDefinition } from "../integrations/bridge/capabilities.ts";
import type { McpServerConfig } from "../integrations/bridge/config.ts";
import { RequestError } from "../platform/errors.ts";
import { isSame } from "../platform/is-same.ts";
import { startTracing } from "../platform/telemetry/otlp.ts";
import { Telemetry } from "../platform/telemetry/telemetry.ts";
import { A2A_PATH, addA2aRoutes } from "./http/a2a.ts";
import { presentedToken } from "./http/credentials.ts";
import { errorResponse } from "./http/error-response.ts";
import { type Listener, listen } from "./http/listener.ts";

// `start` waits this long for slow servers. They join when they are ready.
const STARTUP_WAIT_MS = 10_000;

export type AgentOptions = {
  name?: string;
  description?: string;
  host?: string;
  /** Default: a free one. */
  port?: number;
  /** The address in the agent card, behind a proxy. */
  publicUrl?: string;
  /** The bearer token that calls need. Default: a random one. */
  token?: string;
};

/**
 * Publishes MCP servers' tools and your own functions over A2A, without the app builder.
 *
 * @example
 * const agent = new Agent({ name: "Files" });
 * agent.registerMcp("files", filesystemServer({ root: "." }));
 * const { url, token } = await agent.start();
 */
export class Agent {
  readonly #options: AgentOptions;
  readonly #capabilities = new Capabilities(process.env);
  #running: { listener: Listener; telemetry: Telemetry } | undefined;

  constructor(options: AgentOptions = {}) {
    this.#options = options;
  }

  get servers(): McpServerInfo[] {
    return this.#capabilities.servers;
  }

  /** Each of the server's tools becomes the capability `<prefix>_<tool>`. Call it before `start`. */
  registerMcp(name: string, config: McpServerConfig, { toolPrefix }: { toolPrefix?: string } = {}): this {
    if (this.#running) {
      throw new Error("Register MCP servers before start(), which is where their names are checked.");
    }
    this.#capabilities.register(name, config, toolPrefix);
    return this;
  }

  defineCapability<Input extends z.ZodObject>(definition: CapabilityDefinition<Input>): this {
    this.#capabilities.define(definition);
    return this;
  }

  /** Rejects if two capabilities have one name. A server that fails doesn't stop it: see `servers`. */
  async start(): Promise<{ url: string; token: string }> {
    const { name = "Agent", description = name, host = "127.0.0.1", port = 0, publicUrl } = this.#options;
    const { token = randomBytes(32).toString("base64url") } = this.#options;
    const telemetry = new Telemetry({ tracing: await startTracing(process.env) });
    const listener = await listen(host, port, "`port`");
    this.#running = { listener, telemetry };

    const clashes = await this.#capabilities.connect(STARTUP_WAIT_MS, (failure) =>
      telemetry.log("error", failure),
    );
    if (clashes.length > 0) {
      await this.stop();
      throw new Error(clashes.join("\n"));
    }

    const signIn: MiddlewareHandler = (context, next) => {
      if (!isSame(presentedToken(context.req.header("authorization")), token)) {
        throw new RequestError(
          401,
          "unauthorized",
          "Send the agent's token as `Authorization: Bearer <token>`.",
        );
      }
      return next();
    };
    const url = publicUrl?.replace(/\/+$/, "") ?? listener.url;
    const app = new Hono().onError((error, context) => errorResponse(error, context, String));
    app.post(A2A_PATH, signIn);
    addA2aRoutes(app, {
      name,
      description,
      url: url + A2A_PATH,
      capabilities: this.#capabilities,
      telemetry,
    });
    listener.serve(app.fetch);
    return { url, token };
  }

  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    await running?.listener.close();
    await this.#capabilities.close();
    await running?.telemetry.close();
  }
}
