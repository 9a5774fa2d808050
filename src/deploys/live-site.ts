import type { Databases } from "../backend/databases.ts";
import { APPS_CHANGED, type Connection, type Environment } from "../backend/environments/environments.ts";
import type { Home } from "../backend/visitors.ts";
import { notFound, type SiteManifest, serveSite } from "../edge/site.ts";
import type { Blobs } from "../platform/store/blobs.ts";
import type { Notices } from "../platform/store/notices.ts";
import { Remembered } from "../platform/store/remembered.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import type { App, AppBackend } from "../preview/app.ts";
import type { Previews } from "../preview/previews.ts";
import { projectApp } from "../preview/project-app.ts";
import { askBackend, BACKEND_PATH } from "../preview/serve.ts";
import type { Project, Projects } from "../projects/projects.ts";
import type { DeployRecords, DeployRow } from "./deploy-records.ts";
import { deployedFileKey, LIVE_VERSION } from "./local-target.ts";
import type { SiteRecord, Sites } from "./sites.ts";
import { DEPLOY_VERSION_PREFIX } from "./target.ts";

type Parts = {
  sites: Sites;
  records: DeployRecords;
  projects: Projects;
  previews: Previews;
  databases: Pick<Databases, "environments" | "visitors">;
  addresses: PreviewAddresses;
  notices: Notices;
  blobs: Blobs;
};

/** What one of a site's hosts answers. */
export type Served = {
  backend: AppBackend | undefined;
  fetch(request: Request, url: URL): Promise<Response>;
};

const CLOSED: Served = { backend: undefined, fetch: async () => notFound() };

export function homeOf({ name }: SiteRecord, addresses: PreviewAddresses): Home {
  return {
    url: addresses.url(name, LIVE_VERSION),
    rootOf(hostname) {
      const address = addresses.parse(hostname);
      return address?.name === name && address.version ? addresses.url(name, address.version) : undefined;
    },
  };
}

/** Serves local deploys. Nothing here leads to the preview, or runs code that was never published against live's data. */
export class LiveSites {
  readonly #parts: Parts;
  readonly #byHost: Remembered<Served | undefined>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#byHost = new Remembered(parts.notices, APPS_CHANGED);
  }

  /** Nothing for a host that is no site's. */
  at(hostname: string): Promise<Served | undefined> {
    return this.#byHost.get(hostname, () => this.#find(hostname));
  }

  /** A commit on live's backend. The functions are those of `functionsAt`. */
  async appFor(project: Project, live: Environment, commit: string, functionsAt = commit): Promise<App> {
    const { databases, sites, addresses } = this.#parts;
    const appAt = async (sha: string) => projectApp(project, await project.repository.tree(sha));
    const home = homeOf(await sites.of(project), addresses);
    return {
      ...(await appAt(commit)),
      backend: await databases.visitors.backend(project, live, (await appAt(functionsAt)).tree, home),
    };
  }

  async #find(hostname: string): Promise<Served | undefined> {
    const { addresses, sites, records, projects } = this.#parts;
    const address = addresses.parse(hostname);
    const site = address && (await sites.named(address.name));
    const project = site && (await projects.find(site.projectId));
    if (!address || !site || !project) {
      return undefined;
    }
    const { version = LIVE_VERSION } = address;
    const current = await records.live(project.id, "local");
    const row =
      version === LIVE_VERSION
        ? current
        : version.startsWith(DEPLOY_VERSION_PREFIX) &&
          (await records.find(version.slice(DEPLOY_VERSION_PREFIX.length)));
    if (
      site.isOffline ||
      !row ||
      row.project_id !== project.id ||
      row.status !== "succeeded" ||
      row.target !== "local"
    ) {
      return CLOSED;
    }
    const served = await this.#served(project, row, current);
    // An app that was exported before it had two environments calls its backend at the bare name.
    const backendOnly: Served["fetch"] = (request, url) =>
      (url.pathname.startsWith(`${BACKEND_PATH}/`) ? served : CLOSED).fetch(request, url);
    return address.version ? served : { ...served, fetch: backendOnly };
  }

  async #served(project: Project, row: DeployRow, current: DeployRow | undefined): Promise<Served> {
    const { databases, records, previews, blobs } = this.#parts;
    const live = {
      ...(await databases.environments.of(project.id, "live")),
      connection: row.connection as Connection,
    };
    const app =
      current && row.promotion !== null
        ? await this.appFor(project, live, row.commit, current.commit)
        : projectApp(project, await project.repository.tree(row.commit));
    const own = row.manifest as SiteManifest | null;
    const manifest = own && row.id === current?.id ? await records.withEarlierAssets(row, own) : own;
    const readFile = (hash: string) =>
      blobs.get(deployedFileKey(project.id, hash)).then((bytes) => bytes && new Uint8Array(bytes));
    return {
      backend: app.backend,
      fetch(request, url) {
        if (url.pathname.startsWith(`${BACKEND_PATH}/`)) {
          return askBackend(app.backend, request);
        }
        return manifest ? serveSite(manifest, readFile, request) : previews.serve(app, request);
      },
    };
  }
}
