import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { describeReport, runGates } from "../../src/gates/run-gates.ts";
import type { App } from "../../src/preview/app.ts";
import { Previews } from "../../src/preview/previews.ts";
import { loadTemplates } from "../../src/projects/templates.ts";
import { repoRoot, sharedCacheDir } from "../support/folders.ts";

export const template = (await loadTemplates(join(repoRoot, "templates"))).get("vite-react");
export const signal = new AbortController().signal;

export function previewsForFile(options = {}) {
  const previews = new Previews({ cacheDir: sharedCacheDir, ...options });
  beforeAll(() => previews.prepare(template));
  afterAll(() => previews.close());
  return previews;
}

/** A sound app of one component, with these files on top. */
export function appWith(files = {}, backend = undefined): App {
  const tree = template.tree.with({
    "src/App.tsx":
      'import { Home } from "@/components/Home";\nexport default function App() { return <Home />; }',
    "src/components/Home.tsx": "export function Home() { return <h1>Home</h1>; }",
    ...files,
  });
  return { projectId: "test", template, tree, backend };
}

/** Files in which the one component is this code. */
export function home(code: string) {
  return { "src/components/Home.tsx": code };
}

export function withDependencies(dependencies: Record<string, string>) {
  const manifest = JSON.parse(template.tree.text("package.json"));
  return {
    "package.json": JSON.stringify({
      ...manifest,
      dependencies: { ...manifest.dependencies, ...dependencies },
    }),
  };
}

export async function check(previews: Previews, app: App) {
  const report = await runGates(app, { previews, signal });
  const gates = Object.fromEntries(report.results.map((result) => [result.gate, result]));
  return { ...gates, passed: report.passed, text: describeReport(report) };
}

export async function expectSound(previews: Previews, app: App) {
  const report = await check(previews, app);
  expect(report.text).toBe("Checks passed: wiring, imports, bundle, types, render, secrets.");
  return report;
}

export function get(previews: Previews, app: App, path: string, init = {}) {
  return previews.serve(app, new Request(`http://app.localhost${path}`, init));
}
