import { setTimeout as sleep } from "node:timers/promises";
import { paginateListObjectsV2 } from "@aws-sdk/client-s3";
import { done, say, startFakeAnthropic, turnOf, use, writes } from "../test/support/fake-anthropic.ts";
import { sampleApp } from "../test/support/sample-app.ts";
import { startSharedServers } from "../test/support/shared-servers.ts";
import { NOTES } from "../test/support/supabase-client.ts";
import { cpuSeconds, startBenchService } from "./bench-service.ts";
import { report } from "./measure.ts";
import { scaffoldToTheEnd } from "./scale.ts";

const RUNS = 8;
const HELD = 100;
// Postgres reports its counts this long after the fact at most.
const STATISTICS_MS = 11_000;

/** Twelve turns that each stream a sentence: a look round, 30 files in ten turns, and the finish. */
function turnsOf(withDatabase) {
  const unique = `// ${Math.random()}\n`;
  const files = writes(
    Object.fromEntries(Object.entries(sampleApp(30)).map(([path, text]) => [path, unique + text])),
  );
  const first = withDatabase
    ? use("db_migrate", { name: "notes", sql: `-- ${unique}${NOTES}` })
    : use("Read", { file_path: "src/App.tsx" });
  const calls = [
    [first],
    ...Array.from({ length: 10 }, (_, turn) => files.slice(turn * 3, turn * 3 + 3)),
    [done()],
  ];
  const sentence = { ...say(""), chunks: Array(10).fill("Some words. ") };
  return calls.map((blocks) => ({ blocks: [sentence, ...blocks], chunkDelayMs: 20 }));
}

export async function benchCost() {
  const [servers, model] = [await startSharedServers(), await startFakeAnthropic()];
  const { postgres, s3 } = servers;
  const env = { ...(await servers.newInstallation()), ...model.env, STAGEWRIGHT_CONCURRENCY: String(HELD) };
  const node = await startBenchService(env);

  async function meters() {
    await sleep(STATISTICS_MS);
    const [row] = await postgres.query(
      env.STAGEWRIGHT_DATABASE_URL,
      `select xact_commit::float8 as transactions, pg_database_size(datname)::float8 / 1024 as rows,
         pg_snapshot_xmax(pg_current_snapshot())::text::float8 as writes
       from pg_stat_database where datname = current_database()`,
    );
    const pages = await Array.fromAsync(
      paginateListObjectsV2({ client: s3.client }, { Bucket: env.STAGEWRIGHT_S3_BUCKET }),
    );
    const bucket =
      pages.flatMap(({ Contents = [] }) => Contents).reduce((sum, { Size }) => sum + Size, 0) / 1024;
    return {
      ...row,
      bucket,
      node: cpuSeconds(node.pid),
      postgres: cpuSeconds(postgres.pid()),
      seconds: performance.now() / 1000,
    };
  }

  const [quietFrom, quietTo] = [await meters(), await meters()];
  const idleRate = (name) => (quietTo[name] - quietFrom[name]) / (quietTo.seconds - quietFrom.seconds);
  report("An idle node, each second", `${idleRate("transactions").toFixed(1)} transactions`);

  for (const withDatabase of [false, true]) {
    const scripts = new Map();
    model.respondWith((request) => {
      const key = request.messages[1]?.content.at(-1).id;
      scripts.set(key, scripts.get(key) ?? turnsOf(withDatabase));
      return (key ? scripts.get(key) : turnsOf(withDatabase))[Math.min(11, turnOf(request))];
    });
    const runs = (count) => Promise.all(Array.from({ length: count }, () => scaffoldToTheEnd(node.api)));
    await runs(2);
    const before = await meters();
    await runs(RUNS);
    const after = await meters();
    const each = (name, idle = idleRate(name)) =>
      (after[name] - before[name] - idle * (after.seconds - before.seconds)) / RUNS;
    report(
      `A 30-file run of 12 turns${withDatabase ? ", with a migration" : ""}`,
      `${each("node", 0).toFixed(1)} CPU s; Postgres ${each("postgres").toFixed(2)} CPU s, ${Math.round(each("transactions"))} transactions (${Math.round(each("writes"))} write), ${Math.round(each("rows", 0))} kB; bucket ${Math.round(each("bucket", 0))} kB`,
    );
  }

  const script = turnsOf(false);
  model.respondWith((request) =>
    turnOf(request) < 11 ? script[turnOf(request)] : { blocks: [], hang: true },
  );
  const fresh = await node.stop().then(() => startBenchService(env));
  const footprints = [];
  for (const count of [10, HELD - 10]) {
    await Promise.all(Array.from({ length: count }, () => fresh.api.scaffold({ prompt: "An app" })));
    while (model.requests.length < 12 * (footprints.length === 0 ? 10 : HELD)) {
      await sleep(500);
    }
    await sleep(20_000);
    footprints.push(fresh.footprint().megabytes);
  }
  const [few, many] = footprints;
  report(
    `A node with 10 and with ${HELD} runs that wait for the model`,
    `${few} MB, ${many} MB, ${((many - few) / (HELD - 10)).toFixed(1)} MB a run`,
  );
  await fresh.stop();
  await servers.stop();
  model.close();
}
