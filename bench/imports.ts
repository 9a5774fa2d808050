import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { zipOf } from "../test/support/imports.ts";
import { agentFor } from "../test/support/mcp-agent.ts";
import { openPreview, startBenchService } from "./bench-service.ts";
import { card, importedApp } from "./imported-app.ts";
import { median, ms, report, timed } from "./measure.ts";
import { usualWay } from "./usual-way.ts";

const ROUNDS = 3;
// Far less than a model takes to read the app and write its edit.
const THINKING_MS = 4000;

/** Exports have a lockfile, which spares the baseline npm's resolving. */
async function withLockfile(files, dir) {
  await writeFile(join(dir, "package.json"), files["package.json"]);
  await promisify(execFile)("npm", ["install", "--package-lock-only", "--no-audit"], { cwd: dir });
  return { ...files, "package-lock.json": await readFile(join(dir, "package-lock.json"), "utf8") };
}

async function editToPreview({ api }, projectId, round) {
  const agent = await agentFor(await api.edit(projectId, { prompt: "Rename a card", agent: "external" }));
  await sleep(THINKING_MS);
  return timed(async () => {
    await agent.write({ "src/components/Card0.tsx": card(0, `Round ${round}`) });
    await agent.done();
    const run = await api.run(agent.run.id);
    if (!run.verified) {
      throw new Error(run.unverified.join("\n"));
    }
    await openPreview(run.previewUrl);
  });
}

export async function benchImports() {
  const dir = await mkdtemp(join(tmpdir(), "stagewright-bench-"));
  const files = await withLockfile(importedApp(80), dir);
  const service = await startBenchService();
  const { id } = await service.api.importZip(zipOf(files));
  const [usual, ours] = [[], []];
  for (let round = 0; round <= ROUNDS; round += 1) {
    usual.push(await usualWay(dir, files));
    ours.push(await editToPreview(service, id, round));
  }
  await Promise.all([service.stop(), rm(dir, { recursive: true })]);
  const [baseline, edit] = [median(usual.slice(1)), median(ours.slice(1))];
  report("Tailwind 3, 80 components: its own install, tsc and build", ms(baseline));
  report(
    "An edit of it to a verified preview",
    `${ms(edit)}, ${(baseline / edit).toFixed(1)}× faster`,
    "3×",
    baseline >= 3 * edit,
  );
}
