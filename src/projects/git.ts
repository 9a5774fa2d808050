import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { devNull } from "node:os";
import { hasCode } from "../platform/errors.ts";

const TIMEOUT_MS = 120_000;

const CONFIG = {
  "core.hooksPath": devNull,
  "core.fsync": "objects,reference",
  "core.filesRefLockTimeout": "5000",
  "core.quotePath": "false",
  "fastimport.unpackLimit": "0",
  "gc.autoDetach": "false",
  "protocol.allow": "never",
};

export type GitOptions = {
  cwd?: string;
  input?: string | Buffer;
  /** Passed through the environment, because other users can read a process's arguments. */
  config?: Record<string, string>;
  env?: Record<string, string>;
  signal?: AbortSignal;
  timeoutMs?: number;
};

export class GitError extends Error {
  readonly exitCode: number | null;
  readonly stdout: Buffer;

  constructor(message: string, exitCode: number | null, stdout: Buffer) {
    super(message);
    this.exitCode = exitCode;
    this.stdout = stdout;
  }
}

/** Starts git with hooks off, and without the user's configuration or the service's environment. */
export function spawnGit(args: string[], options: GitOptions = {}): ChildProcessWithoutNullStreams {
  const config = Object.entries({ ...CONFIG, ...options.config });
  const configVariables = config.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  const child = spawn("git", args, {
    cwd: options.cwd,
    signal: options.signal,
    timeout: options.timeoutMs ?? TIMEOUT_MS,
    env: {
      PATH: process.env.PATH,
      LC_ALL: "C",
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_TERMINAL_PROMPT: "0",
      GIT_CONFIG_COUNT: String(config.length),
      ...Object.fromEntries(configVariables),
      ...options.env,
    },
  });
  // When git stops reading early, its exit code tells why.
  child.stdin.on("error", () => {});
  return child;
}

export function git(args: string[], options: GitOptions = {}): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const child = spawnGit(args, options);
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.on("error", (error) => {
      reject(
        hasCode(error, "ENOENT") ? new Error("git could not be started. Install git 2.36 or later.") : error,
      );
    });
    child.on("close", (code) => {
      if (code === 0) {
        resolve(Buffer.concat(stdout));
      } else {
        const reason = Buffer.concat(stderr).toString().trim() || `git ${args[0]} was stopped`;
        reject(new GitError(reason, code, Buffer.concat(stdout)));
      }
    });
    child.stdin.end(options.input);
  });
}
