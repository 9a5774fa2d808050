import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { type Lock, lockedOut, unlisted } from "./lock.ts";
import { type ByteRange, notFound, type SiteManifest, type StoredFile, serveSite } from "./site.ts";

const MAX_DELETED_AT_ONCE = 1000;

/** The part of R2's binding that is used here. */
type Bucket = {
  get(
    key: string,
    options?: { range: ByteRange },
  ): Promise<{ size: number; body: ReadableStream; json(): Promise<unknown> } | null>;
  put(key: string, value: ArrayBuffer | string, options?: { sha256?: string }): Promise<unknown>;
  head(key: string): Promise<object | null>;
  delete(keys: string | string[]): Promise<void>;
  list(options: {
    prefix: string;
    cursor?: string;
  }): Promise<{ objects: { key: string }[]; truncated: boolean; cursor?: string }>;
};

/** `hosts` are the site's picked names and its domains. */
export type EdgeSite = { hosts: string[]; origin: string; lock: Lock | null };

type Environment = { Bindings: { SITES: Bucket; DEPLOY_TOKEN?: string } };

async function storedFile(bucket: Bucket, key: string): Promise<StoredFile | undefined> {
  const whole = await bucket.get(key);
  if (!whole) {
    return undefined;
  }
  return {
    size: whole.size,
    async read(range) {
      if (!range) {
        return whole.body;
      }
      await whole.body.cancel();
      return (await bucket.get(key, { range }))?.body;
    },
  };
}

const worker = new Hono<Environment>();

// Uploads come through the Worker, so the service needs no key to the Cloudflare account.
worker.use("/_stagewright/*", (context, next) => {
  const token = context.env.DEPLOY_TOKEN;
  if (!token) {
    return Promise.resolve(context.text("Set the secret with `wrangler secret put DEPLOY_TOKEN`.\n", 503));
  }
  return bearerAuth<Environment>({ token })(context, next);
});

async function keysUnder(bucket: Bucket, prefix: string): Promise<string[]> {
  const keys: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await bucket.list({ prefix, cursor });
    keys.push(...page.objects.map(({ key }) => key));
    cursor = page.truncated ? page.cursor : undefined;
  } while (cursor);
  return keys;
}

worker.get("/_stagewright/files/:project{[a-z0-9-]+}", async (context) => {
  const prefix = `files/${context.req.param("project")}/`;
  return context.json({
    hashes: (await keysUnder(context.env.SITES, prefix)).map((key) => key.slice(prefix.length)),
  });
});

worker.put("/_stagewright/files/:project{[a-z0-9-]+}/:hash{[0-9a-f]{64}}", async (context) => {
  const { project, hash } = context.req.param();
  await context.env.SITES.put(`files/${project}/${hash}`, await context.req.arrayBuffer(), { sha256: hash });
  return context.body(null, 204);
});

worker.put("/_stagewright/sites/:label{[a-z0-9-]+}", async (context) => {
  const label = context.req.param("label");
  await context.env.SITES.put(`sites/${label}`, await context.req.arrayBuffer());
  await context.env.SITES.delete(`offline/${label}`);
  return context.body(null, 204);
});

const read = async <Value>(bucket: Bucket, key: string) =>
  (await (await bucket.get(key))?.json()) as Value | undefined;

async function configure(bucket: Bucket, project: string, site: EdgeSite | undefined): Promise<void> {
  const before = await read<EdgeSite>(bucket, `settings/${project}`);
  for (const host of before?.hosts.filter((each) => !site?.hosts.includes(each)) ?? []) {
    await ((await read(bucket, `hosts/${host}`)) === project && bucket.delete(`hosts/${host}`));
  }
  await (site
    ? bucket.put(`settings/${project}`, JSON.stringify(site))
    : bucket.delete(`settings/${project}`));
  for (const host of site?.hosts ?? []) {
    await bucket.put(`hosts/${host}`, JSON.stringify(project));
  }
}

worker.put("/_stagewright/settings/:project{[a-z0-9-]+}", async (context) => {
  await configure(context.env.SITES, context.req.param("project"), await context.req.json());
  return context.body(null, 204);
});

worker.delete("/_stagewright/sites/:project{[a-z0-9-]+}", async (context) => {
  const { SITES } = context.env;
  const project = context.req.param("project");
  await SITES.put(`offline/${project}`, new ArrayBuffer(0));
  await SITES.delete(`sites/${project}`);
  if (context.req.query("files")) {
    await configure(SITES, project, undefined);
    const keys = [
      ...(await keysUnder(SITES, `sites/${project}--`)),
      ...(await keysUnder(SITES, `files/${project}/`)),
      `offline/${project}`,
    ];
    for (let start = 0; start < keys.length; start += MAX_DELETED_AT_ONCE) {
      await SITES.delete(keys.slice(start, start + MAX_DELETED_AT_ONCE));
    }
  }
  return context.body(null, 204);
});

// A host is a domain, or its first label is a site's name, with `--<deploy>` for one deploy.
worker.all("*", async ({ req, env: { SITES } }) => {
  const { hostname } = new URL(req.url);
  const domainsOwn = await read<string>(SITES, `hosts/${hostname}`);
  const [name = "", deploy] = domainsOwn ? [] : (hostname.split(".")[0] ?? "").split("--");
  const project = domainsOwn ?? (await read<string>(SITES, `hosts/${name}`)) ?? name;
  const [manifest, settings, isOffline] = await Promise.all([
    read<SiteManifest>(SITES, `sites/${project}${deploy ? `--${deploy}` : ""}`),
    read<EdgeSite>(SITES, `settings/${project}`),
    deploy && SITES.head(`offline/${project}`),
  ]);
  if (!manifest || isOffline) {
    return notFound();
  }
  const readFile = (hash: string) => storedFile(SITES, `files/${project}/${hash}`);
  const response =
    (settings?.lock && (await lockedOut(settings.lock, req.raw))) ||
    (await serveSite(manifest, readFile, req.raw, settings));
  return settings?.lock || deploy ? unlisted(response, Boolean(settings?.lock)) : response;
});

export default worker;
