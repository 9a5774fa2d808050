import { configuredCapabilities, type Extensions } from "../../integrations/bridge/configured.ts";
import { Models } from "../../models/models.ts";
import { Accounts } from "../../platform/accounts/accounts.ts";
import { Members } from "../../platform/accounts/members.ts";
import { Quotas } from "../../platform/accounts/quotas.ts";
import { Webhooks } from "../../platform/accounts/webhooks.ts";
import { Cipher } from "../../platform/store/cipher.ts";
import { TOKEN_FILE } from "../../platform/store/data-folder.ts";
import { JobQueue } from "../../platform/store/job-queue.ts";
import { lastingKey } from "../../platform/store/keys.ts";
import { startTracing } from "../../platform/telemetry/otlp.ts";
import { Telemetry } from "../../platform/telemetry/telemetry.ts";
import type { PreviewAddresses } from "../../preview/addresses.ts";
import { log } from "../../projects/history.ts";
import { ProjectSecrets } from "../../projects/secrets.ts";
import { sqlCheckInputSchema } from "../../rls/schemas.ts";
import { Intake } from "../../runs/queue/intake.ts";
import { Runs } from "../../runs/queue/runs.ts";
import { StagePreviews } from "../../runs/queue/stage-previews.ts";
import { Worker } from "../../runs/queue/worker.ts";
import { withVerifications } from "../../runs/record/commit-verifications.ts";
import { EventLog } from "../../runs/record/event-log.ts";
import { RunRecords } from "../../runs/record/records.ts";
import { redactor } from "../../runs/record/redaction.ts";
import type { RunServices } from "../../runs/run-services.ts";
import { resolveProfiles, TOOL_NAMES } from "../../runs/tools/catalog.ts";
import { Remotes } from "../../transfer/sync/remotes.ts";
import { RunTasks } from "../a2a/run-tasks.ts";
import { TaskRecords } from "../a2a/task-records.ts";
import type { ApiServices } from "../http/api-services.ts";
import { Credentials } from "../http/credentials.ts";
import { listen } from "../http/listener.ts";
import { createNodeHost } from "../http/node-host.ts";
import { moveBranchesFromUnderMain } from "../upkeep/branches-under-main.ts";
import { Collector } from "../upkeep/collector.ts";
import { checkNotHalfRestored } from "../upkeep/restore-backup.ts";
import type { OnClose } from "./closing.ts";
import { openSiteParts } from "./site-parts.ts";
import type { StoredParts } from "./stored-parts.ts";
import { openToolParts } from "./tool-parts.ts";

// The rest of the start-up happens meanwhile. A slower server joins when it is ready.
const MCP_STARTUP_WAIT_MS = 5000;

type Options = { extensions: Extensions; publicUrl: string; addresses: PreviewAddresses };

