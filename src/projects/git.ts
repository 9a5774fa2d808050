import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { buffer, text } from "node:stream/consumers";
import { inspect } from "node:util";
import { simpleGit } from "simple-git";
import { hasCode } from "../platform/errors.ts";

const TIMEOUT_MS = 120_000;
const NOT_INSTALLED = "git could not be started. Install git 2.36 or later.";

const CONFIG = {
  "core.hooksPath": devNull,
  "core.fsync": "objects,reference",
  "core.filesRefLockTimeout": "5000",
  "core.quotePath": "false",
  "fastimport.unpackLimit": "0",
  "gc.autoDetach": "false",
  "protocol.allow": "never",
};

// simple-git guards these settings, and here they are what turns hooks, protocols and others' configuration off.
const GUARDED = {
  allowUnsafeConfigEnvCount: true,
  allowUnsafeConfigPaths: true,
  allowUnsafeHooksPath: true,
  allowUnsafeProtocolOverride: true,
  allowUnsafeTemplateDir: true,
};

export type GitOptions = {
  cwd?: string;
  input?: string | Buffer;
  /** Passed through the environment, because other users can read a process's arguments. */
  config?: Record<string, string | string[]>;
  env?: Record<string, string>;
  timeoutMs?: number;
};

export class GitError extends Error {
  readonly exitCode: number | null;

  constructor(args: string[], stderr: string, exitCode: number | null) {
    super(stderr.trim() || `git ${args[0]} failed`);
    this.exitCode = exitCode;
  }
}

/** Hooks and replace refs are off, and neither the user's configuration nor the service's environment is seen. */
function environmentOf(options: GitOptions): NodeJS.ProcessEnv {
  const config = Object.entries({ ...CONFIG, ...options.config }).flatMap(([key, values]) =>
    [values].flat().map((value) => [key, value]),
  );
  const configVariables = config.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return {
    PATH: process.env.PATH,
    LC_ALL: "C",
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_CONFIG_COUNT: String(config.length),
    ...Object.fromEntries(configVariables),
    ...options.env,
  };
}

/** Runs a command whose output is text. */
export async function git(args: string[], options: GitOptions = {}): Promise<string> {
  const env = environmentOf(options);
  let failure: Error | undefined;
  const client = simpleGit({
    baseDir: options.cwd,
    abort: AbortSignal.timeout(options.timeoutMs ?? TIMEOUT_MS),
    allowConfig: Object.keys({ ...CONFIG, ...options.config }),
    allowEnvironment: Object.keys(env),
    unsafe: GUARDED,
    // By default it stops reading soon after the exit, which on a busy machine cuts the output short.
    completion: { onClose: true, onExit: false },
    input: () => Buffer.from(options.input ?? ""),
    errors(_error, { exitCode, stdErr }) {
      const stderr = Buffer.concat(stdErr).toString();
      if (exitCode !== 0) {
        failure = /spawn git ENOENT/.test(stderr)
          ? new Error(NOT_INSTALLED)
          : new GitError(args, stderr, exitCode);
      }
      return failure;
    },
  });
  // With DEBUG set it logs the environment, which may hold a remote's password.
  const unloggable = { ...env, [inspect.custom]: () => "[not shown]" };
  return client
    .env(unloggable)
    .raw(args)
    .catch((error) => Promise.reject(failure ?? error));
}

/** Starts a command whose bytes must stream. */
export function spawnGit(args: string[], options: GitOptions = {}): ChildProcessWithoutNullStreams {
  const child = spawn("git", args, {
    cwd: options.cwd,
    timeout: options.timeoutMs ?? TIMEOUT_MS,
    env: environmentOf(options),
  });
  // When git stops reading early, its exit code tells why.
  child.stdin.on("error", () => {});
  return child;
}

/** Streams objects or packs through a command. simple-git would decode them as text. */
export async function pipeThroughGit(args: string[], options: GitOptions): Promise<Buffer> {
  const child = spawnGit(args, options);
  child.stdin.end(options.input);
  const [[code], stdout, stderr] = await Promise.all([
    once(child, "close"),
    buffer(child.stdout),
    text(child.stderr),
  ]).catch((error) => Promise.reject(hasCode(error, "ENOENT") ? new Error(NOT_INSTALLED) : error));
  if (code !== 0) {
    throw new GitError(args, stderr, code);
  }
  return stdout;
}
