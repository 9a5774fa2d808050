import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { Capabilities } from "../src/integrations/bridge/capabilities.ts";
import { startTracing } from "../src/platform/telemetry/otlp.ts";
import { Telemetry, toolSpan } from "../src/platform/telemetry/telemetry.ts";
import { everything } from "../test/support/mcp-servers.ts";
import { report, timed } from "./measure.ts";

const CALLS = 3000;

export async function benchBridge() {
  const client = new Client({ name: "direct", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ ...everything, stderr: "ignore" }));
  const capabilities = new Capabilities(process.env);
  capabilities.register("every", everything);
  await capabilities.connect(60_000, console.error);
  const echo = capabilities.all.find(({ name }) => name === "every_echo");
  const telemetry = new Telemetry({ tracing: await startTracing({}) });

  const input = { message: "hello" };
  const [direct, bridged] = [[], []];
  for (let call = 0; call < CALLS; call += 1) {
    direct.push(await timed(() => client.callTool({ name: "echo", arguments: input })));
    bridged.push(
      await timed(async () => {
        const span = telemetry.start(toolSpan(echo.name));
        await echo.call(input, { span });
        span.end();
      }),
    );
  }
  await Promise.all([client.close(), capabilities.close()]);

  const [plain, ours] = [direct, bridged].map((times) => times.sort((a, b) => a - b)[CALLS / 2]);
  report("`echo` through the SDK's client", `${plain.toFixed(3)} ms`);
  report(
    "The same as a capability, with spans and metrics",
    `${ours.toFixed(3)} ms, ${(ours / plain).toFixed(2)}×`,
    "2×",
    ours / plain <= 2,
  );
}
