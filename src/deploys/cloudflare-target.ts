import pLimit from "p-limit";
import { z } from "zod";
import { isMigration } from "../backend/migration-files.ts";
import type { EdgeSite } from "../edge/worker.ts";
import { messageOf, RequestError } from "../platform/errors.ts";
import { PreviewAddresses } from "../preview/addresses.ts";
import type { App } from "../preview/app.ts";
import { mainUrlOf } from "./site/hosts.ts";
import type { SiteRecord } from "./sites.ts";
import { DEPLOY_VERSION_PREFIX, type Target } from "./target.ts";

const REQUEST_MS = 120_000;
const PARALLEL_UPLOADS = 6;

export type EdgeSettings = { url?: string; token?: string };

function usesDatabase({ tree, template }: App): boolean {
  const ownFiles = tree.changesSince(template.tree).map(({ path }) => path);
  const importsClient = (path: string) =>
    /\.([jt]sx?|svelte)$/.test(path) && /from\s*["'][^"']*supabase/.test(tree.text(path) ?? "");
  return ownFiles.some((path) => isMigration(path) || importsClient(path));
}

/** R2, reached through the Worker in `src/edge/`. */
export function cloudflareTarget({ url, token }: EdgeSettings): Target {
  async function send(method: string, path: string, body?: BodyInit): Promise<Response> {
    const headers = { authorization: `Bearer ${token}` };
    const failed = (why: string) =>
      new RequestError(
        502,
        "edge_failed",
        `The Worker at ${url} ${why}. Check STAGEWRIGHT_EDGE_URL and STAGEWRIGHT_EDGE_TOKEN, and that it was deployed from this version.`,
      );
    const request = {
      method,
      body,
      headers,
      redirect: "error",
      signal: AbortSignal.timeout(REQUEST_MS),
    } as const;
    const response = await fetch(new URL(`/_stagewright/${path}`, url), request).catch((error) => {
      throw failed(`can't be reached (${messageOf(error.cause ?? error)})`);
    });
    if (!response.ok) {
      throw failed(`answered ${response.status} (${(await response.text()).trim().slice(0, 200)})`);
    }
    return response;
  }

  const urlOf: Target["url"] = ({ name, labels: [label = name] }, deployId) =>
    url
      ? new PreviewAddresses(url).url(deployId ? name : label, deployId && DEPLOY_VERSION_PREFIX + deployId)
      : "";

  async function configure(site: SiteRecord): Promise<void> {
    const hosts = [...site.labels, ...site.domains.map(({ host }) => host)];
    const settings: EdgeSite = {
      hosts,
      lock: site.lock,
      origin: new URL(mainUrlOf(site, urlOf(site))).origin,
    };
    await send("PUT", `settings/${site.name}`, JSON.stringify(settings));
  }

  return {
    url: urlOf,
    configure,

    check(app, connection) {
      if (!url || !token) {
        const message =
          "Cloudflare is not set up. Deploy the Worker, then set STAGEWRIGHT_EDGE_URL and STAGEWRIGHT_EDGE_TOKEN.";
        throw new RequestError(400, "target_not_configured", message);
      }
      if (connection.mode === "embedded" && usesDatabase(app)) {
        const message =
          "This app uses the embedded database, which Cloudflare can't reach. Connect Supabase for live first, or deploy to the local target.";
        throw new RequestError(409, "embedded_backend", message);
      }
    },

    async upload(site, deployId, manifest, files) {
      const { name } = site;
      if (!manifest) {
        const message =
          "This app needs a server, and the Cloudflare target serves static files. Deploy to the local target, or export it to a Node host.";
        throw new RequestError(409, "needs_server", message);
      }
      // First, so that no file of a locked site is ever open.
      await configure(site);
      const { hashes } = z
        .object({ hashes: z.array(z.string()) })
        .parse(await (await send("GET", `files/${name}`)).json());
      const stored = new Set(hashes);
      const missing = [...files].filter(([hash]) => !stored.has(hash));
      await pLimit(PARALLEL_UPLOADS).map(missing, ([hash, bytes]) =>
        send("PUT", `files/${name}/${hash}`, new Uint8Array(bytes)),
      );
      await send("PUT", `sites/${name}--${DEPLOY_VERSION_PREFIX}${deployId}`, JSON.stringify(manifest));
      return missing.length;
    },

    async makeLive({ name }, manifest) {
      await send("PUT", `sites/${name}`, JSON.stringify(manifest));
    },

    async takeDown({ name }, forGood) {
      await send("DELETE", `sites/${name}${forGood ? "?files=true" : ""}`);
    },
  };
}
