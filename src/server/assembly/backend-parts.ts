import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { keysOf } from "../../backend/api/keys.ts";
import { SHADOWS } from "../../backend/check-queue.ts";
import { Checks } from "../../backend/checks.ts";
import type { Databases } from "../../backend/databases.ts";
import { Clusters } from "../../backend/embedded/clusters.ts";
import { Copies } from "../../backend/embedded/copies.ts";
import { folderEngine } from "../../backend/embedded/folder-engine.ts";
import { AppDatabases } from "../../backend/environments/app-databases.ts";
import { EmbeddedBackends } from "../../backend/environments/embedded-backend.ts";
import { Environments } from "../../backend/environments/environments.ts";
import { ProjectFiles } from "../../backend/environments/project-files.ts";
import { Rates } from "../../backend/environments/rates.ts";
import { Snapshots } from "../../backend/environments/snapshots.ts";
import { Usage } from "../../backend/environments/usage.ts";
import { Functions } from "../../backend/functions/functions.ts";
import { Accounts } from "../../backend/hosted/accounts.ts";
import { HostedProjects } from "../../backend/hosted/hosted-projects.ts";
import { AppLogs } from "../../backend/owner/app-logs.ts";
import { AppSettings } from "../../backend/owner/app-settings.ts";
import { Mail } from "../../backend/owner/mail.ts";
import { SignInProviders } from "../../backend/owner/sign-in-providers.ts";
import { forCheck, Variables } from "../../backend/owner/variables.ts";
import { serverEngine } from "../../backend/postgres/server-engine.ts";
import { Peers } from "../../backend/realtime/peers.ts";
import { notPublished, PreviewSchema } from "../../backend/schema/preview-schema.ts";
import { ScratchBackends } from "../../backend/scratch/scratch-backends.ts";
import type { Engine } from "../../backend/sql/engine.ts";
import { Visitors } from "../../backend/visitors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Nodes } from "../../platform/nodes/nodes.ts";
import type { Roster } from "../../platform/nodes/roster.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import { type Settings, SettingsError } from "../../platform/settings.ts";
import { Cipher } from "../../platform/store/cipher.ts";
import { readFact, writeFact } from "../../platform/store/facts.ts";
import type { Store } from "../../platform/store/store.ts";
import type { PreviewAddresses } from "../../preview/addresses.ts";
import { SqlGate } from "../../rls/index.ts";
import type { OnClose } from "./closing.ts";

const SERVER_TAG = "apps' server";

type Given = {
  store: Store;
  nodes: Nodes;
  roster: Roster;
  settings: Settings;
  policy: Policy;
  serviceKey: string;
  publicUrl: string;
  addresses: PreviewAddresses;
  /** Holds the databases that PGlite runs. */
  dir: string;
};

async function openEngine({ store, settings, serviceKey, dir }: Given, copies: Copies): Promise<Engine> {
  const { appsDatabaseUrl: url, maxDatabases: maxRunning } = settings;
  return store.locks.take("apps' server", async () => {
    const known = await readFact(store.database, SERVER_TAG);
    if (!url && known) {
      throw new SettingsError(
        "The apps' databases are on a Postgres server. Set STAGEWRIGHT_APPS_DATABASE_URL again. To go back to one folder, restore a backup into a new one.",
      );
    }
    if (!url) {
      return folderEngine(dir, copies, { maxRunning });
    }
    const tag = known ?? randomBytes(3).toString("hex");
    const engine = await serverEngine({ url, serviceKey, tag, copies }).catch((error) => {
      throw new SettingsError(
        `STAGEWRIGHT_APPS_DATABASE_URL can't be used: ${messageOf(error)} Run \`stagewright doctor\`.`,
      );
    });
    await writeFact(store.database, SERVER_TAG, tag);
    return engine;
  });
}

export async function openBackendParts(given: Given, onClose: OnClose): Promise<Databases> {
  const {
    store,
    nodes,
    roster,
    settings: { cacheDir, supabase, env, smtp },
    policy,
    serviceKey,
    publicUrl,
    addresses,
  } = given;
  const { database, locks, blobs, notices } = store;
  const { allowPrivate } = policy.web;
  const cipher = new Cipher(serviceKey);

  const environments = new Environments(store);
  const logs = new AppLogs(database);
  onClose(() => logs.flush());
  const mail = new Mail({ database, cipher, logs, smtp, allowPrivate });
  onClose(() => mail.close());
  const variables = new Variables(database, cipher, environments);
  const settings = new AppSettings(database);

  const clusters = new Clusters(cacheDir);
  const copies = new Copies(join(given.dir, "scratch"), clusters);
  onClose(() => copies.close());
  const engine = await openEngine(given, copies);
  const files = new ProjectFiles(blobs, settings);
  const snapshots = new Snapshots({ store, copies, files, budget: policy.storage });
  const usage = new Usage(database, policy.accounts.limits.storageBytes);
  const peers = new Peers(nodes, roster);
  const guarding = { rates: new Rates(store), usage, limits: policy.apps };
  const databases = new AppDatabases({
    store,
    engine,
    environments,
    snapshots,
    files,
    logs,
    peers,
    serviceKey,
    ...guarding,
  });
  onClose(() => databases.close());

  const functions = new Functions({ cacheDir, env, packages: policy.packages });
  onClose(() => functions.close());
  const gate = new SqlGate({ cacheDir, concurrency: SHADOWS });
  const checks = new Checks(gate);
  const accounts = new Accounts({ ...supabase, database, locks, publicUrl, cipher });
  const hosted = new HostedProjects({
    accounts,
    environments,
    checks,
    functions,
    variables,
    logs,
    mail,
    salt: serviceKey,
  });
  const schema = new PreviewSchema({ environments, databases, snapshots, copies, hosted, logs });
  const embedded = new EmbeddedBackends({ environments, databases, schema, checks, engine });
  const backendOf: Databases["backendOf"] = async (project, kind) => {
    const environment = await environments.of(project.id, kind);
    if (kind === "live" && !environment.isPublished) {
      throw notPublished();
    }
    return environment.connection.mode === "embedded"
      ? embedded.of(project, environment)
      : hosted.backendOf(project, environment);
  };
  const scratch = new ScratchBackends({
    copies,
    functions,
    valuesOf: async (projectId) => forCheck(await variables.of(projectId, "preview")),
    keysOf: (projectId) => keysOf(serviceKey, projectId, { isScratch: true }),
    historyOf: async (project, migrations) =>
      (await backendOf(project, "preview")).scratchHistory(migrations),
  });
  onClose(() => scratch.close());
  onClose(() => environments.idle());
  onClose(() => gate.close());

  const providers = new SignInProviders(cipher, given.settings.signInUrls);
  const owners = { variables, settings, logs, mail, providers };
  return {
    ...{ environments, backendOf, schema, checks, scratch, functions, accounts, hosted, ...owners },
    ...{ engine, databases, embedded, copies, snapshots, files, usage, peers, rates: guarding.rates },
    visitors: new Visitors({
      notices,
      addresses,
      environments,
      databases,
      schema,
      functions,
      allowPrivate,
      ...owners,
    }),
    async prepare() {
      // Whatever fails here fails again, and is reported, when a migration needs it.
      await Promise.allSettled([gate.prepare(), clusters.empty()]);
    },
  };
}
