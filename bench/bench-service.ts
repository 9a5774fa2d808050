import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { StagewrightClient } from "../src/api/client.ts";
import { NODE_FLAGS } from "../src/launch/node-runtime.js";
import { packagePath } from "../src/platform/package-info.ts";
import { agentFor } from "../test/support/mcp-agent.ts";
import { familyOf, readProc } from "../test/support/processes.ts";

const TOKEN = "token-for-the-benchmark";

/** Seconds of CPU that a process and its descendants have used, those that have ended included. */
export function cpuSeconds(root) {
  const ticks = familyOf(root).flatMap((pid) =>
    readProc(pid, "stat")
      .replace(/^.*\) /s, "")
      .split(" ")
      .slice(11, 15),
  );
  return ticks.reduce((sum, value) => sum + Number(value), 0) / 100;
}

/** The real service, or a worker, in a process of its own and on an empty data folder. `root` is its checkout. */
export async function startBenchService(env = {}, command = "serve", root = packagePath("")) {
  const dataDir = mkdtempSync(join(tmpdir(), "stagewright-bench-"));
  const settings = {
    STAGEWRIGHT_PORT: "0",
    STAGEWRIGHT_PREVIEW_PORT: "0",
    STAGEWRIGHT_API_TOKEN: TOKEN,
    STAGEWRIGHT_DATA_DIR: dataDir,
  };
  const child = spawn(process.execPath, [...NODE_FLAGS, join(root, "src/cli/main.ts"), command], {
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
    url,
    pid: child.pid,
    headers: { authorization: `Bearer ${TOKEN}` },
    scaffold: async (options = {}) =>
      agentFor(await api.scaffold({ prompt: "An app", agent: "external", ...options })),
    edit: async (projectId) => agentFor(await api.edit(projectId, { prompt: "An edit", agent: "external" })),
    /** Proportional set size, so that pages which processes share count once. Linux only. */
    footprint() {
      const family = familyOf(child.pid);
      const kilobytes = family.map((pid) =>
        Number(/^Pss:\s+(\d+)/m.exec(readProc(pid, "smaps_rollup"))?.[1] ?? 0),
      );
      const megabytes = Math.round(kilobytes.reduce((a, b) => a + b) / 1024);
      return { megabytes, ownMegabytes: Math.round(kilobytes[0] / 1024), processes: family.length };
    },
    async stop() {
      child.kill("SIGINT");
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
