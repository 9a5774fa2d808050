import { setTimeout as sleep } from "node:timers/promises";
import type { Deploy, DeployRequest } from "../api/deploys.ts";
import type { Connection } from "../backend/connections.ts";
import type { Databases } from "../backend/databases.ts";
import { type SiteManifest, serveSite } from "../edge/site.ts";
import type { Checker } from "../gates/checker.ts";
import { messageOf, RequestError } from "../platform/errors.ts";
import type { Blobs } from "../platform/store/blobs.ts";
import { isConnectionFault } from "../platform/store/database.ts";
import type { JobQueue } from "../platform/store/job-queue.ts";
import type { Locks } from "../platform/store/turns.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import type { App } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import type { Previews } from "../preview/previews.ts";
import { subjectsOf } from "../projects/history.ts";
import type { Project, Projects } from "../projects/projects.ts";
import { commitNamed, requireHead } from "../projects/versions.ts";
import { builtSite } from "./built-site.ts";
import { DeployRecords, type DeployRow } from "./deploy-records.ts";
import { deployedFileKey, LIVE_VERSION } from "./local-target.ts";
import { DEPLOY_VERSION_PREFIX, packSite, type Target } from "./target.ts";

const POLL_MS = 100;

type Parts = {
  records: DeployRecords;
  queue: JobQueue;
  locks: Locks;
  targets: Record<Deploy["target"], Target>;
  projects: Projects;
  previews: Previews;
  checker: Pick<Checker, "render">;
  databases: Pick<Databases, "appFor" | "connectionOf">;
  addresses: PreviewAddresses;
  blobs: Blobs;
  redact(text: string): string;
};

function backendSettings({ backend }: App): Record<string, string> {
  return {
    ...(backend && { SUPABASE_ANON_KEY: backend.anonKey }),
    ...(backend?.kind === "hosted" && { SUPABASE_URL: backend.url }),
  };
}

const databaseOf = (connection: Connection): string =>
  "url" in connection ? connection.url : connection.mode;

/** Production builds of commits. One goes live only after all of it is stored. */
export class Deploys {
  readonly #parts: Parts;
  readonly #stopping = new AbortController();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A deploy that was cut off is simply made again. */
  async start(): Promise<void> {
    const { records, queue } = this.#parts;
    await queue.open((await records.building()).map(({ id, project_id }) => ({ id, owner: project_id })));
    queue.work((id, lease) => this.#make(id, AbortSignal.any([lease, this.#stopping.signal])));
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#parts.queue.stop();
  }

  async create(
    project: Project,
    { commit: ref, target = "local", holdIfBroken = false }: DeployRequest,
  ): Promise<Deploy> {
    const { targets, queue } = this.#parts;
    const commit = await (ref ? commitNamed(project, ref) : requireHead(project));
    targets[target].check(await this.#appAt(project, commit));
    const row = await queue.add(project.id, (transaction) =>
      DeployRecords.insert(transaction, project.id, commit, { target, holdIfBroken }),
    );
    return this.#present(project, row);
  }

  async list(project: Project): Promise<Deploy[]> {
    return this.#presentAll(project, await this.#parts.records.ofProject(project.id));
  }

  /** With a signal, waits until the deploy has ended or the signal aborts. */
  async get(project: Project, id: string, until?: AbortSignal): Promise<Deploy> {
    let row = await this.#row(project, id);
    while (row.status === "building" && until?.aborted === false && !this.#stopping.signal.aborted) {
      await sleep(POLL_MS);
      row = await this.#row(project, id);
    }
    return this.#present(project, row);
  }

  /** Points the stable URL at an earlier deploy, or at a later one again. Nothing is built. */
  async rollBackTo(project: Project, id: string): Promise<Deploy> {
    const row = await this.#row(project, id);
    if (row.status !== "succeeded") {
      throw new RequestError(
        409,
        "deploy_not_ready",
        `This deploy is ${row.status}. Pick one that succeeded.`,
      );
    }
    await this.#parts.locks.take(`deploy ${project.id}`, ({ signal }) => this.#putLive(project, row, signal));
    return this.get(project, id);
  }

  /** Answers a request to a local deploy. Gives nothing if `version` names none. */
  async serve(
    project: Project,
    version: string | undefined,
    request: Request,
  ): Promise<Response | undefined> {
    const { previews, blobs } = this.#parts;
    const row = await this.#servedAs(project, version);
    if (!row) {
      return undefined;
    }
    const manifest = row.manifest as SiteManifest | null;
    if (!manifest || new URL(request.url).pathname.startsWith("/_supabase/")) {
      return previews.serve(await this.#deployedApp(project, row), request);
    }
    const readFile = (hash: string) =>
      blobs.get(deployedFileKey(project, hash)).then((bytes) => bytes && new Uint8Array(bytes));
    return serveSite(manifest, readFile, request);
  }

  /** The app of the local deploy that `version` names, if it names one. */
  async appOf(project: Project, version: string | undefined): Promise<App | undefined> {
    const row = await this.#servedAs(project, version);
    return row && this.#deployedApp(project, row);
  }

  async #servedAs(project: Project, version: string | undefined): Promise<DeployRow | undefined> {
    const { records } = this.#parts;
    const id = version?.startsWith(DEPLOY_VERSION_PREFIX) ? version.slice(DEPLOY_VERSION_PREFIX.length) : "";
    const row = await (version === LIVE_VERSION ? records.live(project.id, "local") : records.find(id));
    return row?.project_id === project.id && row.status === "succeeded" && row.target === "local"
      ? row
      : undefined;
  }

  /** A deploy from before connections were recorded asks this host for data only if it was built for the embedded database. */
  #deployedApp(project: Project, { commit, connection, manifest }: DeployRow): Promise<App> {
    const assumed = manifest ? { mode: "embedded" as const } : undefined;
    return this.#appAt(project, commit, (connection as Connection | null) ?? assumed);
  }

  async #make(id: string, signal: AbortSignal): Promise<"done" | "again"> {
    const { records, projects, previews, targets, databases, redact } = this.#parts;
    const row = await records.find(id);
    if (row?.status !== "building") {
      return "done";
    }
    try {
      const project = await projects.get(row.project_id);
      const connection = await databases.connectionOf(project);
      const app = await this.#appAt(project, row.commit, connection);
      const built = await previews.buildForProduction(app, { env: backendSettings(app), signal });
      const packed = built.kind === "static" ? packSite(built, app.tree) : undefined;
      const { manifest = null, byHash = new Map() } = packed ?? {};
      const check = await this.#check(project, app, packed && builtSite(packed, app.backend), signal);
      const uploaded_files = await targets[row.target].upload(project, id, manifest, byHash);
      await records.update(id, {
        manifest: JSON.stringify(manifest),
        check: JSON.stringify(check),
        connection: JSON.stringify(connection),
        uploaded_files,
      });
      await this.#finish(project, id);
    } catch (error) {
      if (signal.aborted || isConnectionFault(error)) {
        return "again";
      }
      await records.update(id, { status: "failed", error: redact(messageOf(error)).replaceAll("\0", "") });
    }
    return "done";
  }

