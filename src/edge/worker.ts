import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { type ByteRange, notFound, type SiteManifest, type StoredFile, serveSite } from "./site.ts";

const MAX_DELETED_AT_ONCE = 1000;

/** The part of R2's binding that is used here. */
type Bucket = {
  get(
    key: string,
    options?: { range: ByteRange },
  ): Promise<{ size: number; body: ReadableStream; json(): Promise<unknown> } | null>;
  put(key: string, value: ArrayBuffer, options?: { sha256?: string }): Promise<unknown>;
  head(key: string): Promise<object | null>;
  delete(keys: string | string[]): Promise<void>;
  list(options: {
    prefix: string;
    cursor?: string;
  }): Promise<{ objects: { key: string }[]; truncated: boolean; cursor?: string }>;
};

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

worker.delete("/_stagewright/sites/:project{[a-z0-9-]+}", async (context) => {
  const { SITES } = context.env;
  const project = context.req.param("project");
  await SITES.put(`offline/${project}`, new ArrayBuffer(0));
  await SITES.delete(`sites/${project}`);
  if (context.req.query("files")) {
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

// A host's first label is `<project>` for the live site and `<project>--<deploy>` for one deploy.
worker.all("*", async ({ req, env }) => {
  const [label = ""] = new URL(req.url).hostname.split(".");
  const [project] = label.split("--");
  const manifest = (await (await env.SITES.get(`sites/${label}`))?.json()) as SiteManifest | undefined;
  if (!manifest || (label !== project && (await env.SITES.head(`offline/${project}`)))) {
    return notFound();
  }
  return serveSite(manifest, (hash) => storedFile(env.SITES, `files/${project}/${hash}`), req.raw);
});

export default worker;
