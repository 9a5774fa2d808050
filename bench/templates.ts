import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { loadTemplates, type Template } from "../src/projects/templates.ts";
import { check, checkingPreviews } from "../test/support/checks.ts";
import { sampleApp } from "../test/support/sample-app.ts";
import { nextApp, svelteKitApp } from "./framework-apps.ts";
import { median } from "./measure.ts";
import { usualWay } from "./usual-way.ts";

type Previews = ReturnType<typeof checkingPreviews>;

const ROUNDS = 3;
const PACKAGE_ROUNDS = 15;
/** Far less than a model takes to write an edit. */
const PAUSE_MS = 3000;

/** Milliseconds from a changed tree to passed gates and a served page. */
async function verify(
  previews: Previews,
  template: Template,
  files: Record<string, string>,
): Promise<number> {
  const started = performance.now();
  const app = { projectId: "bench", template, tree: template.tree.with(files) };
  const report = await check(previews, app);
  if (report.results.some(({ status }) => status !== "passed")) {
    throw new Error(report.text);
  }
  await (await previews.serve(app, new Request("http://bench.localhost/"))).text();
  return performance.now() - started;
}

async function benchFramework(previews: Previews, template: Template, app: typeof nextApp): Promise<void> {
  await previews.warmed(template);
  await usualWay(template.dir, app());
  const first = await verify(previews, template, app());
  const ours: number[] = [];
  const usual: number[] = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    usual.push(await usualWay(template.dir, app(`edit ${round}`)));
    await previews.warmed(template);
    await sleep(PAUSE_MS);
    ours.push(await verify(previews, template, app(`edit ${round}`)));
    await sleep(PAUSE_MS);
  }
  console.log(
    `${template.name}: edit to verified preview ${median(ours).toFixed(0)} ms (a project's first: ${first.toFixed(0)} ms); ` +
      `install, check and build ${median(usual).toFixed(0)} ms; ${(median(usual) / median(ours)).toFixed(1)}× faster (target 2×)`,
  );
}

async function benchCachedPackage(previews: Previews, template: Template): Promise<void> {
  const manifest = JSON.parse(template.tree.text("package.json") ?? "{}");
  const dependencies = { ...manifest.dependencies, zustand: "^5" };
  const base = sampleApp(12);
  const plain = (round: number) => ({
    ...base,
    "src/App.tsx": `import "./store";\n${base["src/App.tsx"]}`,
    "src/store.ts": `export const store = { count: ${round} };`,
  });
  const withPackage = (round: number) => ({
    ...plain(round),
    "package.json": JSON.stringify({ ...manifest, dependencies }),
    "src/store.ts": `import { create } from "zustand";\nexport const store = create(() => ({ count: ${round} }));`,
  });
  await previews.warmed(template);
  const times: [number[], number[]] = [[], []];
  for (let round = -2; round < PACKAGE_ROUNDS; round += 1) {
    for (const [index, files] of [plain, withPackage].entries()) {
      await sleep(500);
      const milliseconds = await verify(previews, template, files(round));
      times[index]?.push(...(round < 0 ? [] : [milliseconds]));
    }
  }
  const [without, added] = times.map(median) as [number, number];
  console.log(
    `vite-react: ${without.toFixed(0)} ms, and ${added.toFixed(0)} ms with a cached package; ` +
      `it adds ${((added / without - 1) * 100).toFixed(0)}% (target under 10%)`,
  );
}

/** Medians of rounds that alternate with their baseline, so that both meet the same load. */
export async function benchTemplates(): Promise<void> {
  const templates = await loadTemplates(fileURLToPath(new URL("../templates", import.meta.url)));
  const template = (name: string) => templates.get(name) as Template;
  const previews = checkingPreviews({
    scratchDir: join(tmpdir(), `stagewright-bench-scratch-${process.pid}`),
    cacheDir: join(tmpdir(), `stagewright-test-cache-${process.getuid?.() ?? 0}`),
  });
  try {
    await benchCachedPackage(previews, template("vite-react"));
    const fix = await previews.unavailable(template("next"));
    if (fix) {
      console.log(`next and sveltekit were skipped. ${fix}`);
      return;
    }
    await benchFramework(previews, template("next"), nextApp);
    await benchFramework(previews, template("sveltekit"), svelteKitApp);
  } finally {
    await previews.close();
  }
}
