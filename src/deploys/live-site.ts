import type { Sharing } from "../api/site.ts";
import { addressOf } from "../backend/api/guard.ts";
import type { Databases } from "../backend/databases.ts";
import { APPS_CHANGED, type Connection, type Environment } from "../backend/environments/environments.ts";
import type { Home } from "../backend/visitors.ts";
import { lockedOut, unlisted } from "../edge/lock.ts";
import { contentType, notFound, type SiteManifest, serveSite } from "../edge/site.ts";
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
import { deployedFileKey, LIVE_VERSION, localUrl } from "./local-target.ts";
import { robotsOf, sitemapOf } from "./sharing/shared-site.ts";
import { mainUrlOf, urlAt } from "./site/hosts.ts";
import { isDomain, type SiteRecord, type Sites } from "./sites.ts";
import { DEPLOY_VERSION_PREFIX } from "./target.ts";
import type { SiteWatch, Watched } from "./watch/site-watch.ts";
import { REPORT_PATH, SCRIPT_PATH, VISIT_SCRIPT } from "./watch/visit-script.ts";

const WATCHING = `<script defer src="${SCRIPT_PATH}"></script>`;
const TRIES_IN_FIVE_MINUTES = 30;

type Parts = {
  sites: Sites;
  records: DeployRecords;
  projects: Projects;
  previews: Previews;
  databases: Pick<Databases, "environments" | "visitors" | "rates">;
  addresses: PreviewAddresses;
  notices: Notices;
  blobs: Blobs;
  watch: SiteWatch;
};

/** What one of a site's hosts answers. */
export type Served = {
  backend: AppBackend | undefined;
  fetch(request: Request, url: URL): Promise<Response>;
};

type Version = Watched & { app: App; site: SiteRecord; isDeploysOwn: boolean };

const CLOSED: Served = { backend: undefined, fetch: async () => notFound() };

export function homeOf(site: SiteRecord, addresses: PreviewAddresses): Home {
  const url = localUrl(site, addresses);
  return {
    url: mainUrlOf(site, url),
    rootOf(hostname) {
      const { name = "", version } = addresses.parse(hostname) ?? {};
      if (site.labels.includes(name) || (name === site.name && version)) {
        return addresses.url(name, version);
      }
      return site.domains.some(({ host }) => host === hostname) ? urlAt(hostname, url) : undefined;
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
    return this.#byHost.get(hostname, () => this.#find(hostname.replace(/\.$/, "")));
  }

  /** Whether a certificate may be got for a host. Never for a preview, whose address would then be in public logs. */
  async knows(host: string): Promise<boolean> {
    const { addresses, sites } = this.#parts;
    if (!/^[a-z0-9.-]{1,253}$/.test(host)) {
      return false;
    }
    return addresses.parse(host)
      ? ((await this.at(host)) ?? CLOSED) !== CLOSED
      : isDomain(host) && (await sites.at(host)) !== undefined;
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

  /** The app that visitors have now. */
  async published(project: Project): Promise<App | undefined> {
    const { records, databases } = this.#parts;
    const [row] = await records.promoted(project.id);
    return row && this.appFor(project, await databases.environments.recent(project.id, "live"), row.commit);
  }

  async #find(hostname: string): Promise<Served | undefined> {
    const { addresses, sites, records, projects, databases } = this.#parts;
    const address = addresses.parse(hostname) ?? (isDomain(hostname) ? { name: hostname } : undefined);
    const site = address && (await sites.at(address.name));
    const project = site && (await projects.find(site.projectId));
    if (!address || !site || !project) {
      return undefined;
    }
    if (site.domains.some(({ host, hasArrived }) => host === hostname && !hasArrived)) {
      await sites.noteArrival(hostname);
      databases.environments.changed();
      return this.#find(hostname);
    }
    const { name, version = LIVE_VERSION } = address;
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
    const shown = {
      ...(await this.#version(project, row, current)),
      site,
      isDeploysOwn: version !== LIVE_VERSION,
    };
    // An app that was exported before it had two environments calls its backend at the bare name.
    const isBackendOnly = name === site.name && !address.version && !site.labels.includes(name);
    const isFormerName = site.labels.indexOf(name) > 0 && !shown.isDeploysOwn;
    return {
      backend: shown.app.backend,
      fetch: async (request, url) => {
        if (url.pathname.startsWith(`${BACKEND_PATH}/`)) {
          return this.#backend(request, url, shown);
        }
        if (isFormerName) {
          return new Response(null, {
            status: 307,
            headers: { location: localUrl(site, addresses) + url.pathname.slice(1) + url.search },
          });
        }
        return isBackendOnly ? notFound() : this.#page(request, url, shown);
      },
    };
  }

  async #version(
    project: Project,
    row: DeployRow,
    current: DeployRow | undefined,
  ): Promise<Watched & { app: App }> {
    const { databases, records } = this.#parts;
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
    return { row, app, tree: app.tree, manifest };
  }

  /** A password doesn't close it, since webhooks and mailed links must get through. Its own rules do. */
  async #backend(request: Request, url: URL, version: Version): Promise<Response> {
    const response = await askBackend(version.app.backend, request);
    if (response.status >= 400) {
      const target = url.pathname.slice(BACKEND_PATH.length);
      // A function's answer may be a stream without end.
      const body = target.startsWith("/functions/") ? "" : (await response.clone().text()).slice(0, 500);
      await this.#parts.watch.failed(
        request,
        { method: request.method, target, status: response.status, body },
        version,
      );
    }
    return response;
  }

  async #page(request: Request, url: URL, version: Version): Promise<Response> {
    const { site, isDeploysOwn } = version;
    const mayTry = async () =>
      (await this.#parts.databases.rates.add(`${site.projectId} lock ${addressOf(request)}`, 300, 1)) <=
      TRIES_IN_FIVE_MINUTES;
    const response =
      (site.lock && (await lockedOut(site.lock, request, mayTry))) ||
      (await this.#content(request, url, version));
    return site.lock || isDeploysOwn ? unlisted(response, site.lock !== null) : response;
  }

  async #content(request: Request, { pathname }: URL, version: Version): Promise<Response> {
    const { blobs, previews, addresses, watch } = this.#parts;
    const { row, app, manifest, site, isDeploysOwn } = version;
    const text = (body: string) =>
      new Response(body, {
        headers: { "content-type": contentType(pathname), "cache-control": "public, max-age=3600" },
      });
    if (pathname === SCRIPT_PATH) {
      return text(isDeploysOwn ? "" : VISIT_SCRIPT);
    }
    if (pathname === REPORT_PATH && request.method === "POST" && !isDeploysOwn) {
      return watch.hear(request, version);
    }
    const { origin } = new URL(homeOf(site, addresses).url);
    if (manifest) {
      const readFile = (hash: string) =>
        blobs.get(deployedFileKey(site.projectId, hash)).then((bytes) => bytes && new Uint8Array(bytes));
      return serveSite(manifest, readFile, request, { origin, head: WATCHING });
    }
    const response = await previews.serve(app, request, { head: WATCHING });
    const pages = (row.sharing as Sharing | null)?.pages;
    const own =
      response.status === 404 &&
      pages &&
      { "/robots.txt": robotsOf(origin), "/sitemap.xml": sitemapOf(origin, pages) }[pathname];
    await (own && response.body?.cancel());
    return own ? text(own) : response;
  }
}
