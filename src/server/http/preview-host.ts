import { type Context, Hono } from "hono";
import { html } from "hono/html";
import { APPS_CHANGED } from "../../backend/environments/environments.ts";
import { pageScript } from "../../browser/page-script.ts";
import { unlisted } from "../../edge/lock.ts";
import { Remembered } from "../../platform/store/remembered.ts";
import { STAGE_PREFIX } from "../../preview/addresses.ts";
import { upgradeSocket, upgradeToBackend } from "../../preview/backend-socket.ts";
import { RECORDER_URL } from "../../preview/serve.ts";
import type { Project } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import type { ApiServices } from "./api-services.ts";
import { errorResponse } from "./error-response.ts";
import type { UpgradeHandler } from "./listener.ts";

type Services = Pick<
  ApiServices,
  | "addresses"
  | "projects"
  | "stagePreviews"
  | "previews"
  | "servers"
  | "liveSites"
  | "appFor"
  | "redact"
  | "publicUrl"
  | "settings"
  | "notices"
>;

function notice(text: string) {
  return html`<!doctype html>
    <html lang="en">
      <meta name="viewport" content="width=device-width" /><meta name="color-scheme" content="light dark" />
      <title>No preview</title>
      <p style="font: 16px system-ui; margin: 40vh 2rem 0; text-align: center">${text}</p>
    </html>`;
}

/** The origins that the studio can be opened on. They alone hear from a preview that they frame. */
function studioOrigins({ publicUrl, settings }: Pick<ApiServices, "publicUrl" | "settings">): string[] {
  const own = new URL(publicUrl);
  const loopback = settings.publicUrl
    ? []
    : ["localhost", "127.0.0.1"].map((host) => `http://${host}:${own.port}`);
  return [...new Set([own.origin, ...loopback, ...settings.allowedOrigins])];
}

/** Serves each project's preview and each live site on a host of its own. It knows none of the service's tokens or cookies. */
export function createPreviewHost(services: Services): Hono {
  const { addresses, projects, stagePreviews, previews, servers, liveSites, appFor, redact } = services;
  const options = { studioOrigins: studioOrigins(services) };
  const byName = new Remembered<Project | undefined>(services.notices, APPS_CHANGED);

  async function treeOf(project: Project, version: string | undefined): Promise<Tree | undefined> {
    const { repository } = project;
    const isHead = version === undefined || version.startsWith(STAGE_PREFIX);
    const commit = isHead
      ? await repository.head()
      : /^[0-9a-f]{12,}$/.test(version) && (await repository.resolve(version));
    return commit ? repository.tree(commit) : undefined;
  }

  /** What is not simply a commit: a background server or a run's stage. */
  async function serveOthers(project: Project, version: string | undefined, request: Request) {
    return (
      (await servers.serve(project, version, request)) ??
      stagePreviews.serve(project, version, request, options.studioOrigins)
    );
  }

  const host = new Hono();
  host.onError((error, context) => errorResponse(error, context, redact));
  // A proxy asks this before it gets a certificate.
  host.get("/_stagewright/known-host", async (context) =>
    context.body(null, (await liveSites.knows(context.req.query("domain") ?? "")) ? 200 : 404),
  );
  host.all("*", async (context) => {
    const url = new URL(context.req.url);
    const site = await liveSites.at(url.hostname);
    return site ? site.fetch(context.req.raw, url) : unlisted(await servePreview(context, url), false);
  });
  return host;

  async function servePreview(context: Context, url: URL): Promise<Response> {
    const address = addresses.parse(url.hostname);
    const project = address && (await byName.get(address.name, () => projects.withPreviewName(address.name)));
    if (project && url.pathname === RECORDER_URL) {
      return context.body(pageScript("recorder"), 200, { "content-type": "text/javascript; charset=utf-8" });
    }
    const served = project && (await serveOthers(project, address.version, context.req.raw));
    if (served) {
      return served;
    }
    const tree = project && (await treeOf(project, address.version));
    if (!project || !tree) {
      const why = project
        ? "There is nothing to preview here yet."
        : "No project has this address. Open the project in the studio to find its preview.";
      return context.html(notice(why), 404, { "cache-control": "no-store" });
    }
    return previews.serve(await appFor(project, tree), context.req.raw, options);
  }
}

/** Realtime is the same for every version of an environment, except that a run's stage may have its own database. */
export function previewSockets({
  addresses,
  projects,
  liveSites,
  stagePreviews,
  appFor,
}: Services): UpgradeHandler {
  return async (request, socket, head) => {
    const { hostname } = new URL(`http://${request.headers.host}`);
    const site = await liveSites.at(hostname);
    const address = site ? undefined : addresses.parse(hostname);
    const project = address && (await projects.withPreviewName(address.name));
    const toStage = project && (await stagePreviews.socketsOf(project, address.version));
    if (toStage) {
      return upgradeSocket(toStage, request, socket, head);
    }
    upgradeToBackend(
      project ? (await appFor(project, project.template.tree)).backend : site?.backend,
      request,
      socket,
      head,
    );
  };
}
