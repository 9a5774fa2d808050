import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const everythingScript = createRequire(import.meta.url).resolve(
  "@modelcontextprotocol/server-everything/dist/index.js",
);

/** The protocol's reference server. */
export const everything = { command: process.execPath, args: [everythingScript, "stdio"] };

/** A server that pages, changes its list, prints noise and crashes. `mark` shows in its command line. */
export function awkwardServer(mark = "") {
  return {
    command: process.execPath,
    args: [fileURLToPath(new URL("awkward-mcp-server.ts", import.meta.url)), mark],
  };
}
