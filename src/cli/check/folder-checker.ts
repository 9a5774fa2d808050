// The gates with no service around them: nothing is stored, and the cache folder is all that they share with one.
import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import type { Gap } from "../../api/gaps.ts";
import { keysOf } from "../../backend/api/keys.ts";
import { Checks } from "../../backend/checks.ts";
import { Clusters } from "../../backend/embedded/clusters.ts";
import { Copies } from "../../backend/embedded/copies.ts";
import { Functions } from "../../backend/functions/functions.ts";
import { asHistory } from "../../backend/migration-files.ts";
import { ScratchBackends } from "../../backend/scratch/scratch-backends.ts";
import { workingDownload } from "../../browser/find-browser.ts";
import { Checker } from "../../gates/checker.ts";
import type { AppMap } from "../../gates/map/app-map.ts";
import type { GateReport, GateResult } from "../../gates/report.ts";
import { packagePath } from "../../platform/package-info.ts";
import { loadPolicy } from "../../platform/policy/policy.ts";
import { WritePolicy } from "../../platform/policy/write-policy.ts";
import { tempFolder } from "../../platform/sandbox/owned-folders.ts";
import type { Settings } from "../../platform/settings.ts";
import { Previews } from "../../preview/previews.ts";
import type { Project } from "../../projects/projects.ts";
import { loadTemplates } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import { SqlGate } from "../../rls/index.ts";
import type { OnClose } from "../../server/assembly/closing.ts";
import { adopt } from "../../transfer/adopt/adopt.ts";
import { readEnvFiles } from "../../transfer/adopt/env-files.ts";
import { appFilesIn, leaveOutBy } from "../../transfer/app-files.ts";
import { findApp } from "../../transfer/find-app.ts";
import type { Source } from "../../transfer/source.ts";
import { sqlResult } from "./sql-result.ts";
import { unknownPolicyGaps, withStandInPolicies } from "./unknown-policies.ts";

export type FolderApp = { project: Project; tree: Tree; variables: Record<string, string>; gaps: Gap[] };

type CheckOptions = {
  base?: Tree;
  earlier?: AppMap;
  signal: AbortSignal;
  onResult?(result: GateResult): void;
};

export async function openFolderChecker(
  { cacheDir, env, policyDir, templateDir, browserPath }: Settings,
  onClose: OnClose,
) {
  const policy = await loadPolicy(packagePath("policies"), policyDir);
  const templates = await loadTemplates(packagePath("templates"), ...(templateDir ? [templateDir] : []));
  const leaveOut = leaveOutBy(policy.imports.leaveOut);
  const dir = tempFolder();
  onClose(() => rm(dir, { recursive: true, force: true }));
  const copies = new Copies(dir, new Clusters(cacheDir));
  onClose(() => copies.close());
  const previews = new Previews({ cacheDir, env });
  onClose(() => previews.close());
  const functions = new Functions({ cacheDir, env, packages: policy.packages });
  onClose(() => functions.close());
  const gate = new SqlGate({ cacheDir, timeoutMs: 300_000 });
  onClose(() => gate.close());
  const checks = new Checks(gate);
  const key = randomBytes(32).toString("hex");
  let variables: FolderApp["variables"] = {};
  const scratch = new ScratchBackends({
    ...{ copies, functions },
    valuesOf: async () => ({ variables, secrets: {} }),
    keysOf: (id) => keysOf(key, id, { isScratch: true }),
    historyOf: async (_, files) => asHistory(files),
  });
  onClose(() => scratch.close());
  const checker = new Checker({
    previews,
    scratch,
    checks,
    browserPath: browserPath ?? workingDownload(cacheDir),
  });
  onClose(() => checker.close());

  /** As an import reads it: pointed at a backend of its own, with the tables that its history lacks. */
  async function read(source: Source): Promise<FolderApp> {
    const candidates = source.entries.filter(({ path, isLink }) => !isLink && !leaveOut(path));
    const { root, template: found } = await findApp(source, candidates, [...templates.values()]);
    const files = new WritePolicy(policy.files, found.protected);
    const given = await appFilesIn(source, root, { leaveOut, policy: files });
    const {
      tree,
      template,
      variables,
      unguarded = [],
    } = await adopt(
      { tree: given.tree, template: found, env: await readEnvFiles(source, root) },
      { checks, functions },
    );
    return {
      project: { id: "check", accountId: null, template, policy: files } as Project,
      tree: withStandInPolicies(tree, unguarded),
      variables,
      gaps: unknownPolicyGaps(unguarded),
    };
  }

  async function verify(app: FolderApp, options: CheckOptions): Promise<GateReport> {
    variables = app.variables;
    return checker.verify(app.project, app.tree, options);
  }

  async function checkSql(
    { project, tree, gaps }: FolderApp,
    { base, signal }: CheckOptions,
  ): Promise<GateResult> {
    const history = await scratch.historyOf(project, tree);
    const result = await sqlResult(checks, history, base && (await scratch.historyOf(project, base)), signal);
    return { ...result, gaps: [...result.gaps, ...gaps] };
  }

  return { read, verify, checkSql, leaveOut, maxEntries: policy.imports.maxEntries };
}
