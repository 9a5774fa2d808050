import { randomUUID, webcrypto } from "node:crypto";
import { z } from "zod";
import { type Claims, isStranger } from "../api/caller.ts";
import { addressOf } from "../api/guard.ts";
import { sql } from "../sql/database.ts";
import { type Bucket, rulesOf } from "./buckets.ts";
import {
  badRequest,
  bodyOf,
  checkKey,
  noSuchObject,
  SERVICE,
  type StorageCall,
  StorageError,
} from "./call.ts";
import { bytesOf, COLUMNS, findObject, isAt, type Metadata, type StoredObject } from "./objects.ts";

type Content = { bytes: Uint8Array; mimetype: string; cacheControl: string; userMetadata: object | null };

/** `owner` is the user's id, also where a signed link stands in for the user. */
export type Place = { bucket: string; name: string; isUpsert: boolean; writer: Claims; owner?: string };

const transferSchema = z.object({
  bucketId: z.string(),
  sourceKey: z.string(),
  destinationKey: z.string(),
  destinationBucket: z.string().nullish(),
});

const tooLarge = (message = "The object exceeded the maximum allowed size") =>
  new StorageError(413, "EntityTooLarge", message, "Payload too large");

export const wantsUpsert = ({ request }: StorageCall): boolean =>
  request.method === "PUT" || request.headers.get("x-upsert") === "true";

async function contentOf({ request: { headers, body } }: StorageCall): Promise<Content> {
  const type = headers.get("content-type") ?? "application/octet-stream";
  if (!/^multipart\/form-data/i.test(type)) {
    const given = headers.get("x-metadata");
    const userMetadata = given ? JSON.parse(Buffer.from(given, "base64").toString()) : null;
    return {
      bytes: body,
      mimetype: type,
      cacheControl: headers.get("cache-control") ?? "no-cache",
      userMetadata,
    };
  }
  const form = await new Response(body as BodyInit, { headers: { "content-type": type } })
    .formData()
    .catch(() => Promise.reject(badRequest("The form can't be read")));
  const file = [...form.values()].find((value) => typeof value !== "string");
  if (!file) {
    throw badRequest("No content provided");
  }
  const [seconds, metadata] = [form.get("cacheControl"), form.get("metadata")];
  return {
    bytes: await file.bytes(),
    mimetype: file.type || "application/octet-stream",
    cacheControl: seconds ? `max-age=${seconds}` : "no-cache",
    userMetadata: metadata ? JSON.parse(String(metadata)) : null,
  };
}

function checkRules(
  { file_size_limit: limit, allowed_mime_types: allowed }: Bucket,
  size: number,
  mimetype: string,
): void {
  const type = mimetype.split(";")[0]?.trim().toLowerCase() ?? "";
  if (allowed?.length && !allowed.some((each) => each === type || each === type.replace(/\/.*/, "/*"))) {
    throw new StorageError(
      415,
      "InvalidMimeType",
      `mime type ${mimetype} is not supported`,
      "invalid_mime_type",
    );
  }
  if (limit !== null && size > limit) {
    throw tooLarge();
  }
}

type Row = { version: string; metadata: Partial<Metadata>; userMetadata: object | null };

/** With no RETURNING, since a caller may be allowed to add a file and not to read it. */
function writeSql(
  { bucket, name, isUpsert, owner }: Place,
  id: string,
  { version, metadata, userMetadata }: Row,
): string {
  const insert = sql`insert into storage.objects (id, bucket_id, name, owner, owner_id, version, metadata, user_metadata)
    values (${id}, ${bucket}, ${checkKey(name)}, ${owner}, ${owner}, ${version}, ${metadata}, ${userMetadata && JSON.stringify(userMetadata)})`;
  const replace = ` on conflict (bucket_id, name) do update set version = excluded.version, metadata = excluded.metadata,
    user_metadata = excluded.user_metadata, owner = excluded.owner, owner_id = excluded.owner_id, updated_at = now()`;
  return isUpsert ? insert + replace : insert;
}

/** Throws if the policies would refuse the row, before any byte is stored. */
export async function checkMayWrite(call: StorageCall, place: Place, row: Partial<Row> = {}): Promise<void> {
  const script = writeSql(place, randomUUID(), {
    version: randomUUID(),
    metadata: {},
    userMetadata: null,
    ...row,
  });
  await call.as(place.writer, (query) => query(script), { isTrial: true });
}