  /** Never fails the deploy: whoever publishes decides what a fault means. */
  async #check(
    project: Project,
    app: App,
    site: Site | undefined,
    signal: AbortSignal,
  ): Promise<Deploy["check"]> {
    const { checker, redact } = this.#parts;
    const verdict = await checker.render(project, app.tree, { site, signal }).catch((error: unknown) => {
      signal.throwIfAborted();
      return { skipped: messageOf(error) };
    });
    if ("skipped" in verdict) {
      return { status: "skipped", faults: [], note: redact(verdict.skipped) };
    }
    const faults = verdict.faults.map(({ route, file, line, message }) => ({
      route,
      file,
      line,
      message: redact(message),
    }));
    return { status: faults.length > 0 ? "failed" : "passed", faults };
  }

  /** Nodes build side by side, so a later deploy may be live already, or another node may have finished this one. */
  #finish(project: Project, id: string): Promise<void> {
    const { records, locks } = this.#parts;
    return locks.take(`deploy ${project.id}`, async ({ signal }) => {
      const row = await this.#row(project, id);
      const live = await records.live(project.id, row.target);
      const isHeld = row.holds_if_broken && (row.check as Deploy["check"])?.status === "failed";
      if (isHeld || (live && live.position > row.position)) {
        await records.update(id, { status: "succeeded" });
      } else if (row.status === "building") {
        await this.#putLive(project, row, signal);
      }
    });
  }

  async #putLive(
    project: Project,
    { id, target, manifest }: DeployRow,
    lockLost: AbortSignal,
  ): Promise<void> {
    lockLost.throwIfAborted();
    await this.#parts.targets[target].makeLive(project, manifest as SiteManifest | null);
    await this.#parts.records.promote(id);
  }

  async #appAt(project: Project, commit: string, connection?: Connection): Promise<App> {
    const { databases, addresses } = this.#parts;
    return databases.appFor(project, await project.repository.tree(commit), addresses, connection);
  }

  async #row(project: Project, id: string): Promise<DeployRow> {
    const row = await this.#parts.records.find(id);
    if (row?.project_id !== project.id) {
      throw new RequestError(
        404,
        "deploy_not_found",
        `There is no deploy "${id}". List them with GET …/deploys.`,
      );
    }
    return row;
  }

  async #present(project: Project, row: DeployRow): Promise<Deploy> {
    const [deploy] = await this.#presentAll(project, [row]);
    return deploy as Deploy;
  }

  async #presentAll(project: Project, rows: DeployRow[]): Promise<Deploy[]> {
    const { records, targets, databases } = this.#parts;
    const subjects = await subjectsOf(
      project.repository,
      rows.map(({ commit }) => commit),
    );
    const database = databaseOf(await databases.connectionOf(project));
    return Promise.all(
      rows.map(async (row) => {
        const { id, commit, target, status, error } = row;
        const connection = row.connection as Connection | null;
        return {
          id,
          commit,
          message: subjects.get(commit) ?? "",
          target,
          status,
          error,
          check: row.check as Deploy["check"],
          url: targets[target].url(project, id),
          stableUrl: targets[target].url(project),
          live: (await records.live(project.id, target))?.id === id,
          usesEarlierDatabase: connection !== null && databaseOf(connection) !== database,
          uploadedFiles: row.uploaded_files,
          createdAt: row.created_at.toISOString(),
        };
      }),
    );
  }
}
