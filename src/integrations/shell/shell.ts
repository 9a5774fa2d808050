import { Refusal } from "../../platform/errors.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import { type Sandbox, SandboxError, type SandboxedProcess } from "../../platform/sandbox/sandbox.ts";
import { Output } from "./output.ts";
import { type RegistryProxy, startRegistryProxy } from "./registry-proxy.ts";

export const REGISTRY_PORT = 4873;

const WORKSPACE = "/workspace";

export type Command = {
  command: string;
  /** The one folder that it can change. */
  dir: string;
  env: Record<string, string>;
  signal?: AbortSignal;
  onOutput?(chunk: Buffer): void;
};

export type StartedCommand = { process: SandboxedProcess; output: Output; ended: Promise<unknown> };

/** `problem` says why a command failed, and is missing when it didn't. */
export type CommandResult = { output: string; problem?: string };

/** Runs command lines in the sandbox, with the package registry as their only network. */
export class Shell {
  readonly limits: Policy["commands"];
  readonly #sandbox: Sandbox;
  readonly #env: NodeJS.ProcessEnv;
  #proxy: Promise<RegistryProxy> | undefined;

  constructor(sandbox: Sandbox, limits: Policy["commands"], env: NodeJS.ProcessEnv) {
    this.#sandbox = sandbox;
    this.limits = limits;
    this.#env = env;
  }

  async start({ command, dir, env, signal, onOutput }: Command, timeoutMs?: number): Promise<StartedCommand> {
    this.#proxy ??= startRegistryProxy(this.#env);
    const proxy = await this.#proxy;
    const settings = {
      CI: "1",
      LANG: "C.UTF-8",
      NO_COLOR: "1",
      npm_config_registry: `http://127.0.0.1:${REGISTRY_PORT}${proxy.path}`,
      npm_config_replace_registry_host: "always",
      npm_config_audit: "false",
      npm_config_fund: "false",
      npm_config_update_notifier: "false",
    };
    const process = await this.#sandbox
      .spawn({
        // One stream keeps output and errors in the order they were printed.
        command: ["bash", "-c", `exec 2>&1; ${command}`],
        cwd: WORKSPACE,
        mounts: [{ source: dir, target: WORKSPACE, writable: true }],
        forwards: [{ port: REGISTRY_PORT, socketPath: proxy.socketPath }],
        env: { ...env, ...settings },
        memoryMb: this.limits.memoryMb,
        timeoutMs,
        signal,
      })
      .catch((error) => Promise.reject(error instanceof SandboxError ? new Refusal(error.message) : error));

    const output = new Output(this.limits.keptBytes);
    const drained = [process.stdout, process.stderr].map((stream) =>
      stream.forEach((chunk: Buffer) => {
        output.add(chunk);
        onOutput?.(chunk);
      }),
    );
    return { process, output, ended: Promise.allSettled([process.exited, ...drained]) };
  }

  /** When this resolves, the command and everything that it started are gone. */
  async run(command: Command): Promise<CommandResult> {
    const { seconds, silentSeconds, memoryMb } = this.limits;
    const silence = new AbortController();
    const watchdog = setTimeout(() => silence.abort(), silentSeconds * 1000);
    const signal = AbortSignal.any([silence.signal, ...(command.signal ? [command.signal] : [])]);
    const onOutput = (chunk: Buffer) => {
      watchdog.refresh();
      command.onOutput?.(chunk);
    };
    try {
      const { process, output, ended } = await this.start({ ...command, signal, onOutput }, seconds * 1000);
      await ended;
      command.signal?.throwIfAborted();
      const { code, stoppedBy } = await process.exited;
      const stops = {
        timeout: `It was stopped after ${seconds} seconds.`,
        abort: `It was stopped after ${silentSeconds} seconds without output. Commands get no input, and must end by themselves.`,
        memory: `It was stopped for using over ${memoryMb} MB of memory.`,
        processes: "It was stopped for starting too many processes.",
      };
      const failure = code === 0 ? undefined : `Exit code ${code}.`;
      return { output: output.text, problem: stoppedBy ? stops[stoppedBy] : failure };
    } finally {
      clearTimeout(watchdog);
    }
  }

  async close(): Promise<void> {
    await (await this.#proxy)?.close();
  }
}
