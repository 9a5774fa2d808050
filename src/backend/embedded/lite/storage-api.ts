import type { App } from "@supabase/lite";
import { z } from "zod";

const EVERY_OBJECT = 100_000;
const FOLDER = { id: null, updated_at: null, created_at: null, last_accessed_at: null, metadata: null };
const SIZE = /^(\d+(?:\.\d+)?)\s*([kmg]?)b$/i;

const listSchema = z.object({
  prefix: z.string().default(""),
  search: z.string().default(""),
  limit: z.number().int().min(1).default(100),
  offset: z.number().int().min(0).default(0),
  sortBy: z.unknown().optional(),
});
const listV2Schema = z.object({
  prefix: z.string().default(""),
  limit: z.number().int().min(1).default(1000),
  cursor: z.coerce.number().int().min(0).default(0),
  with_delimiter: z.boolean().default(false),
  sortBy: z
    .object({ column: z.string(), order: z.string().default("asc") })
    .default({ column: "name", order: "asc" }),
});
const signManySchema = z.object({ expiresIn: z.number(), paths: z.array(z.string()).max(1000) });
const bucketSchema = z.looseObject({ file_size_limit: z.union([z.string(), z.number()]).nullish() });

type Entry = { name: string };
type Link = Record<string, string | undefined>;
type Mend = (app: App, request: Request) => Promise<Response>;

/** Lite's own refusal is thrown as the response that it is. */
async function ask<Reply>(
  app: App,
  request: Request,
  change: { url?: string; body?: object } = {},
): Promise<Reply> {
  const { method, headers } = request;
  const body = change.body ? JSON.stringify(change.body) : request.body && (await request.clone().text());
  const response = await app.fetch(new Request(change.url ?? request.url, { method, headers, body }));
  return response.ok ? response.json() : Promise.reject(response);
}

/** A body that doesn't fit is left for lite to refuse. */
function withBody<Schema extends z.ZodType>(
  schema: Schema,
  mend: (app: App, request: Request, body: z.infer<Schema>) => Promise<unknown>,
): Mend {
  return async (app, request) => {
    const body = schema.safeParse(
      await request
        .clone()
        .json()
        .catch(() => undefined),
    );
    return body.success ? Response.json(await mend(app, request, body.data)) : app.fetch(request);
  };
}

/** Lite lists every object under a prefix, by its full name. A deeper one stands here for its folder, with a `/`. */
async function entriesUnder(
  app: App,
  request: Request,
  prefix: string,
  sortBy: unknown,
  isFlat = false,
): Promise<Entry[]> {
  const url = request.url.replace("/list-v2/", "/list/");
  const objects = await ask<Entry[]>(app, request, { url, body: { prefix, sortBy, limit: EVERY_OBJECT } });
  const entries = objects
    .filter(({ name }) => name.startsWith(prefix))
    .map((object) => {
      const end = isFlat ? -1 : object.name.indexOf("/", prefix.length);
      return end < 0 ? object : { ...FOLDER, name: object.name.slice(0, end + 1) };
    });
  return [...new Map(entries.map((entry) => [entry.name, entry])).values()];
}

const list = withBody(listSchema, async (app, request, { prefix: given, search, limit, offset, sortBy }) => {
  const prefix = given.replace(/([^/])$/, "$1/").replace(/^\//, "");
  return (await entriesUnder(app, request, prefix, sortBy))
    .map((entry) => ({ ...entry, name: entry.name.slice(prefix.length).replace(/\/$/, "") }))
    .filter(({ name }) => name.toLowerCase().startsWith(search.toLowerCase()))
    .slice(offset, offset + limit);
});

const listV2 = withBody(
  listV2Schema,
  async (app, request, { prefix, limit, cursor, with_delimiter, sortBy }) => {
    const all = await entriesUnder(app, request, prefix, sortBy, !with_delimiter);
    const page = all
      .slice(cursor, cursor + limit)
      .map((entry) => ({ ...entry, key: entry.name.replace(/^.*\/(?=.)|\/$/g, "") }));
    const { folders = [], objects = [] } = Object.groupBy(page, ({ name }) =>
      name.endsWith("/") ? "folders" : "objects",
    );
    const hasNext = cursor + limit < all.length;
    return { hasNext, folders, objects, nextCursor: hasNext ? String(cursor + limit) : undefined };
  },
);

/** supabase-js reads a signed link from `signedURL` or `url`, as a path below the Storage API. */
function relative(link: Link): object {
  const path = (link.signedUrl ?? link.signedURL ?? link.url)?.replace(/^\/storage\/v1/, "") || null;
  return { ...link, signedURL: path, url: path };
}

const signOne: Mend = async (app, request) => Response.json(relative(await ask(app, request)));

/** Lite's route for one link takes these requests too, and finds no object. */
const signMany = withBody(signManySchema, async (app, request, { expiresIn, paths }) => {
  const links: object[] = [];
  for (const path of paths) {
    const url = `${request.url}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const refused = { error: "Either the object does not exist or you do not have access to it" };
    const link = await ask<Link>(app, request, { url, body: { expiresIn } }).catch(() => refused);
    links.push({ error: null, ...relative(link), path });
  }
  return links;
});

const copy = withBody(
  z.looseObject({ bucketId: z.string(), destinationKey: z.string() }),
  async (app, request, body) => {
    await ask(app, request);
    return { Key: `${body.destinationBucket ?? body.bucketId}/${body.destinationKey}` };
  },
);

const info: Mend = async (app, request) => {
  type Stored = Record<string, unknown> & { httpMetadata: Record<string, unknown> };
  const { id, name, version, bucket_id, created_at, updated_at, user_metadata, httpMetadata } =
    await ask<Stored>(app, request);
  const { size, mimetype: content_type, cacheControl: cache_control, eTag: etag } = httpMetadata;
  const content = { size, content_type, cache_control, etag, metadata: user_metadata ?? {} };
  return Response.json({ id, name, version, bucket_id, created_at, last_modified: updated_at, ...content });
};

/** Lite takes a limit only as a number of bytes, and not as "20mb". */
const saveBucket = withBody(bucketSchema, (app, request, body) => {
  const [, count, unit = ""] = SIZE.exec(String(body.file_size_limit)) ?? [];
  const bytes = count && Math.floor(Number(count) * 1000 ** ["", "k", "m", "g"].indexOf(unit.toLowerCase()));
  const entries = Object.entries({ ...body, ...(bytes && { file_size_limit: bytes }) });
  return ask(app, request, { body: Object.fromEntries(entries.filter(([, value]) => value !== null)) });
});

const MENDS: [route: RegExp, mend: Mend][] = [
  [/^POST \/object\/list\/[^/]+$/, list],
  [/^POST \/object\/list-v2\/[^/]+$/, listV2],
  [/^POST \/object\/sign\/[^/]+$/, signMany],
  [/^POST \/object\/(upload\/)?sign\//, signOne],
  [/^POST \/object\/copy$/, copy],
  [/^GET \/object\/info\//, info],
  [/^(POST \/bucket|PUT \/bucket\/[^/]+)$/, saveBucket],
];

/** Lite's Storage, mended where it answers otherwise than Supabase. */
export async function fetchStorage(app: App, request: Request): Promise<Response> {
  const route = `${request.method} ${new URL(request.url).pathname.slice("/storage/v1".length)}`;
  const [, mend] = MENDS.find(([pattern]) => pattern.test(route)) ?? [];
  return mend
    ? mend(app, request).catch((refusal) => (refusal instanceof Response ? refusal : Promise.reject(refusal)))
    : app.fetch(request);
}
