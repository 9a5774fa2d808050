import { rm } from "node:fs/promises";
import { Nodes } from "../../platform/nodes/nodes.ts";
import { Roster } from "../../platform/nodes/roster.ts";
import { packagePath } from "../../platform/package-info.ts";
import { loadPolicy } from "../../platform/policy/policy.ts";
import type { Settings } from "../../platform/settings.ts";
import { type DataFolder, openDataFolder, openNodeFolder } from "../../platform/store/data-folder.ts";
import { readFact } from "../../platform/store/facts.ts";
import { serviceKeyOf } from "../../platform/store/keys.ts";
import { openStore } from "../../platform/store/store.ts";
import { PreviewAddresses } from "../../preview/addresses.ts";
import { Projects } from "../../projects/projects.ts";
import { loadTemplates } from "../../projects/templates.ts";
import { moveDatabases } from "../upkeep/move-databases.ts";
import { upgradeProjects } from "../upkeep/upgrade-projects.ts";
import { openBackendParts } from "./backend-parts.ts";
import type { OnClose } from "./closing.ts";

export type StoredParts = Awaited<ReturnType<typeof openStoredParts>>;

export async function takeFolder({ cluster, dataDir }: Settings, onClose: OnClose): Promise<DataFolder> {
  const folder = await (cluster ? openNodeFolder(dataDir) : openDataFolder(dataDir));
  onClose(() => folder.release());
  await rm(folder.path("backups"), { recursive: true, force: true });
  return folder;
}

/** For a command that serves nothing. */
export const NO_URLS = { publicUrl: "", addresses: new PreviewAddresses("http://localhost") };

/** What is kept, and the ways to it. A backup needs no more than this. */
export async function openStoredParts(
  settings: Settings,
  folder: DataFolder,
  urls: { publicUrl: string; addresses: PreviewAddresses },
  onClose: OnClose,
) {
  const policy = await loadPolicy(packagePath("policies"), settings.policyDir);
  const templates = await loadTemplates(
    packagePath("templates"),
    ...(settings.templateDir ? [settings.templateDir] : []),
  );
  const store = await openStore(settings, folder);
  onClose(() => store.close());
  const serviceKey = await serviceKeyOf(store);
  const roster = new Roster(store);
  const nodes = new Nodes(roster, serviceKey);
  const projects = new Projects({
    store,
    templates,
    dir: folder.path("repositories"),
    filePolicy: policy.files,
  });
  const given = { store, nodes, roster, settings, policy, serviceKey, ...urls };
  const databases = await openBackendParts({ ...given, dir: folder.path("databases") }, onClose);
  const stored = { settings, policy, folder, store, serviceKey, roster, nodes, projects, databases };
  if (!(await readFact(store.database, "restore began"))) {
    await store.locks.take("upgrade", () => upgradeProjects(stored).then(() => moveDatabases(stored)));
  }
  return stored;
}
