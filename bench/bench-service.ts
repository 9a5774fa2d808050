import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { StagewrightClient } from "../src/api/client.ts";
import { packagePath } from "../src/package-info.ts";
import { agentFor } from "../test/support/mcp-agent.ts";
import { familyOf, readProc } from "../test/support/processes.ts";

const TOKEN = "token-for-the-benchmark";

/** The real service in a process of its own, on an empty data folder. */
export async function startBenchService(env = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), "stagewright-bench-"));
  const settings = {
    STAGEWRIGHT_PORT: "0",
    STAGEWRIGHT_PREVIEW_PORT: "0",
    STAGEWRIGHT_API_TOKEN: TOKEN,
    STAGEWRIGHT_DATA_DIR: dataDir,
  };
  const child = spawn(process.execPath, [packagePath("src/cli/main.ts"), "serve"], {
    env: { ...process.env, ANTHROPIC_API_KEY: "", STAGEWRIGHT_LOG: "errors", ...settings, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  let url = "";
  for await (const line of createInterface({ input: child.stdout })) {
    url = /ready at (\S+),/.exec(line)?.[1];
    if (url) {
      break;
    }
  }
  child.stdout.resume();
  const api = new StagewrightClient({ url, token: TOKEN });

  return {
    api,
    scaffold: async (options = {}) =>
      agentFor(await api.scaffold({ prompt: "An app", agent: "external", ...options })),
    /** Proportional set size, so that pages which processes share count once. Linux only. */
    footprint() {
      const family = familyOf(child.pid);
      const kilobytes = family.map((pid) =>
        Number(/^Pss:\s+(\d+)/m.exec(readProc(pid, "smaps_rollup"))?.[1] ?? 0),
      );
      return { megabytes: Math.round(kilobytes.reduce((a, b) => a + b) / 1024), processes: family.length };
    },
    async stop() {
      child.kill();
      await closed;
      rmSync(dataDir, { recursive: true, force: true });
    },
  };
}

export async function openPreview(previewUrl) {
  const { port, host } = new URL(previewUrl);
  const [response] = await once(request({ host: "127.0.0.1", port, headers: { host } }).end(), "response");
  await once(response.resume(), "end");
  if (response.statusCode !== 200) {
    throw new Error(`The preview answered ${response.statusCode}.`);
  }
}
