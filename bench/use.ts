import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packagePath } from "../src/platform/package-info.ts";
import { loadTemplates } from "../src/projects/templates.ts";
import { grown } from "../test/gates/use/apps/grown.ts";
import { office } from "../test/gates/use/apps/office.ts";
import { cases } from "../test/gates/use/cases.ts";
import { pantry } from "../test/gates/use/pantry.ts";
import { check, checkingPreviews } from "../test/support/checks.ts";
import { databaseFiles } from "../test/support/database-files.ts";
import { sampleApp } from "../test/support/sample-app.ts";
import { openPreview, startBenchService } from "./bench-service.ts";
import { median, ms, report, timed } from "./measure.ts";
import { usualWay } from "./usual-way.ts";

const ROUNDS = 3;
// Far less than a model takes to write the files that follow a migration.
const WRITING_MS = 6000;

// One in each component of the grown app.
const EDITS = [
  ["Pantry", "What is in the house", "What is at home"],
  ["Item", "Saved.", "Kept."],
  ["Recipes", "No recipes yet", "No recipes so far"],
  ["Board", "<h1>Board", "<h1>Notice board"],
  ["Admin", "Add a recipe", "Write a recipe"],
  ["Settings", "<h1>Settings", "<h1>Your settings"],
  ["SignIn", "<h1>Pantry", "<h1>Larder"],
];

async function toVerifiedPreview(service, agent) {
  await agent.done();
  const run = await service.api.run(agent.run.id);
  if (!run.verified) {
    throw new Error(run.unverified.join("\n"));
  }
  await openPreview(run.previewUrl);
}

async function editTimes(service, projectId) {
  const times = [];
  for (const [name, old_string, new_string] of EDITS) {
    const agent = await service.edit(projectId);
    const edit = { file_path: `src/components/${name}.tsx`, old_string, new_string };
    times.push(await timed(() => agent.mustPass("Edit", edit).then(() => toVerifiedPreview(service, agent))));
  }
  return times;
}

async function lastWriteToPreview(service, { sql, files }, agent) {
  await agent.mustPass("db_migrate", { name: "tables", sql });
  await agent.write(files);
  await sleep(WRITING_MS);
  return timed(async () => {
    await agent.write({ "src/mark.ts": `export const mark = "${randomUUID()}";` });
    await toVerifiedPreview(service, agent);
  });
}

export async function benchGrown() {
  const service = await startBenchService();
  const [usual, first] = [[], []];
  const projects = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    usual.push(
      await usualWay(packagePath("templates/vite-react"), { ...databaseFiles(grown.sql), ...grown.files }),
    );
    const agent = await service.scaffold();
    projects.push(agent.run.projectId);
    first.push(await lastWriteToPreview(service, grown, agent));
  }
  const edits = await editTimes(service, projects.at(-1));
  await service.stop();
  const baseline = median(usual);
  report("The grown app's own install, tsc and vite build", ms(baseline));
  for (const [name, times, target] of [
    ["Last Write to a verified preview, from nothing", first, 2],
    ["The median one-file edit, with head's map", edits, 0.5],
  ]) {
    const ratio = median(times) / baseline;
    report(name, `${ms(ratio * baseline)}, ${ratio.toFixed(2)}× as long`, `${target}×`, ratio <= target);
  }
}

export async function benchUse() {
  const service = await startBenchService();
  const [usual, small, large] = [[], [], []];
  for (let round = 0; round <= ROUNDS; round += 1) {
    usual.push(await usualWay(packagePath("templates/vite-react"), sampleApp(30)));
    small.push(await lastWriteToPreview(service, pantry.get("sound"), await service.scaffold()));
    large.push(await lastWriteToPreview(service, office, await service.scaffold()));
  }
  await service.stop();
  const baseline = median(usual.slice(1));
  report("The usual way, 30 files: copy, install, tsc, vite build", ms(baseline));
  for (const [name, times, target] of [
    ["Last Write to a verified preview, an app with sign-in", small, 1],
    ["The same for 10 pages and 10 journeys", large, 3],
  ]) {
    const ratio = median(times.slice(1)) / baseline;
    report(name, `${ms(ratio * baseline)}, ${ratio.toFixed(2)}× as long`, `${target}×`, ratio <= target);
  }
}

export async function benchVerdicts() {
  const templates = await loadTemplates(packagePath("templates"));
  const previews = checkingPreviews({
    cacheDir: join(tmpdir(), `stagewright-test-cache-${process.getuid?.() ?? 0}`),
    scratchDir: join(tmpdir(), `stagewright-bench-scratch-${process.pid}`),
  });
  const wrong = [];
  for (const one of cases) {
    const template = templates.get(one.template ?? "vite-react");
    const tree = template.tree.with({ ...databaseFiles(one.sql), ...one.files });
    const { passed } = await check(previews, { projectId: "bench", template, tree });
    wrong.push(...(passed === (one.verdict === "accept") ? [] : [one]));
  }
  await previews.close();
  const count = (list, verdict) => list.filter((one) => one.verdict === verdict).length;
  const [broken, missed, refused] = [count(cases, "reject"), count(wrong, "reject"), count(wrong, "accept")];
  report("Broken apps caught", `${broken - missed} of ${broken}`, "90%", missed <= broken / 10);
  report("Sound apps wrongly refused", `${refused} of ${count(cases, "accept")}`, "none", refused === 0);
  for (const { id } of wrong) {
    console.log(`  wrong: ${id}`);
  }
}
