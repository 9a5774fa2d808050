import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { smallApp } from "../test/support/mcp-agent.ts";
import { descendants } from "../test/support/processes.ts";
import { startBenchService } from "./bench-service.ts";
import { report } from "./measure.ts";
import { publish } from "./published-app.ts";

const APPS = Number(process.env.BENCH_APPS ?? 100);
/** With no browser a publish is quicker, and this is about what comes after. */
const SETTINGS = {
  STAGEWRIGHT_BROWSER: "/none",
  STAGEWRIGHT_INSTALL_MISSING: "false",
  STAGEWRIGHT_MAX_DATABASES: "2",
};

/** Published apps whose daily job comes due with no visitor about. */
export async function benchIdleJobs() {
  const dataDir = mkdtempSync(join(tmpdir(), "stagewright-bench-"));
  const env = { ...SETTINGS, STAGEWRIGHT_DATA_DIR: dataDir };
  let service = await startBenchService(env);
  let { api } = service;
  try {
    const agent = await service.scaffold();
    await agent.mustPass("db_migrate", {
      name: "daily",
      sql: "select cron.schedule('daily', '0 0 1 1 *', 'select 1')",
    });
    await agent.write(smallApp());
    await agent.done();
    const zip = await api.exportZip(agent.run.projectId);
    const ids = await pLimit(2).map(Array(APPS).fill(zip), async () => {
      const { id } = await api.importZip(zip);
      await publish(service, id, { holdIfBroken: false });
      return id;
    });
    const due = new Date(Date.now() + 60_000 + APPS * 1500);
    for (const id of ids) {
      await api
        .backend(id, "live")
        .query(`select cron.alter_job(1, '${due.getUTCMinutes()} ${due.getUTCHours()} * * *')`);
    }
    await service.stop();
    service = await startBenchService(env);
    api = service.api;
    const running = () =>
      descendants(service.pid).filter(({ command }) => command.includes("embedded/child")).length;
    report(
      `Database processes of ${APPS} idle apps with a daily job`,
      String(running()),
      "0",
      running() === 0,
    );
    await sleep(due.getTime() - Date.now());
    while (running() > 0 || (await sleep(5000).then(running)) > 0) {
      await sleep(1000);
    }
    const ran = await pLimit(2).map(ids, async (id) => (await api.backend(id, "live").jobs())[0].runs.length);
    report(
      "Jobs that had run once when the last process was gone",
      String(ran.filter((count) => count === 1).length),
      "all",
      ran.every((count) => count === 1),
    );
  } finally {
    await service.stop();
    rmSync(dataDir, { recursive: true });
  }
}
