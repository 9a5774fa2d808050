import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { BRIEFING_HEADING } from "../../src/runs/agents/briefing.ts";

export async function callOn(client, name, input = {}) {
  const result = await client.callTool({ name, arguments: input }, undefined, { timeout: 600_000 });
  // A run's first result is followed by its briefing.
  const briefing = result.content.slice(1).find((part) => part.text?.startsWith(BRIEFING_HEADING));
  const content = result.content.filter((part) => part !== briefing || name === "start_run");
  return {
    ...result,
    content,
    briefing: briefing?.text,
    text: content.map((part) => part.text ?? "").join("\n"),
  };
}

/** Drives an external run through the official MCP client. */
export async function agentFor(run) {
  const client = new Client({ name: "test-agent", version: "1.0.0" });
  const requestInit = { headers: { authorization: `Bearer ${run.mcp.token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(run.mcp.url), { requestInit }));
  const call = (name, input = {}) => callOn(client, name, input);
  const mustPass = async (name, input = {}) => {
    const result = await call(name, input);
    if (result.isError) {
      throw new Error(`${name} was refused: ${result.text}`);
    }
    return result;
  };
  return {
    run,
    client,
    call,
    mustPass,
    async write(files) {
      for (const [file_path, content] of Object.entries(files)) {
        await mustPass("Write", { file_path, content });
      }
    },
    done: (summary = "Build the app") => mustPass("builder_done", { summary }),
  };
}

export function greeting(text) {
  return `export function Greeting() {\n  return <h1>${text}</h1>;\n}\n`;
}

/** The smallest app that passes the gates. */
export function smallApp(text = "Hello") {
  return {
    "src/components/Greeting.tsx": greeting(text),
    "src/App.tsx": `import { Greeting } from "@/components/Greeting";\n\nexport default function App() {\n  return <Greeting />;\n}\n`,
  };
}
