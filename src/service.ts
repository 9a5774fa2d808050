import { rm } from "node:fs/promises";
import { Accounts } from "./accounts/accounts.ts";
import { Quotas } from "./accounts/quotas.ts";
import { Webhooks } from "./accounts/webhooks.ts";
import { builtinAgent } from "./agents/builtin.ts";
import { replayAgent } from "./agents/replay.ts";
import { configuredCapabilities, type Extensions } from "./bridge/configured.ts";
import { cloudflareTarget } from "./deploys/cloudflare-target.ts";
import { DeployRecords } from "./deploys/deploy-records.ts";
import { Deploys } from "./deploys/deploys.ts";
import { localTarget } from "./deploys/local-target.ts";
import { messageOf } from "./errors.ts";
import { createApi } from "./http/api.ts";
import { Credentials } from "./http/credentials.ts";
import { listen } from "./http/listener.ts";
import { createPreviewHost } from "./http/preview-host.ts";
import { Conversions } from "./outside/conversions.ts";
import { packagePath } from "./package-info.ts";
import { loadPolicy } from "./policy/policy.ts";
import { loadSkills } from "./policy/skills.ts";
import { PreviewAddresses } from "./preview/addresses.ts";
import { Previews } from "./preview/previews.ts";
import { type AppFor, projectApp } from "./preview/project-app.ts";
import { Documents } from "./projects/documents.ts";
import { DEFAULT_TEMPLATE, Projects } from "./projects/projects.ts";
import { ProjectSecrets } from "./projects/secrets.ts";
import { loadTemplates } from "./projects/templates.ts";
import { sqlCheckInputSchema } from "./rls/schemas.ts";
import { EventLog } from "./runs/event-log.ts";
import { Intake } from "./runs/intake.ts";
import { RunRecords } from "./runs/records.ts";
import { redactor } from "./runs/redaction.ts";
import type { RunServices } from "./runs/run-services.ts";
import { RunTasks } from "./runs/run-tasks.ts";
import { Runs } from "./runs/runs.ts";
import { readSettings, type Settings } from "./settings.ts";
import { Servers } from "./shell/servers.ts";
import { Shell } from "./shell/shell.ts";
import { Searches } from "./stage/searches.ts";
import { writeAtomically } from "./store/atomic-write.ts";
import { diskBlobs } from "./store/blobs.ts";
import { Cipher } from "./store/cipher.ts";
import { ADDRESS_FILE, openDataFolder, TOKEN_FILE } from "./store/data-folder.ts";
import { openStore } from "./store/database.ts";
import { JobQueue } from "./store/job-queue.ts";
import { Databases } from "./supabase/databases.ts";
import { startTracing } from "./telemetry/otlp.ts";
import { Telemetry } from "./telemetry/telemetry.ts";
import { resolveProfiles, TOOL_NAMES } from "./tools/catalog.ts";

export type Service = {
  /** The API and the studio, with no trailing slash. */
  url: string;
  token: string;
  /** Ends running runs as interrupted, keeps their drafts, and frees the ports and the data folder. */
  close(): Promise<void>;
};

/** Registers a step of shutting down. They run in reverse order. */
type OnClose = (step: () => unknown) => void;

// The rest of the start-up happens meanwhile. A slower server joins when it is ready.
const MCP_STARTUP_WAIT_MS = 5000;

