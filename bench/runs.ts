import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { packagePath } from "../src/platform/package-info.ts";
import { agentFor } from "../test/support/mcp-agent.ts";
import { sampleApp } from "../test/support/sample-app.ts";
import { openPreview, startBenchService } from "./bench-service.ts";
import { median, medianOf, ms, report, timed } from "./measure.ts";
import { usualWay } from "./usual-way.ts";

// Stands for the model's last turn, during which the service is otherwise quiet.
const THINKING_MS = 2500;
const IDLE_AFTER_MS = 75_000;

/** Every file differs from any earlier run's, so no cache of results can help. */
function freshApp(fileCount) {
  const mark = `/* ${randomUUID()} */\n`;
  return Object.entries(sampleApp(fileCount, { hasControls: false })).map(([path, text]) => [
    path,
    text + mark,
  ]);
}

async function lastWriteToPreview(service, fileCount, thinkingMs = THINKING_MS) {
  const [last, ...others] = freshApp(fileCount);
  const agent = await service.scaffold();
  await agent.write(Object.fromEntries(others));
  await sleep(thinkingMs);
  return timed(async () => {
    await agent.write(Object.fromEntries([last]));
    await agent.done();
    await openPreview((await service.api.run(agent.run.id)).previewUrl);
  });
}

async function firstToolResult({ api }) {
  await sleep(THINKING_MS);
  const run = await api.scaffold({ prompt: "An app", agent: "external" });
  const milliseconds = await timed(async () =>
    (await agentFor(run)).mustPass("Read", { file_path: "src/App.tsx" }),
  );
  await api.cancel(run.id);
  return milliseconds;
}

export async function benchRuns() {
  const service = await startBenchService();
  // The two alternate, so that both meet the same state of the machine.
  const usual = [];
  const small = await medianOf(7, async () => {
    usual.push(await usualWay(packagePath("templates/vite-react"), sampleApp(30)));
    return lastWriteToPreview(service, 30);
  });
  const baseline = median(usual.slice(1));
  const large = await medianOf(3, () => lastWriteToPreview(service, 300));
  const first = await medianOf(5, () => firstToolResult(service));
  await service.stop();

  report("The usual way, 30 files: copy, install, tsc, vite build", ms(baseline));
  report(
    "Last Write to a verified preview, 30 files with no controls",
    `${ms(small)}, ${(baseline / small).toFixed(2)}× faster`,
    "10×",
    baseline / small >= 10,
  );
  report(
    "The same for 300 files",
    `${ms(large)}, ${(large / small).toFixed(1)}× the cost`,
    "10×",
    large / small <= 10,
  );
  report(
    "The 202 to the first tool result",
    `${ms(first)}, ${((100 * first) / baseline).toFixed(1)}%`,
    "5%",
    first / baseline < 0.05,
  );
}

export async function benchMemory() {
  const service = await startBenchService();
  await sleep(15_000);
  const started = service.footprint();
  let peak = 0;
  const sampler = setInterval(() => {
    peak = Math.max(peak, service.footprint().megabytes);
  }, 500);
  await Promise.all(Array.from({ length: 10 }, () => lastWriteToPreview(service, 30, 0)));
  clearInterval(sampler);
  await sleep(IDLE_AFTER_MS);
  const idle = service.footprint();

  const zip = await service.api.exportZip((await service.api.projects()).projects[0].id);
  for (let copy = 0; copy < 100; copy += 1) {
    const project = await service.api.importZip(zip);
    await service.api.saveFile(project.id, "src/mark.ts", `export const mark = ${copy};\n`);
    await openPreview(project.previewUrl);
  }
  await sleep(IDLE_AFTER_MS);
  const withProjects = service.footprint();
  await service.stop();

  const added = {
    megabytes: withProjects.megabytes - idle.megabytes,
    processes: withProjects.processes - idle.processes,
  };
  report("Idle after the start", `${started.megabytes} MB`, "500 MB", started.megabytes < 500);
  report("Peak with 10 runs at once", `${peak} MB`);
  report("Idle after those runs", `${idle.megabytes} MB`, "500 MB", idle.megabytes < 500);
  const isSmall = added.megabytes < 100 && added.processes <= 0;
  report(
    "Added by 100 idle projects, each previewed once",
    `${added.megabytes} MB, ${added.processes} processes`,
    "100 MB, none",
    isSmall,
  );
}

export async function benchCommands() {
  const service = await startBenchService();
  const agent = await service.scaffold({ profile: "studio" });
  await agent.write(sampleApp(30));
  await sleep(2 * THINKING_MS);
  const direct = await medianOf(15, () => timed(() => promisify(execFile)("bash", ["-c", "node -v"])));
  const sandboxed = await medianOf(15, () => timed(() => agent.mustPass("Bash", { command: "node -v" })));
  await service.stop();
  report("`node -v` run directly", ms(direct));
  report(
    "The same as a Bash call: MCP, sandbox and policy scan",
    `${ms(sandboxed)}, ${(sandboxed / direct).toFixed(1)}× (+${ms(sandboxed - direct)})`,
  );
}