async function checkRoom({ guard, claims, request }: StorageCall, size: number): Promise<void> {
  if (isStranger(claims) && !(await guard.take("bytesOfCaller", addressOf(request), size))) {
    throw new StorageError(429, "SlowDown", "Too much was stored from this address. Sign in, or try later.");
  }
  const whyFull = await guard.claimRoom("files", size);
  if (whyFull) {
    throw tooLarge(whyFull);
  }
}

/** The bytes are stored before the row that names them, so a crash leaves no row without its file. */
async function store(
  call: StorageCall,
  place: Place,
  { bytes, mimetype, cacheControl, userMetadata }: Content,
): Promise<StoredObject> {
  const size = bytes.length;
  checkRules(await rulesOf(call, place.bucket), size, mimetype);
  const digest = Buffer.from(
    await webcrypto.subtle.digest("SHA-1", bytes as Uint8Array<ArrayBuffer>),
  ).toString("hex");
  const details = {
    eTag: `"${digest.slice(0, 32)}"`,
    lastModified: new Date().toISOString(),
    contentLength: size,
    httpStatusCode: 200,
  };
  const metadata = { ...details, size, mimetype, cacheControl };
  await checkMayWrite(call, place, { metadata, userMetadata });
  await checkRoom(call, size);
  const version = await call.files.put(bytes);
  const at = isAt(place.bucket, place.name);
  const [before, stored] = await call.as(SERVICE, async (query) => {
    const [old] = await query<StoredObject>(`select version from storage.objects where ${at} for update`);
    const write = writeSql(place, randomUUID(), { version, metadata, userMetadata });
    return [old, (await query<StoredObject>(`${write} returning ${COLUMNS}`))[0] as StoredObject];
  });
  await (before?.version && call.files.release(before.version));
  return stored as StoredObject;
}

export async function upload(
  call: StorageCall,
  given?: Pick<Place, "isUpsert" | "writer" | "owner">,
): Promise<object> {
  const { bucket, name, claims } = call;
  const place = {
    bucket,
    name: checkKey(name),
    isUpsert: wantsUpsert(call),
    writer: claims,
    owner: claims.sub,
    ...given,
  };
  const { id } = await store(call, place, await contentOf(call));
  return { Id: id, Key: `${bucket}/${name}` };
}

export async function copy(call: StorageCall): Promise<object> {
  const { bucketId, sourceKey, destinationKey, destinationBucket } = bodyOf(call, transferSchema);
  const { claims } = call;
  const source = await findObject(call, claims, bucketId, sourceKey);
  const { mimetype = "application/octet-stream", cacheControl = "no-cache" } = source.metadata ?? {};
  const place = {
    bucket: destinationBucket ?? bucketId,
    name: destinationKey,
    isUpsert: wantsUpsert(call),
    writer: claims,
    owner: claims.sub,
  };
  const content = {
    bytes: await bytesOf(call, source),
    mimetype,
    cacheControl,
    userMetadata: source.user_metadata,
  };
  const stored = await store(call, place, content);
  return { ...stored, Id: stored.id, Key: `${place.bucket}/${place.name}` };
}

export async function move(call: StorageCall): Promise<object> {
  const { bucketId, sourceKey, destinationKey, destinationBucket } = bodyOf(call, transferSchema);
  const bucket = destinationBucket ?? bucketId;
  const { metadata } = await findObject(call, call.claims, bucketId, sourceKey);
  if (bucket !== bucketId) {
    checkRules(await rulesOf(call, bucket), metadata?.size ?? 0, metadata?.mimetype ?? "");
  }
  const update = sql`update storage.objects set bucket_id = ${bucket}, name = ${checkKey(destinationKey)}, updated_at = now()`;
  const [moved] = await call.as(call.claims, (query) =>
    query<StoredObject>(`${update} where ${isAt(bucketId, sourceKey)} returning id`),
  );
  return moved
    ? { message: "Successfully moved", Id: moved.id, Key: `${bucket}/${destinationKey}` }
    : Promise.reject(noSuchObject());
}