/** The composition root: the only place that knows every part. */
async function assemble(
  settings: Settings,
  extensions: Extensions,
  onClose: OnClose,
): Promise<Omit<Service, "close">> {
  const policy = await loadPolicy(packagePath("policies"), settings.policyDir);
  const profiles = resolveProfiles(policy);
  const skills = await loadSkills(
    packagePath("policies"),
    ...(settings.policyDir ? [settings.policyDir] : []),
  );
  const templates = await loadTemplates(
    packagePath("templates"),
    ...(settings.templateDir ? [settings.templateDir] : []),
  );

  const folder = await openDataFolder(settings.dataDir);
  onClose(() => folder.release());
  const apiPort = await listen(settings.host, settings.port, "STAGEWRIGHT_PORT");
  onClose(() => apiPort.close());
  const previewPort = await listen(settings.host, settings.previewPort, "STAGEWRIGHT_PREVIEW_PORT");
  onClose(() => previewPort.close());
  const { url } = apiPort;
  const publicUrl = settings.publicUrl ? new URL(settings.publicUrl).origin : url;
  const addresses = new PreviewAddresses(settings.previewUrl ?? `http://localhost:${previewPort.port}`);

  const token = settings.apiToken ?? (await folder.secret(TOKEN_FILE));
  const serviceKey = await folder.secret("service-key");
  const redact = redactor([token, serviceKey, ...settings.secrets]);

  const telemetry = new Telemetry({
    tracing: await startTracing(settings.env),
    logsActivity: settings.logsActivity,
    redact,
  });
  onClose(() => telemetry.close());
  const capabilities = configuredCapabilities(settings, extensions, ["scaffold", "edit", ...TOOL_NAMES]);
  onClose(() => capabilities.close());
  const connecting = capabilities.connect(MCP_STARTUP_WAIT_MS, (failure) => telemetry.log("error", failure));

  const { database, boss, close: closeStore } = await openStore(folder.path("postgres"));
  onClose(closeStore);
  const blobs = diskBlobs(folder.path("blobs"));
  const projects = new Projects({
    database,
    blobs,
    templates,
    dir: folder.path("repositories"),
    filePolicy: policy.files,
  });

  const previews = new Previews({
    cacheDir: settings.cacheDir,
    browserPath: settings.browserPath,
    env: settings.env,
  });
  onClose(() => previews.close());
  await previews.prepare(projects.template(DEFAULT_TEMPLATE)).catch((error) => {
    console.error(
      `The default template's packages could not be installed; the first run tries again. ${messageOf(error)}`,
    );
  });
  const searches = new Searches(policy.caps.searchSeconds);
  onClose(() => searches.close());
  const databases = new Databases({
    database,
    settings,
    serviceKey,
    publicUrl,
    dir: folder.path("databases"),
  });
  onClose(() => databases.close());
  capabilities.define({
    name: "check_sql",
    description: "Check a Supabase migration for row-level security leaks. Gives a verdict and findings.",
    input: sqlCheckInputSchema,
    handler: (input, { signal }) => databases.checks.verdict(input, signal),
  });
  const appFor: AppFor = async (project, tree) =>
    projectApp(project, tree, (await databases.backendOf(project)).forVisitors());
  const appForChecks: AppFor = async (project, tree) => {
    const backend = await databases.backendOf(project);
    // A page that waits for a cold database would look blank to the render gate.
    await backend.readyForChecks(tree);
    return projectApp(project, tree, backend.forChecks(tree));
  };

  const conversions = new Conversions();
  onClose(() => conversions.close());
  const shell = new Shell(previews.sandbox, policy.commands, settings.env);
  onClose(() => shell.close());
  await rm(folder.path("servers"), { recursive: true, force: true });
  const servers = new Servers(shell, folder.path("servers"), addresses);
  onClose(() => servers.stopAll());

  const deploys = new Deploys({
    records: new DeployRecords(database),
    queue: new JobQueue(boss, "deploys", 1),
    targets: { local: localTarget(blobs, addresses), cloudflare: cloudflareTarget(settings.edge) },
    projects,
    previews,
    appFor,
    blobs,
    redact,
  });
  onClose(() => deploys.stop());
  await deploys.start();

  const accounts = new Accounts(database, policy.accounts.limits);
  const webhooks = new Webhooks({ boss, accounts, serviceKey, policy: policy.accounts });
  await webhooks.start();
  onClose(() => webhooks.stop());

  const { apiKey } = settings.anthropic;
  const cipher = new Cipher(serviceKey);
  const documents = new Documents(database);
  const toolServices = {
    settings,
    policy,
    searches,
    previews,
    databases,
    conversions,
    shell,
    servers,
    documents,
    blobs,
    skills,
    appFor,
  };
  const runServices: RunServices = {
    toolServices: { ...toolServices, appFor: appForChecks },
    profiles,
    capabilities,
    telemetry,
    webhooks,
    quotas: new Quotas(database),
    secretsOf: (project) => new ProjectSecrets(database, cipher, project.id),
    drivers: {
      replay: replayAgent,
      builtin: apiKey ? builtinAgent({ ...settings.anthropic, apiKey }) : undefined,
    },
    projects,
    records: new RunRecords(database),
    events: new EventLog(database),
    blobs,
    addresses,
    redact,
    stagesDir: folder.path("stages"),
  };
  const runs = new Runs(runServices, new JobQueue(boss, "runs", settings.concurrency));
  onClose(() => runs.stop());
  const clashes = await connecting;
  if (clashes.length > 0) {
    throw new Error(clashes.join("\n"));
  }
  await runs.start();
  telemetry.gauge("stagewright_runs_active", "Runs that are queued, running or waiting", () =>
    runs.activeCount(),
  );
  telemetry.gauge(
    "process_resident_memory_bytes",
    "Memory of the service's own process",
    process.memoryUsage.rss,
  );

  const credentials = new Credentials(token, serviceKey);
  const intake = new Intake(runServices, runs);
  const longTasks = new RunTasks(runServices, intake, runs);
  const apiServices = {
    accounts,
    longTasks,
    ...toolServices,
    ...runServices,
    publicUrl,
    credentials,
    intake,
    runs,
    deploys,
  };
  await writeAtomically(folder.path(ADDRESS_FILE), url);
  onClose(() => rm(folder.path(ADDRESS_FILE), { force: true }));
  for (const [port, app] of [
    [apiPort, createApi(apiServices)],
    [previewPort, createPreviewHost(apiServices)],
  ] as const) {
    port.serve(app.fetch);
    onClose(() => port.serve());
  }
  return { url, token };
}

/**
 * Starts the whole service in this process, set up by the same variables as `stagewright serve`.
 *
 * @example
 * const service = await startService({ ...process.env, STAGEWRIGHT_PORT: "0" });
 */
export async function startService(
  env: NodeJS.ProcessEnv = process.env,
  extensions: Extensions = {},
): Promise<Service> {
  const steps: (() => unknown)[] = [];
  const close = async () => {
    for (let step = steps.pop(); step; step = steps.pop()) {
      await Promise.resolve().then(step).catch(console.error);
    }
  };
  try {
    return { ...(await assemble(readSettings(env), extensions, (step) => steps.push(step))), close };
  } catch (error) {
    await close();
    throw error;
  }
}
