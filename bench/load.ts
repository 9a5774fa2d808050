import { setTimeout as sleep } from "node:timers/promises";
import { done, startFakeAnthropic, use, writes } from "../test/support/fake-anthropic.ts";
import { smallApp } from "../test/support/mcp-agent.ts";
import { startBenchService } from "./bench-service.ts";
import { report, timed } from "./measure.ts";

const RUNS = 50;
const MODEL_MS = 3000;
const POLL_MS = 20;

async function p99OfGets(api, runId, goOn) {
  const times = [];
  while (goOn(times.length)) {
    times.push(await timed(() => api.run(runId)));
    await sleep(POLL_MS);
  }
  return times.sort((a, b) => a - b)[Math.floor(times.length * 0.99)];
}

export async function benchLoad() {
  const model = await startFakeAnthropic();
  model.respondWith(async ({ messages }) => {
    await sleep(MODEL_MS * (0.5 + Math.random()));
    const turns = [
      [use("Read", { file_path: "src/App.tsx" })],
      writes(smallApp(`App ${Math.random()}`)),
      [done()],
    ];
    return turns[Math.min(2, (messages.length - 1) / 2)];
  });
  const service = await startBenchService({ ...model.env, STAGEWRIGHT_CONCURRENCY: String(RUNS) });
  const { api } = service;
  const oneRun = async () => api.run((await api.scaffold({ prompt: "A greeting" })).id, { wait: 600 });

  const { id } = await oneRun();
  await sleep(MODEL_MS);
  const idle = await p99OfGets(api, id, (count) => count < 300);
  let runs = [];
  const [elapsed, busy] = await Promise.all([
    timed(async () => {
      runs = await Promise.all(Array.from({ length: RUNS }, oneRun));
    }),
    p99OfGets(api, id, () => runs.length === 0),
  ]);
  await service.stop();
  model.close();

  const succeeded = runs.filter(({ status }) => status === "succeeded").length;
  const turns = Math.max(...runs.map((run) => run.turns));
  report(
    `${RUNS} runs at once, with a fake model at 3 s a turn`,
    `${succeeded} succeeded in ${Math.round(elapsed / 1000)} s, ${turns} turns at most`,
    "all",
    succeeded === RUNS,
  );
  report(
    "GET /v1/runs/{id} at p99, idle and under that load",
    `${idle.toFixed(1)} ms, ${busy.toFixed(1)} ms, ${(busy / idle).toFixed(1)}×`,
    "10×",
    busy / idle <= 10,
  );
}