/** Starts all that `serve` and `worker` have in common: everything but the two public ports. */
export async function startNode(
  stored: StoredParts,
  { extensions, publicUrl, addresses }: Options,
  onClose: OnClose,
) {
  const { settings, policy, folder, store, serviceKey, roster, nodes, projects, databases } = stored;
  const { database, blobs, locks, shared } = store;
  await checkNotHalfRestored(store);
  await locks.take("schema", () => moveBranchesFromUnderMain(stored));
  const profiles = resolveProfiles(policy);
  const token = settings.apiToken ?? (await lastingKey(store, TOKEN_FILE));
  const cipher = new Cipher(serviceKey);
  const models = new Models({ settings: settings.models, caps: policy.caps, database, cipher });
  const redact = redactor([token, serviceKey, ...settings.secrets], models.enteredKeys);

  const telemetry = new Telemetry({
    tracing: await startTracing(settings.env),
    logsActivity: settings.logsActivity,
    redact,
  });
  onClose(() => telemetry.close());
  const capabilities = configuredCapabilities(settings, extensions, ["scaffold", "edit", ...TOOL_NAMES]);
  onClose(() => capabilities.close());
  const connecting = capabilities.connect(MCP_STARTUP_WAIT_MS, (failure) => telemetry.log("error", failure));
  capabilities.define({
    name: "check_sql",
    description: "Check a Supabase migration for row-level security leaks. Gives a verdict and findings.",
    input: sqlCheckInputSchema,
    handler: (input, { signal }) => databases.checks.verdict(input, signal),
  });

  const tools = await openToolParts(stored, addresses, onClose);
  const { previews, appFor } = tools;
  const accounts = new Accounts(database, policy.accounts.limits);
  const webhooks = new Webhooks({ boss: store.boss, accounts, serviceKey, policy: policy.accounts });
  const records = new RunRecords(database);
  const runServices: RunServices = {
    toolServices: tools,
    policy,
    skills: tools.skills,
    databases,
    previews,
    profiles,
    capabilities,
    telemetry,
    webhooks,
    quotas: new Quotas(database),
    secretsOf: (project) => new ProjectSecrets(database, cipher, project.id),
    models,
    projects,
    records,
    events: new EventLog(store),
    blobs,
    cipher,
    locks,
    nodes,
    isShared: shared !== undefined,
    addresses,
    redact,
    stagesDir: folder.path("stages"),
  };
  const report = (what: string, error: unknown) => telemetry.failed(what, error);
  const queue = new JobQueue(store, { name: "runs", concurrency: settings.concurrency, report });
  const worker = new Worker(runServices, queue);
  const runs = new Runs(runServices, queue, worker);
  const intake = new Intake(runServices, runs);
  const { start: startSites, ...sites } = openSiteParts(
    stored,
    {
      ...{ previews, addresses, publicUrl, redact, report },
      checker: tools.checker,
      async isVerified({ id, repository }, commit) {
        const [checked] = await withVerifications(id, await log(repository, commit, 1), {
          ...tools,
          records,
        });
        return checked?.verification?.verified ?? false;
      },
    },
    onClose,
  );
  const remotes = new Remotes({ database, locks, cipher, projects, policy, env: settings.env, report });
  const collector = new Collector({ ...stored, records, worker, previews, telemetry });
  let isReady = true;
  const services: ApiServices = {
    ...tools,
    ...runServices,
    publicUrl,
    credentials: new Credentials(token, serviceKey),
    accounts,
    members: new Members(store),
    intake,
    runs,
    ...sites,
    notices: store.notices,
    remotes,
    database,
    longTasks: new RunTasks({ ...runServices, tasks: new TaskRecords(database) }, intake, runs),
    stagePreviews: new StagePreviews({ records, nodes, worker, previews, appFor }),
    backupSource: stored,
    isReady: () => isReady,
  };
  telemetry.gauge("stagewright_runs_active", "Runs that are queued, running or waiting, on all nodes", () =>
    records.activeCount(),
  );
  telemetry.gauge("stagewright_runs_held", "Runs that this node is working on", () => worker.count);
  telemetry.gauge(
    "process_resident_memory_bytes",
    "Memory of the service's own process",
    process.memoryUsage.rss,
  );

  const clashes = await connecting;
  if (clashes.length > 0) {
    throw new Error(clashes.join("\n"));
  }
  const { cluster } = settings;
  const nodePort =
    cluster &&
    shared &&
    (await listen(cluster.nodeHost ?? shared.ownAddress, cluster.nodePort, "STAGEWRIGHT_NODE_PORT"));
  onClose(() => nodePort?.close());
  nodePort?.serve(createNodeHost(nodes, services).fetch);
  await roster.join(nodePort?.url ?? null);
  onClose(() => roster.leave());
  onClose(() => databases.peers.stop());
  await (shared && databases.peers.start());

  await locks.take("schema", () => webhooks.start());
  onClose(() => webhooks.stop());
  remotes.start();
  onClose(() => remotes.stop());
  await startSites();
  onClose(() => worker.stop());
  await worker.start();
  runs.start();
  onClose(() => runs.stop());
  collector.start();
  onClose(() => collector.stop());

  async function drain(seconds = settings.drainSeconds): Promise<void> {
    isReady = false;
    await worker.drain(seconds);
  }
  return { services, token, nodeUrl: nodePort?.url, drain };
}
