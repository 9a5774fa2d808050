import { join } from "node:path";
import type { PendingDetail } from "../api/backend.ts";
import type {
  ConnectRequest,
  DatabaseInfo,
  PendingResult,
  RunMigration,
  SupabaseConnection,
} from "../api/database.ts";
import { hasCode, messageOf, RequestError } from "../platform/errors.ts";
import type { Nodes } from "../platform/nodes/nodes.ts";
import type { Policy } from "../platform/policy/policy.ts";
import type { Settings } from "../platform/settings.ts";
import { Cipher } from "../platform/store/cipher.ts";
import type { Store } from "../platform/store/store.ts";
import { type Lock, type Locks, Turns } from "../platform/store/turns.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import type { App } from "../preview/app.ts";
import { projectApp } from "../preview/project-app.ts";
import { type Project, type Projects, treeAt } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { SqlGate } from "../rls/index.ts";
import type { Backend } from "./backend.ts";
import { SHADOWS } from "./check-queue.ts";
import { Checks } from "./checks.ts";
import { type Connection, Connections } from "./connections.ts";
import { Clusters } from "./embedded/clusters.ts";
import { EmbeddedBackends } from "./embedded/embedded-backends.ts";
import { keysOf } from "./embedded/keys.ts";
import { Functions } from "./functions/functions.ts";
import { Accounts } from "./hosted/accounts.ts";
import { deployToHosted } from "./hosted/deploy.ts";
import { hostedBackend } from "./hosted/hosted-backend.ts";
import { moveToHosted } from "./hosted/move.ts";
import type { RemoteProject } from "./hosted/remote-project.ts";
import { LedgerRecords, reportOf } from "./ledger-records.ts";
import { MigrationLedger } from "./migration-ledger.ts";
import { overviewOf } from "./overview.ts";
import { AppLogs } from "./owner/app-logs.ts";
import { AppSettings } from "./owner/app-settings.ts";
import { Mail } from "./owner/mail.ts";
import { Variables } from "./owner/variables.ts";
import { pasteBackend, pastedConnection } from "./paste.ts";
import { approvePending, discardPending, markPendingApplied, pendingDetail } from "./pending.ts";
import { restoreSnapshot } from "./restore-snapshot.ts";
import { ScratchBackends } from "./scratch/scratch-backends.ts";
import { backendForVisitors } from "./visitors.ts";

type Parts = {
  store: Store;
  nodes: Nodes;
  settings: Settings;
  policy: Policy;
  serviceKey: string;
  publicUrl: string;
  /** Holds the embedded databases. */
  dir: string;
};

function reportUnsettled({ name }: Project, error: unknown): void {
  console.error(`The migrations of ${name} are not settled yet: ${messageOf(error)}`);
}

/** Every project's backend. Changes to one project's database take turns. */
export class Databases {
  readonly checks: Checks;
  readonly accounts: Accounts;
  readonly embedded: EmbeddedBackends;
  readonly scratch: ScratchBackends;
  readonly functions: Functions;
  readonly variables: Variables;
  readonly settings: AppSettings;
  readonly logs: AppLogs;
  readonly mail: Mail;
  readonly allowPrivate: string[];
  readonly #serviceKey: string;
  readonly #gate: SqlGate;
  readonly #clusters: Clusters;
  readonly #records: LedgerRecords;
  readonly #connections: Connections;
  readonly #locks: Locks;
  readonly #turns = new Turns();

