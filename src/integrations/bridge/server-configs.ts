import { createRequire } from "node:module";
import { extname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { McpServerConfig } from "./config.ts";

export type CodeRunnerOptions = { root: string; allowedCommands: string[]; timeoutMs?: number };

/** The reference filesystem server, held to one folder. */
export function filesystemServer({ root }: { root: string }): McpServerConfig {
  const script = createRequire(import.meta.url).resolve(
    "@modelcontextprotocol/server-filesystem/dist/index.js",
  );
  return { command: process.execPath, args: [script, resolve(root)] };
}

/** A server with one tool, `run`, which starts an allowed program in the sandbox with `root` as its only folder. */
export function codeRunner({
  root,
  allowedCommands,
  timeoutMs = 30_000,
}: CodeRunnerOptions): McpServerConfig {
  const script = fileURLToPath(new URL(`./code-runner-server${extname(import.meta.url)}`, import.meta.url));
  return {
    command: process.execPath,
    args: [script, JSON.stringify({ root: resolve(root), allowedCommands, timeoutMs })],
  };
}
