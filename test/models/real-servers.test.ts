// Our requests against the real llama-server and Ollama, where they are on the PATH. conda-forge has both.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import which from "which";
import { z } from "zod";
import { kindOf } from "../../src/models/faults.ts";
import { testModel } from "../../src/models/test-model.ts";
import { describeTool } from "../../src/runs/session/mcp-server.ts";
import { scratchDir } from "../support/folders.ts";
import { ALL_TOOLS, eventsOf, openModel, userSays } from "../support/models.ts";
import { scriptedGguf } from "../support/scripted-gguf.ts";

const REPLY = ["<tool_call>", '\n{"name": "report_ready", "arguments": {"word": "ready"}}\n', "</tool_call>"];
const JINJA = `{% for tool in tools or [] %}{{ tool | tojson }}
{% endfor %}{% for message in messages %}[{{ message.role }}]
{{ message.content or "" }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}</s>{% endfor %}{% if add_generation_prompt %}[assistant]{{ "\\n" }}{% endif %}`;
const MODELFILE = `FROM ./model.gguf
TEMPLATE """{{ range .Tools }}{{ . }}{{ end }}{{ range .Messages }}[{{ .Role }}]{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}
</tool_call>{{ end }}{{ end }}[assistant]"""`;

const tools = ALL_TOOLS.map(describeTool);
const signal = new AbortController().signal;
const has = (program) => which.sync(program, { nothrow: true }) !== null;
const faultKind = (fault) => kindOf(fault, { hasImages: false, isPlain: false });
const children = [];
afterAll(() => Promise.all(children.map((child) => child.kill() && once(child, "close"))));

async function serve(program, argumentsFor, readyPath) {
  const dir = scratchDir();
  writeFileSync(join(dir, "model.gguf"), scriptedGguf(REPLY, JINJA));
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  probe.close();
  const url = `http://127.0.0.1:${port}`;
  const options = {
    cwd: dir,
    env: { PATH: process.env.PATH, HOME: dir, OLLAMA_HOST: url, OLLAMA_NO_CLOUD: "1" },
  };
  children.push(spawn(program, argumentsFor(String(port)), { ...options, stdio: "ignore" }));
  await vi.waitFor(async () => expect((await fetch(url + readyPath)).ok).toBe(true), 60_000);
  return { url: `${url}/v1`, options };
}

function takesOurRequests(open) {
  test("it takes every tool of every profile, and its call is understood", async () => {
    expect(await testModel(await open(), tools, signal)).toMatchObject({ works: true });
  });

  test("it takes a second turn, with a call and its result", async () => {
    const call = { id: "call_1", name: "report_ready" };
    const messages = [
      userSays("Hello"),
      {
        role: "assistant",
        parts: [
          { type: "text", text: "Looking." },
          { type: "call", ...call, input: { word: "a" } },
        ],
      },
      {
        role: "user",
        parts: [{ type: "result", ...call, isError: false, parts: [{ type: "text", text: "Heard" }] }],
      },
    ];
    const offered = [
      { name: call.name, inputSchema: { type: "object", properties: { word: { type: "string" } } } },
    ];
    const events = await eventsOf(await open(), { messages, tools: offered });
    expect(events.at(-1)).toMatchObject({ type: "end", ending: "done" });
    expect(events.find(({ type }) => type === "usage").usage.inputTokens).toBeGreaterThan(0);
  });

  test("a conversation that doesn't fit is known as a full context", async () => {
    const messages = [
      userSays("task ".repeat(8000)),
      { role: "assistant", parts: [{ type: "text", text: "Yes" }] },
      userSays("Go on"),
    ];
    expect(await eventsOf(await open(), { messages }).then(() => "cut unasked", faultKind)).toBe(
      "context_full",
    );
  });
}

describe.skipIf(!has("llama-server"))("llama-server", () => {
  let url = "";
  beforeAll(async () => {
    const flags = [
      "--model",
      "model.gguf",
      "--ctx-size",
      "32768",
      "--parallel",
      "1",
      "--threads",
      "1",
      "--jinja",
    ];
    ({ url } = await serve(
      "llama-server",
      (port) => [...flags, "--host", "127.0.0.1", "--port", port],
      "/health",
    ));
  });
  takesOurRequests(() => openModel("compatible:scripted", { url }));

  test("it refuses the schemas as Zod writes them, as its fake does", async () => {
    const raw = ALL_TOOLS.map(({ name, input }) => ({
      name,
      inputSchema: z.toJSONSchema(input, { io: "input" }),
    }));
    const { message } = await testModel(await openModel("compatible:scripted", { url }), raw, signal);
    expect(message).toMatch(/schema conversion failed|failed to parse grammar/);
  });
});

describe.skipIf(!has("ollama"))("Ollama", () => {
  let url = "";
  beforeAll(async () => {
    const server = await serve("ollama", () => ["serve"], "/api/version");
    writeFileSync(join(server.options.cwd, "Modelfile"), MODELFILE);
    await promisify(execFile)("ollama", ["create", "scripted"], server.options);
    url = server.url;
  });
  takesOurRequests(() => openModel("ollama:scripted", { url }));

  test("a model that it lacks is named, with the command that gets it", async () => {
    const { message } = await testModel(await openModel("ollama:absent", { url }), [], signal);
    expect(message).toMatch(/not found.*ollama pull absent/);
  });
});
