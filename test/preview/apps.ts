import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import type { App } from "../../src/preview/app.ts";
import { loadTemplates } from "../../src/projects/templates.ts";
import { check, checkingPreviews } from "../support/checks.ts";
import { repoRoot, scratchDir, sharedCacheDir } from "../support/folders.ts";

export const template = (await loadTemplates(join(repoRoot, "templates"))).get("vite-react");
export const signal = new AbortController().signal;

export { check };

export function newPreviews(options = {}) {
  return checkingPreviews({ cacheDir: sharedCacheDir, scratchDir: scratchDir(), ...options });
}

export function previewsForFile(options = {}) {
  const previews = newPreviews(options);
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

export async function expectSound(previews, app: App) {
  const report = await check(previews, app);
  expect(report.text.split("\nWarnings:")[0]).toBe(
    "Checks passed: wiring, imports, bundle, types, render, use, journeys, functions, jobs, secrets.",
  );
  return report;
}

export function get(previews, app: App, path: string, init = {}) {
  return previews.serve(app, new Request(`http://app.localhost${path}`, init));
}