  constructor({ store, nodes, settings, policy, serviceKey, publicUrl, dir }: Parts) {
    const { database, locks } = store;
    const { cacheDir, supabase, env, smtp, maxDatabases: maxRunning } = settings;
    const cipher = new Cipher(serviceKey);
    this.#gate = new SqlGate({ cacheDir, concurrency: SHADOWS });
    this.checks = new Checks(this.#gate);
    this.accounts = new Accounts({ ...supabase, database, locks, publicUrl, cipher });
    this.#records = new LedgerRecords(database);
    this.#connections = new Connections(database);
    const clusters = new Clusters(cacheDir);
    this.#clusters = clusters;
    const logs = new AppLogs(database);
    this.logs = logs;
    this.mail = new Mail({ database, cipher, logs, smtp });
    this.variables = new Variables(database, cipher);
    this.settings = new AppSettings(database);
    this.functions = new Functions({ cacheDir, env, packages: policy.packages });
    this.allowPrivate = policy.web.allowPrivate;
    this.#serviceKey = serviceKey;
    this.embedded = new EmbeddedBackends({
      store,
      nodes,
      dir,
      clusters,
      serviceKey,
      logs,
      maxRunning,
      budget: policy.storage,
    });
    this.scratch = new ScratchBackends({
      dir: join(dir, "scratch"),
      clusters,
      functions: this.functions,
      valuesOf: (projectId) => this.variables.forCheck(projectId),
      keysOf: (projectId) => keysOf(serviceKey, projectId, { isScratch: true }),
      historyOf: async (project, files) => (await this.backendOf(project)).scratchHistory(files),
    });
    this.#locks = locks;
  }

  /** Makes the cached empty databases, which the first migration would otherwise wait for. */
  async prepare(): Promise<void> {
    // Whatever fails here fails again, and is reported, when a migration needs it.
    await Promise.allSettled([this.#gate.prepare(), this.#clusters.empty()]);
  }

  async backendOf(project: Project): Promise<Backend> {
    return this.#backendFor(project, await this.#connections.of(project.id));
  }

  connectionOf({ id }: Project): Promise<Connection> {
    return this.#connections.of(id);
  }

  /** One version of the project, as real visitors get it. A deploy gives the connection that it was built for. */
  async appFor(
    project: Project,
    tree: Tree,
    addresses: PreviewAddresses,
    connection?: Connection,
  ): Promise<App> {
    const backend = this.#backendFor(project, connection ?? (await this.connectionOf(project)));
    const app = projectApp(project, tree);
    const version = { project, tree: app.tree, addresses };
    return { ...app, backend: await backendForVisitors(backend, version, this) };
  }

  /** The project in the owner's Supabase account. */
  async remoteOf({ id }: Project): Promise<RemoteProject> {
    const connection = await this.#connections.of(id);
    if (connection.mode !== "oauth") {
      throw new RequestError(
        409,
        "not_hosted",
        "This needs a project in your Supabase account. Connect one first.",
      );
    }
    return this.accounts.project(id, connection.projectRef);
  }

  /** Brings a hosted project's functions and secrets up to head. */
  async deploy(project: Project): Promise<void> {
    const remote = await this.remoteOf(project);
    await this.#locks.take(`functions ${project.id}`, async () => {
      const { tree } = projectApp(project, await treeAt(project, await project.repository.head()));
      await deployToHosted(project.id, tree, remote, { ...this, salt: this.#serviceKey });
    });
  }

  /** The same after a change that may call for it. A failure goes to the app's log, and the next change tries again. */
  async deployIfHosted(project: Project): Promise<void> {
    await this.deploy(project).catch((error) => {
      if (!hasCode(error, "not_hosted")) {
        const message = `The functions and secrets were not deployed to Supabase: ${messageOf(error)}`;
        this.logs.add(project.id, { source: "backend", level: "error", message });
      }
    });
  }

  /** Runs `work` while no other migration, on any node, reaches the project's database. */
  withLock<Result>(projectId: string, work: (lock: Lock) => Promise<Result>): Promise<Result> {
    return this.#turns.take(projectId, () => this.#locks.take(`database ${projectId}`, work));
  }

  withLedger<Result>(project: Project, work: (ledger: MigrationLedger) => Promise<Result>): Promise<Result> {
    return this.withLock(project.id, async ({ fence }) =>
      work(await this.#open(project, this.#records.fencedBy(fence))),
    );
  }

  /**
   * Brings main up to what the database holds, and gives what the run recorded. It can be repeated, and never
   * rejects: what it can't do now stays in the ledger for the next time.
   */
  async settle(project: Project, runId?: string): Promise<RunMigration[]> {
    const report = (error: unknown) => reportUnsettled(project, error);
    await this.withLedger(project, async (ledger) => {
      await ledger.reconcile().catch(report);
      await ledger.commit();
    }).catch(report);
    await this.deployIfHosted(project);
    return (await this.#records.of(project.id)).filter((entry) => entry.runId === runId).flatMap(reportOf);
  }

  /** The files that describe what the database holds beyond main, or will with the run's commit. */
  uncommittedFiles(project: Project, runId: string): Promise<MigrationLedger["uncommittedFiles"]> {
    return this.withLedger(project, async (ledger) => {
      await ledger.reconcile().catch((error) => reportUnsettled(project, error));
      return ledger.filesFor(runId);
    });
  }

  /** For projects with no active run. Each one's turn is taken at once, so a slow hosted database holds up no other. */
  async settleAll(projects: Projects): Promise<void> {
    for (const id of await this.#records.unsettledProjects()) {
      projects
        .get(id)
        .then((project) => this.settle(project))
        .catch(console.error);
    }
  }

  async overview(project: Project, signal?: AbortSignal): Promise<DatabaseInfo> {
    return overviewOf(await this.#open(project), this.checks.of(project.accountId), signal);
  }

  async pendingDetail(project: Project, name: string): Promise<PendingDetail> {
    return pendingDetail(await this.#open(project), this.checks.of(project.accountId), name);
  }

  restore(project: Project, snapshotId: string): Promise<string | null> {
    return this.#settled(project, async (ledger) => {
      if (ledger.backend.hosted) {
        throw new RequestError(
          409,
          "not_embedded",
          "Snapshots are of the embedded database. Switch back to it first.",
        );
      }
      return restoreSnapshot(ledger, { ...this, checks: this.checks.of(project.accountId) }, snapshotId);
    });
  }

  approve(project: Project, name: string): Promise<PendingResult> {
    return this.#settled(project, (ledger) =>
      approvePending(ledger, this.checks.of(project.accountId), name),
    );
  }

  markApplied(project: Project, name: string): Promise<PendingResult> {
    return this.#settled(project, (ledger) =>
      markPendingApplied(ledger, this.checks.of(project.accountId), name),
    );
  }

  discard(project: Project, name: string): Promise<PendingResult> {
    return this.#settled(project, (ledger) => discardPending(ledger, name));
  }

  async connection(project: Project, previewUrl: string): Promise<SupabaseConnection> {
    const connection = await this.#connections.of(project.id);
    const { hosted } = this.#backendFor(project, connection);
    return {
      mode: connection.mode,
      url: hosted?.url ?? new URL("_supabase", previewUrl).href,
      anonKey: (hosted ?? this.embedded.keysOf(project.id)).anonKey,
      projectRef: "projectRef" in connection ? connection.projectRef : null,
      oauth: await this.accounts.status(project.id),
    };
  }

  async connect(project: Project, request: ConnectRequest): Promise<void> {
    await this.settle(project);
    await this.withLedger(project, async (ledger) =>
      this.#connections.save(project.id, await this.#connectionFor(ledger, request)),
    );
    await this.deployIfHosted(project);
  }

  async disconnect(project: Project): Promise<void> {
    await this.connect(project, { mode: "embedded" });
    await this.accounts.disconnect(project.id);
  }

  /** `removeProject` runs in between, so that no request can bring the embedded database back. */
  remove(project: Project, removeProject: () => Promise<void>): Promise<void> {
    return this.withLock(project.id, async () => {
      await this.accounts.disconnect(project.id);
      await removeProject();
      await this.functions.stop(project.id);
      await this.embedded.remove(project);
      await this.scratch.remove(project.id);
    });
  }

  async close(): Promise<void> {
    await this.#gate.close();
    await this.#turns.idle();
    await this.functions.close();
    await Promise.all([this.embedded.close(), this.scratch.close(), this.mail.close()]);
    await this.logs.flush();
  }

  async #connectionFor(ledger: MigrationLedger, request: ConnectRequest): Promise<Connection> {
    switch (request.mode) {
      case "embedded":
        return request;
      case "paste":
        return pastedConnection(request);
      case "oauth":
        return moveToHosted(
          ledger,
          this.checks.of(ledger.project.accountId),
          this.accounts.project(ledger.project.id, request.projectRef),
        );
    }
  }

  #backendFor(project: Project, connection: Connection): Backend {
    switch (connection.mode) {
      case "embedded":
        return this.embedded.of(project);
      case "paste":
        return pasteBackend(connection);
      case "oauth":
        return hostedBackend(connection, this.accounts.project(project.id, connection.projectRef), {
          checks: this.checks.of(project.accountId),
          entries: () => this.#records.of(project.id),
        });
    }
  }

  async #open(project: Project, records = this.#records): Promise<MigrationLedger> {
    return MigrationLedger.open({ project, backend: await this.backendOf(project), records });
  }

  #settled<Result>(project: Project, work: (ledger: MigrationLedger) => Promise<Result>): Promise<Result> {
    return this.withLock(project.id, async ({ fence }) => {
      const records = this.#records.fencedBy(fence);
      const ledger = await this.#open(project, records);
      await ledger.reconcile();
      await ledger.commit();
      return work(await this.#open(project, records));
    });
  }
}
