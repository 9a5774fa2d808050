import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { readSettings } from "../src/platform/settings.ts";
import { openDataFolder } from "../src/platform/store/data-folder.ts";
import { openStore } from "../src/platform/store/store.ts";
import { done, startFakeAnthropic, turnOf, use, writes } from "../test/support/fake-anthropic.ts";
import { smallApp } from "../test/support/mcp-agent.ts";
import { startSharedServers } from "../test/support/shared-servers.ts";
import { startBenchService } from "./bench-service.ts";
import { median, report, timed } from "./measure.ts";

/** A model that builds a different small app each time, in three turns. */
async function startModel(turnMs) {
  const model = await startFakeAnthropic();
  model.respondWith(async (request) => {
    model.requests.length = 0;
    await sleep(turnMs);
    const turns = [
      [use("Read", { file_path: "src/App.tsx" })],
      writes(smallApp(`App ${Math.random()}`)),
      [done()],
    ];
    return turns[Math.min(2, turnOf(request))];
  });
  return model;
}

export async function scaffoldToTheEnd(api) {
  const run = await api.run((await api.scaffold({ prompt: "An app" })).id, { wait: 600 });
  if (run.status !== "succeeded") {
    throw new Error(`A run is ${run.status}: ${run.message}`);
  }
  return run;
}

const times = (count, atOnce, work) => pLimit(atOnce).map(Array(count).keys(), work);

export async function benchSoak() {
  const model = await startModel(1000);
  const service = await startBenchService({ ...model.env, STAGEWRIGHT_CONCURRENCY: "20" });
  const samples = [];
  await times(1000, 20, async () => {
    await scaffoldToTheEnd(service.api);
    samples.push(samples.length % 5 === 0 ? service.footprint() : samples.at(-1));
  });
  await service.stop();
  model.close();
  for (const [what, field] of [
    ["the service's own process", "ownMegabytes"],
    ["with its children", "megabytes"],
  ]) {
    const byFifth = [0, 1, 2, 3, 4].map((fifth) =>
      median(samples.slice(fifth * 200, fifth * 200 + 200).map((sample) => sample[field])),
    );
    // The first fifth fills the caches.
    const ratio = byFifth[4] / byFifth[1];
    report(
      `Memory in each 200 of 1,000 runs, ${what}`,
      `${byFifth.join(", ")} MB; last to second ${ratio.toFixed(2)}×`,
      "1.1×",
      ratio <= 1.1,
    );
  }
}

/** Rows are enough: a listing reads only the heads of the page that it returns. */
async function serviceWithProjects(count, installation) {
  const env = { ...installation, STAGEWRIGHT_DATA_DIR: mkdtempSync(join(tmpdir(), "stagewright-bench-")) };
  const folder = await openDataFolder(env.STAGEWRIGHT_DATA_DIR);
  const store = await openStore(readSettings(env), folder);
  for (let made = 0; made < count; made += 100) {
    const rows = Array.from({ length: 100 }, (_, index) => ({
      id: randomUUID(),
      name: `app-${made + index}`,
      title: "App",
      template: "vite-react",
    }));
    await store.database.insertInto("projects").values(rows).execute();
  }
  await store.close();
  folder.release();
  return { ...(await startBenchService(env)), dataDir: env.STAGEWRIGHT_DATA_DIR };
}

export async function benchListing() {
  const servers = await startSharedServers();
  for (const [name, install] of [
    ["embedded", async () => ({})],
    ["on Postgres", servers.newInstallation],
  ]) {
    const services = [
      await serviceWithProjects(100, await install()),
      await serviceWithProjects(10_000, await install()),
    ];
    const rounds = [[], []];
    for (let round = 0; round < 400; round += 1) {
      rounds[round % 2].push(await timed(() => services[round % 2].api.projects()));
    }
    const [few, many] = rounds.map(median);
    report(
      `A page of 100 among 100 projects and among 10,000, ${name}`,
      `${few.toFixed(1)} ms, ${many.toFixed(1)} ms, ${(many / few).toFixed(2)}×`,
      "1.2×",
      many / few <= 1.2,
    );
    for (const service of services) {
      await service.stop();
      rmSync(service.dataDir, { recursive: true });
    }
  }
  await servers.stop();
}

async function runsPerMinute(servers, turnMs) {
  const model = await startModel(turnMs);
  const env = { ...(await servers.newInstallation()), ...model.env };
  const nodes = [await startBenchService({ ...env, STAGEWRIGHT_CONCURRENCY: "0" })];
  const [{ api }] = nodes;
  const rates = [];
  for (const workers of [1, 2]) {
    nodes.push(await startBenchService({ ...env, STAGEWRIGHT_CONCURRENCY: "4" }, "worker"));
    await times(4 * workers, 8, () => scaffoldToTheEnd(api));
    rates.push((16 * 60_000) / (await timed(() => times(16, 16, () => scaffoldToTheEnd(api)))));
  }
  await Promise.all(nodes.map((node) => node.stop()));
  model.close();
  return rates;
}

/** The workers share this machine's cores, so only the time spent waiting for the model can be doubled up. */
export async function benchWorkers() {
  const servers = await startSharedServers();
  for (const seconds of [3, 6]) {
    const [one, two] = await runsPerMinute(servers, seconds * 1000);
    const figure = `${one.toFixed(1)}, ${two.toFixed(1)}, ${(two / one).toFixed(2)}×`;
    report(
      `Runs a minute on one and two workers of 4 slots, ${seconds} s a turn`,
      figure,
      "1.7×",
      two / one >= 1.7,
    );
  }
  await servers.stop();
}
