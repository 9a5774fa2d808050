import { spawn } from "node:child_process";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const names = ["crash", "hang", "grow", `very.long/${"name".repeat(20)}`];
const server = new Server(
  { name: "awkward", version: "1.0.0" },
  { capabilities: { tools: { listChanged: true } } },
);

server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const index = Number(params?.cursor ?? 0);
  const nextCursor = index + 1 < names.length ? String(index + 1) : undefined;
  return { tools: [{ name: names[index], inputSchema: { type: "object" } }], nextCursor };
});

server.setRequestHandler(CallToolRequestSchema, async ({ params: { name } }) => {
  if (name === "crash") {
    process.exit(7);
  }
  if (name === "hang") {
    await new Promise(() => {});
  }
  if (name === "grow") {
    names.push("grown");
    await server.sendToolListChanged();
  }
  return { content: [{ type: "text", text: `called ${name}` }] };
});

// Like a program started through npx, a grandchild holds the pipes open.
spawn(process.execPath, ["-e", "setTimeout(() => {}, 120_000)", process.argv[2]], { stdio: "inherit" });
console.log('Starting up…\n{"not": "a message"}');
await server.connect(new StdioServerTransport());
