// The gates with no service around them, for tests and the benchmark.

import { Checks } from "../../src/backend/checks.ts";
import { ScratchBackends } from "../../src/backend/scratch/scratch-backends.ts";
import { Checker } from "../../src/gates/checker.ts";
import { describeReport } from "../../src/gates/describe-report.ts";
import { Previews } from "../../src/preview/previews.ts";
import { SqlGate } from "../../src/rls/index.ts";
import { scratchParts } from "./scratch-parts.ts";

const projectOf = ({ projectId, template, backend }) => ({
  id: projectId,
  accountId: null,
  template,
  backend,
  policy: { isHidden: () => false },
});

/** Previews that can also check and open apps. An app's own proxied `backend` stands in for its scratch one. */
export function checkingPreviews({ scratchDir, browserPath, ...options }) {
  const previews = new Previews(options);
  const real = new ScratchBackends(scratchParts(scratchDir, options.cacheDir));
  const scratch = {
    warm() {},
    historyOf: (project, tree) => real.historyOf(project, tree),
    async lease(project, tree, signal) {
      const leased = await real.lease(project, tree, signal);
      return project.backend?.kind === "proxied" ? { ...leased, app: project.backend } : leased;
    },
  };
  const gate = new SqlGate({ cacheDir: options.cacheDir });
  const checker = new Checker({
    previews,
    scratch,
    checks: new Checks(gate),
    browserPath,
    idleMs: options.idleMs,
  });
  const closePreviews = previews.close.bind(previews);
  const look = (app, request, signal) => checker.look(projectOf(app), app.tree, request, signal);
  const stepsTo = (path) => (path ? [{ goto: path }] : []);
  return Object.assign(previews, {
    look,
    warmed: (template) => checker.warmed(template),
    verify: (app, more = {}) =>
      checker.verify(projectOf(app), app.tree, { signal: new AbortController().signal, ...more }),
    consoleLogs: async (app, { path } = {}) => (await look(app, { steps: stepsTo(path) })).logs,
    screenshot: async (app, { path, viewport } = {}) =>
      Buffer.from((await look(app, { steps: stepsTo(path), viewport, image: "screen" })).image),
    async close() {
      await checker.close();
      await Promise.all([closePreviews(), real.close(), gate.close()]);
    },
  });
}

export async function check(previews, app, options = {}) {
  const report = await previews.verify(app, options);
  const gates = Object.fromEntries(report.results.map((result) => [result.gate, result]));
  return { ...gates, ...report, text: describeReport(report) };
}
