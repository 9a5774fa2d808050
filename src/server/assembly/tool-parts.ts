import { rm } from "node:fs/promises";
import { workingDownload } from "../../browser/find-browser.ts";
import { Checker } from "../../gates/checker.ts";
import { CommitChecks } from "../../gates/map/commit-checks.ts";
import { Conversions } from "../../integrations/conversions.ts";
import { LocalServers } from "../../integrations/shell/local-servers.ts";
import { Servers } from "../../integrations/shell/servers.ts";
import { Shell } from "../../integrations/shell/shell.ts";
import { messageOf } from "../../platform/errors.ts";
import { packagePath } from "../../platform/package-info.ts";
import { loadSkills } from "../../platform/policy/skills.ts";
import type { PreviewAddresses } from "../../preview/addresses.ts";
import { Previews } from "../../preview/previews.ts";
import type { AppFor } from "../../preview/project-app.ts";
import { Documents } from "../../projects/documents.ts";
import { DEFAULT_TEMPLATE } from "../../projects/projects.ts";
import { Searches } from "../../projects/stage/searches.ts";
import type { ToolServices } from "../../runs/tools/tool.ts";
import type { OnClose } from "./closing.ts";
import type { StoredParts } from "./stored-parts.ts";

/** What tools work with. */
export async function openToolParts(
  { settings, policy, folder, store, nodes, projects, databases }: StoredParts,
  addresses: PreviewAddresses,
  onClose: OnClose,
): Promise<ToolServices> {
  const { cacheDir, env, policyDir } = settings;
  const { database, blobs } = store;
  const skills = await loadSkills(packagePath("policies"), ...(policyDir ? [policyDir] : []));

  const previews = new Previews({ cacheDir, env });
  onClose(() => previews.close());
  const appFor: AppFor = (project, tree) => databases.visitors.previewApp(project, tree);
  // Any other browser is looked for at each check, so one that is installed later needs no restart.
  const browserPath = settings.browserPath ?? workingDownload(cacheDir);
  const checker = new Checker({
    previews,
    appFor,
    scratch: databases.scratch,
    checks: databases.checks,
    browserPath,
  });
  onClose(() => checker.close());
  const packages = previews.prepare(projects.template(DEFAULT_TEMPLATE)).catch((error) => {
    console.error(
      `The default template's packages could not be installed; the first run tries again. ${messageOf(error)}`,
    );
  });
  await Promise.all([packages, databases.prepare()]);
  const searches = new Searches(policy.caps.searchSeconds);
  onClose(() => searches.close());
  const conversions = new Conversions();
  onClose(() => conversions.close());
  const shell = new Shell(previews.sandbox, policy.commands, env);
  onClose(() => shell.close());
  await rm(folder.path("servers"), { recursive: true, force: true });
  const local = new LocalServers(shell, folder.path("servers"), addresses);
  onClose(() => local.stop());
  const servers = new Servers({ local, database, nodes, maxServers: policy.commands.maxServers });

  const documents = new Documents(database);
  return {
    settings,
    policy,
    searches,
    previews,
    checker,
    commitChecks: new CommitChecks(database),
    appFor,
    databases,
    conversions,
    shell,
    servers,
    documents,
    blobs,
    skills,
  };
}
