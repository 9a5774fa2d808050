import { z } from "zod";
import { fileResponse } from "../../edge/site.ts";
import type { Claims } from "../api/caller.ts";
import type { ApiReply } from "../api/gateway.ts";
import { sql } from "../sql/database.ts";
import { bodyOf, noSuchObject, type StorageCall, StorageError } from "./call.ts";

export type Metadata = {
  size: number;
  mimetype: string;
  cacheControl: string;
  eTag: string;
  lastModified: string;
};

export type StoredObject = {
  id: string;
  name: string;
  bucket_id: string;
  version: string | null;
  metadata: Partial<Metadata> | null;
  user_metadata: object | null;
  created_at: string;
  updated_at: string;
};

export const COLUMNS =
  "id, name, bucket_id, owner, version, metadata, user_metadata, created_at, updated_at, last_accessed_at";

export const isAt = (bucket: string, name: string): string => sql`bucket_id = ${bucket} and name = ${name}`;

export async function findObject(
  call: StorageCall,
  claims: Claims,
  bucket = call.bucket,
  name = call.name,
): Promise<StoredObject> {
  const [found] = await call.as(claims, (query) =>
    query<StoredObject>(`select ${COLUMNS} from storage.objects where ${isAt(bucket, name)}`),
  );
  return found ?? Promise.reject(noSuchObject());
}

export async function bytesOf({ files }: StorageCall, { version }: StoredObject): Promise<Buffer> {
  return (await files.get(version ?? "")) ?? Promise.reject(noSuchObject());
}

/** A header can't hold all that an app's SQL or an uploader may have stored. */
const asHeader = (text: unknown, otherwise: string) =>
  typeof text === "string" && /^[ -~]+$/.test(text) ? text : otherwise;

export async function download(call: StorageCall, object: StoredObject): Promise<ApiReply> {
  const { request } = call;
  const { metadata, version, name } = object;
  const saveAs = request.url.searchParams.get("download");
  const headers = {
    // As on Supabase, an uploaded page is shown as text.
    "content-type": asHeader(metadata?.mimetype, "application/octet-stream").replace(
      /^text\/html/i,
      "text/plain",
    ),
    "cache-control": asHeader(metadata?.cacheControl, "no-cache"),
    etag: asHeader(metadata?.eTag, `"${encodeURIComponent(version ?? "")}"`),
    "accept-ranges": "bytes",
    ...(saveAs !== null && {
      "content-disposition": `attachment; filename*=UTF-8''${encodeURIComponent(saveAs || name.replace(/^.*\//, ""))}`,
    }),
  };
  if (request.headers.get("if-none-match")?.includes(headers.etag)) {
    return { status: 304, headers };
  }
  if (request.method === "HEAD") {
    return { status: 200, headers };
  }
  const response = await fileResponse(
    (await bytesOf(call, object)) as Uint8Array<ArrayBuffer>,
    request,
    headers,
  );
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body: await response.bytes(),
  };
}

export function infoOf({
  id,
  name,
  version,
  bucket_id,
  created_at,
  updated_at,
  metadata,
  user_metadata,
}: StoredObject): object {
  const { size, mimetype: content_type, cacheControl: cache_control, eTag: etag } = metadata ?? {};
  const content = { size, content_type, cache_control, etag, metadata: user_metadata ?? {} };
  return { id, name, version, bucket_id, created_at, last_modified: updated_at, ...content };
}

/** Deletes those that the caller may, and gives them. */
export async function deleteWhere(call: StorageCall, condition: string): Promise<StoredObject[]> {
  const deleted = await call.as(call.claims, (query) =>
    query<StoredObject>(`delete from storage.objects where ${condition} returning ${COLUMNS}`),
  );
  for (const { version } of deleted) {
    await call.files.release(version ?? "");
  }
  return deleted;
}

export async function deleteOne(call: StorageCall): Promise<object> {
  await findObject(call, call.claims);
  if ((await deleteWhere(call, isAt(call.bucket, call.name))).length === 0) {
    throw new StorageError(403, "AccessDenied", "Access denied", "Unauthorized");
  }
  return { message: "Successfully deleted" };
}

export function deleteMany(call: StorageCall): Promise<StoredObject[]> {
  const { prefixes } = bodyOf(call, z.object({ prefixes: z.array(z.string()).min(1).max(1000) }));
  return deleteWhere(
    call,
    sql`bucket_id = ${call.bucket} and name in (select jsonb_array_elements_text(${prefixes}))`,
  );
}
