import type { App } from "@supabase/lite";
import { z } from "zod";

const optionsSchema = z.object({
  prefix: z.string().default(""),
  search: z.string().default(""),
  limit: z.number().int().min(1).default(100),
  offset: z.number().int().min(0).default(0),
  sortBy: z.unknown().optional(),
});

const EVERY_OBJECT = 100_000;
const FOLDER = { id: null, updated_at: null, created_at: null, last_accessed_at: null, metadata: null };

/** Lite lists every object under a prefix, by its full name. Supabase lists one folder's own entries. */
async function listFolder(app: App, request: Request): Promise<Response> {
  const options = optionsSchema.safeParse(
    await request
      .clone()
      .json()
      .catch(() => undefined),
  );
  if (!options.success) {
    return app.fetch(request);
  }
  const { search, limit, offset, sortBy } = options.data;
  const prefix = options.data.prefix.replace(/([^/])$/, "$1/").replace(/^\//, "");
  const body = JSON.stringify({ prefix, sortBy, limit: EVERY_OBJECT });
  const response = await app.fetch(new Request(request, { body }));
  if (!response.ok) {
    return response;
  }
  const objects: { name: string }[] = await response.json();
  const entries = new Map<string, object>();
  for (const object of objects.filter(({ name }) => name.startsWith(prefix))) {
    const [name = "", ...deeper] = object.name.slice(prefix.length).split("/");
    if (name.toLowerCase().startsWith(search.toLowerCase())) {
      entries.set(deeper.length > 0 ? `${name}/` : name, { ...(deeper.length > 0 ? FOLDER : object), name });
    }
  }
  return Response.json([...entries.values()].slice(offset, offset + limit));
}

/** supabase-js reads a signed link from `signedURL` or `url`, as a path below the Storage API. */
async function sign(app: App, request: Request): Promise<Response> {
  const response = await app.fetch(request);
  if (!response.ok) {
    return response;
  }
  const relative = (link: Record<string, string | undefined>) => {
    const path = (link.signedUrl ?? link.signedURL ?? link.url)?.replace(/^\/storage\/v1/, "") || null;
    return { ...link, signedURL: path, url: path };
  };
  const reply = await response.json();
  return Response.json(Array.isArray(reply) ? reply.map(relative) : relative(reply));
}

/** Lite's Storage, mended where it answers otherwise than Supabase. */
export function fetchStorage(app: App, request: Request): Promise<Response> {
  const path = request.method === "POST" ? new URL(request.url).pathname : "";
  if (/^\/storage\/v1\/object\/list\/[^/]+$/.test(path)) {
    return listFolder(app, request);
  }
  return /^\/storage\/v1\/object\/(upload\/)?sign\//.test(path) ? sign(app, request) : app.fetch(request);
}
