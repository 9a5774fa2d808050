import { z } from "zod";
import { Fragment, type Query, sql } from "../sql/database.ts";
import { badRequest, bodyOf, noSuchBucket, SERVICE, type StorageCall, StorageError } from "./call.ts";
import { deleteWhere } from "./objects.ts";

const SIZE = /^(\d+(?:\.\d+)?)\s*([kmg]?)b$/i;
const BUCKETS =
  "select id, name, coalesce(owner::text, '') as owner, public, type, file_size_limit, allowed_mime_types, created_at, updated_at from storage.buckets";

export type Bucket = {
  id: string;
  public: boolean;
  file_size_limit: number | null;
  allowed_mime_types: string[] | null;
};

const settingsSchema = z.object({
  public: z.boolean().optional(),
  file_size_limit: z.union([z.string(), z.int().min(0)]).nullish(),
  allowed_mime_types: z.array(z.string()).nullish(),
});
const listSchema = z.object({
  limit: z.coerce.number().int().min(1).optional(),
  offset: z.coerce.number().int().min(0).default(0),
  sortColumn: z.enum(["id", "name", "created_at", "updated_at"]).default("created_at"),
  sortOrder: z.enum(["asc", "desc"]).default("asc"),
  search: z.string().default(""),
});

function bytesOf(limit: string | number | null): number | null {
  if (typeof limit !== "string" || /^\d+$/.test(limit)) {
    return limit === null ? null : Number(limit);
  }
  const [, count, unit = ""] = SIZE.exec(limit) ?? [];
  if (!count) {
    throw badRequest("Invalid file size format, hint: use 20GB / 20MB / 30KB / 3B");
  }
  return Math.floor(Number(count) * 1000 ** ["", "k", "m", "g"].indexOf(unit.toLowerCase()));
}

const listSql = (types: string[] | null | undefined) =>
  new Fragment(types?.length ? sql`array(select jsonb_array_elements_text(${types}))` : "null");

async function find(query: Query, id: string): Promise<Bucket> {
  return (await query<Bucket>(BUCKETS + sql` where id = ${id}`))[0] ?? Promise.reject(noSuchBucket());
}

/** A bucket's rules hold for callers who may not read them. */
export const rulesOf = (call: StorageCall, id: string): Promise<Bucket> =>
  call.as(SERVICE, (query) => find(query, id));

export const getBucket = (call: StorageCall): Promise<Bucket> =>
  call.as(call.claims, (query) => find(query, call.bucket));

export function listBuckets({ as, claims, request }: StorageCall): Promise<Bucket[]> {
  const { limit, offset, sortColumn, sortOrder, search } = listSchema.parse(
    Object.fromEntries(request.url.searchParams),
  );
  const rest = sql` where strpos(lower(name), lower(${search})) > 0 order by ${new Fragment(`${sortColumn} ${sortOrder}`)}, id
    limit ${limit} offset ${offset}`;
  return as(claims, (query) => query(BUCKETS + rest));
}

export async function createBucket(call: StorageCall): Promise<object> {
  const given = bodyOf(call, settingsSchema.extend({ name: z.string(), id: z.string().optional() }));
  const { name, id = name } = given;
  if (![id, name].every((text) => /^[\w!.*'() &$=@;:+,?-]{1,100}$/.test(text) && text === text.trim())) {
    throw new StorageError(400, "InvalidBucketName", "Bucket name invalid", "Invalid Input");
  }
  const { sub } = call.claims;
  await call.as(call.claims, (query) =>
    query(sql`insert into storage.buckets (id, name, owner, owner_id, public, file_size_limit, allowed_mime_types)
      values (${id}, ${name}, ${sub}, ${sub}, ${given.public ?? false}, ${bytesOf(given.file_size_limit ?? null)}, ${listSql(given.allowed_mime_types)})`),
  );
  return { name };
}

export async function updateBucket(call: StorageCall): Promise<object> {
  const {
    public: isPublic,
    file_size_limit: limit,
    allowed_mime_types: types,
  } = bodyOf(call, settingsSchema);
  const changes = [
    "updated_at = now()",
    ...(isPublic === undefined ? [] : [sql`public = ${isPublic}`]),
    ...(limit === undefined ? [] : [sql`file_size_limit = ${bytesOf(limit)}`]),
    ...(types === undefined ? [] : [sql`allowed_mime_types = ${listSql(types)}`]),
  ];
  const changed = await call.as(call.claims, (query) =>
    query(
      sql`update storage.buckets set ${new Fragment(changes.join())} where id = ${call.bucket} returning id`,
    ),
  );
  return changed.length > 0 ? { message: "Successfully updated" } : Promise.reject(noSuchBucket());
}

export async function emptyBucket(call: StorageCall): Promise<object> {
  await getBucket(call);
  await deleteWhere(call, sql`bucket_id = ${call.bucket}`);
  return { message: "Empty bucket has been queued. Completion may take up to an hour." };
}

export async function deleteBucket(call: StorageCall): Promise<object> {
  await getBucket(call);
  if (
    (
      await call.as(SERVICE, (query) =>
        query(sql`select from storage.objects where bucket_id = ${call.bucket} limit 1`),
      )
    ).length > 0
  ) {
    throw new StorageError(409, "ResourceNotEmpty", "The bucket you tried to delete is not empty");
  }
  const deleted = await call.as(call.claims, (query) =>
    query(sql`delete from storage.buckets where id = ${call.bucket} returning id`),
  );
  return deleted.length > 0 ? { message: "Successfully deleted" } : Promise.reject(noSuchBucket());
}
