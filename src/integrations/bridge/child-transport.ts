import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { getDefaultEnvironment } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { hasCode } from "../../platform/errors.ts";
import type { McpServerConfig } from "./config.ts";

const GRACE_MS = 1000;
const KEPT_STDERR_LENGTH = 400;
const MAX_MESSAGE_BYTES = 32 * 2 ** 20;

/**
 * MCP over a child's standard streams. Unlike the SDK's transport it ends the child's whole process
 * group, since most servers start through `npx`, and it notices an exit while a grandchild holds the pipes.
 */
export class ChildTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** How it ended, with the last of what it wrote to standard error. */
  lastWords = "";
  readonly #config: McpServerConfig;
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  #child: ChildProcessWithoutNullStreams | undefined;
  #exited: Promise<void> | undefined;

  constructor(config: McpServerConfig) {
    this.#config = config;
  }

  async start(): Promise<void> {
    const { command = "", args = [], env, cwd } = this.#config;
    const child = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env }, detached: true });
    let stderr = "";
    child.stderr.on("data", (chunk: Buffer) => {
      stderr = (stderr + chunk).slice(-KEPT_STDERR_LENGTH);
    });
    child.stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    // A write to a dead child fails here, and its exit is what gets reported.
    child.stdin.on("error", () => {});
    this.#child = child.pid === undefined ? undefined : child;
    this.#exited = new Promise((resolve) => {
      child.once("exit", (code, signal) => {
        this.#signalGroup("SIGKILL");
        this.#child = undefined;
        this.lastWords ||= `it exited with ${signal ?? `code ${code}`}${stderr.trim() && ` after printing: ${stderr.trim()}`}`;
        this.onclose?.();
        resolve();
      });
    });
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    if (this.#child) {
      this.#child.stdin.end();
      this.#signalGroup("SIGTERM");
      await Promise.race([this.#exited, sleep(GRACE_MS, undefined, { ref: false })]);
      this.#signalGroup("SIGKILL");
      await this.#exited;
    }
  }

  #read(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch {
      this.lastWords = `it sent a message of over ${MAX_MESSAGE_BYTES / 2 ** 20} MiB and was stopped`;
      this.#signalGroup("SIGKILL");
      return;
    }
    for (let message = this.#nextMessage(); message; message = this.#nextMessage()) {
      this.onmessage?.(message);
    }
  }

  #nextMessage(): JSONRPCMessage | null {
    for (;;) {
      try {
        return this.#buffer.readMessage();
      } catch {
        // Many servers print banners or logs here. A line that is no message is skipped.
      }
    }
  }

  #signalGroup(signal: NodeJS.Signals): void {
    const pid = this.#child?.pid;
    if (pid === undefined || pid <= 1) {
      return;
    }
    try {
      process.kill(-pid, signal);
    } catch (error) {
      if (!hasCode(error, "ESRCH", "EPERM")) {
        throw error;
      }
    }
  }
}
