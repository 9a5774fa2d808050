import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { codeRunner, filesystemServer, McpBridge } from "../../../src/index.ts";
import { readMcpConfig } from "../../../src/integrations/bridge/config.ts";
import { scratchDir } from "../../support/folders.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { awkwardServer, everything } from "../../support/mcp-servers.ts";
import { countProcesses } from "../../support/processes.ts";

const variable = (name) => `\${${name}}`;
const soon = (check) => vi.waitFor(check, { timeout: 30_000 });

async function connected(config, options = {}) {
  const bridge = new McpBridge(config, options);
  onTestFinished(() => bridge.close());
  await bridge.connect();
  return bridge;
}

test("a child gets its own variables and none of the service's", async () => {
  process.env.A_SERVICE_SECRET = "not for children";
  const env = { GREETING: variable("WORD"), OTHER: variable("env:WORD"), LEVEL: variable("UNSET:-3") };
  const bridge = await connected({ ...everything, env }, { env: { ...process.env, WORD: "héllo" } });
  const seen = JSON.parse((await bridge.callTool("get-env")).content[0].text);
  expect(seen).toMatchObject({ GREETING: "héllo", OTHER: "héllo", LEVEL: "3" });
  expect(Object.keys(seen).filter((name) => !(name in env))).toEqual(expect.arrayContaining(["PATH"]));
  expect(seen).not.toHaveProperty("A_SERVICE_SECRET");
});

test("paged lists and changes are followed through noise, and a crash fails calls at once and is mended", async () => {
  const bridge = await connected(awkwardServer("awkward-one"), { name: "awkward" });
  expect(bridge.tools).toHaveLength(4);
  await bridge.callTool("grow");
  await soon(() => expect(bridge.tools.at(-1).name).toBe("grown"));

  const calls = await Promise.allSettled([bridge.callTool("hang"), bridge.callTool("crash")]);
  expect(calls.map(({ reason }) => reason.message)).toEqual(
    Array(2).fill(expect.stringMatching(/"awkward" was lost.*code 7/)),
  );
  await soon(() => expect(bridge.health).toEqual({ status: "ready", error: null, restarts: 1 }));
  expect((await bridge.callTool("grow")).content[0].text).toBe("called grow");

  await bridge.close();
  await soon(() => expect(countProcesses("awkward-one")).toBe(0));
});

test.each([
  [{ command: "no-such-program-here" }, /ENOENT/],
  [{ command: process.execPath, args: ["-e", "setTimeout(() => {}, 60_000)"] }, /timed out/],
  [{ command: process.execPath, env: { A: variable("NEVER_SET") } }, /NEVER_SET.*not set/],
])("a server that can't start is an error with its cause (%#)", async (config, cause) => {
  await expect(connected(config, { connectTimeoutMs: 500 })).rejects.toThrow(cause);
});

test("a server that is stopped for an oversized message is reported with that cause", async () => {
  const flood = 'process.stdout.write("x".repeat(33 * 2 ** 20)); setTimeout(() => {}, 60_000)';
  await expect(connected({ command: process.execPath, args: ["-e", flood] })).rejects.toThrow("over 32 MiB");
});

test("a Streamable HTTP server gets its headers and password, and is reconnected after a failure", async () => {
  let isUp = true;
  const url = await serveOnLoopback(async (request) => {
    if (!isUp || request.method !== "POST") {
      return new Response("", { status: isUp ? 405 : 502 });
    }
    if (request.headers.get("authorization") !== `Basic ${btoa("me:word")}`) {
      return new Response("", { status: 401 });
    }
    const server = new McpServer({ name: "remote", version: "1.0.0" });
    server.registerTool("who", {}, () => ({
      content: [{ type: "text", text: request.headers.get("x-team") }],
    }));
    const transport = new WebStandardStreamableHTTPServerTransport();
    await server.connect(transport);
    return transport.handleRequest(request);
  });
  const bridge = await connected({ url: url.replace("//", "//me:word@"), headers: { "x-team": "blue" } });
  isUp = false;
  await expect(bridge.callTool("who")).rejects.toThrow("was lost");
  isUp = true;
  await soon(async () => expect((await bridge.callTool("who")).content[0].text).toBe("blue"));
});

test("the shipped servers stay within their root, their commands and their time", async () => {
  const [root, outside] = [scratchDir(), scratchDir()];
  writeFileSync(join(outside, "a.txt"), "outside");
  const files = await connected(filesystemServer({ root }));
  await files.callTool("write_file", {
    path: join(root, "a.js"),
    content: 'require("fs").writeFileSync("out.txt", "ran")',
  });
  expect((await files.callTool("read_text_file", { path: join(outside, "a.txt") })).isError).toBe(true);

  const runner = await connected(codeRunner({ root, allowedCommands: ["node", "cat"], timeoutMs: 3000 }));
  const run = (command, ...args) => runner.callTool("run", { command, args });
  expect((await run("node", "a.js")).structuredContent.exitCode).toBe(0);
  expect(readFileSync(join(root, "out.txt"), "utf8")).toBe("ran");
  expect((await run("cat", join(outside, "a.txt"))).structuredContent.stderr).toContain("No such file");
  expect((await run("sh", "-c", "id")).content[0].text).toContain("not allowed");
  expect((await run("node", "-e", "setInterval(() => {}, 100)")).structuredContent.stoppedBy).toBe("timeout");
});

test("a config is read as editors save it, and a broken one names its line", () => {
  const file = join(scratchDir(), "mcp.json");
  const lines = [
    '\uFEFF{ "globalShortcut": "", // mine',
    '"mcpServers": {',
    '"a": { "type": "stdio", "command": "x", "env": { "N": 1 }, },',
    '"b": { "command": "y", "disabled": true } } }',
  ];
  writeFileSync(file, lines.join("\r\n"));
  expect(readMcpConfig(file).servers).toMatchObject([["a", { command: "x", env: { N: "1" } }]]);
  writeFileSync(file, '{\n"mcpServers": { oops } }');
  expect(() => readMcpConfig(file)).toThrow("line 2");
  writeFileSync(file, '{"mcpServers": {"a": {}}}');
  expect(() => readMcpConfig(file)).toThrow(/"a".*either `command` or `url`/s);
});
