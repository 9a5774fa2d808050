import { errors, type JWTPayload, jwtVerify, SignJWT } from "jose";
import { z } from "zod";
import type { ApiReply } from "../api/gateway.ts";
import { sql } from "../sql/database.ts";
import { rulesOf } from "./buckets.ts";
import { bodyOf, SERVICE, type StorageCall, StorageError } from "./call.ts";
import { download, findObject } from "./objects.ts";
import { checkMayWrite, upload, wantsUpsert } from "./uploads.ts";

const UPLOAD_SECONDS = 7200;

const lifeSchema = z.object({ expiresIn: z.coerce.number().int().min(1).max(1e12) });

function sign(
  { keys, bucket }: StorageCall,
  name: string,
  seconds: number,
  more: object = {},
): Promise<string> {
  return new SignJWT({ url: `${bucket}/${name}`, ...more })
    .setProtectedHeader({ alg: "HS256", typ: "JWT" })
    .setIssuedAt()
    .setExpirationTime(Math.floor(Date.now() / 1000) + seconds)
    .sign(Buffer.from(keys.jwtSecret));
}

/** A link to upload has `upsert`, and one to download has not, so neither serves as the other. */
async function tokenOf({ request, keys, bucket, name }: StorageCall, isUpload: boolean): Promise<JWTPayload> {
  const token = request.url.searchParams.get("token") ?? "";
  const { payload } = await jwtVerify(token, Buffer.from(keys.jwtSecret), { algorithms: ["HS256"] }).catch(
    (error) => {
      throw new StorageError(
        400,
        "InvalidJWT",
        error instanceof errors.JWTExpired ? '"exp" claim timestamp check failed' : "Invalid JWT",
      );
    },
  );
  if (payload.url !== `${bucket}/${name}` || "upsert" in payload !== isUpload) {
    throw new StorageError(400, "InvalidSignature", "Invalid signature");
  }
  return payload;
}

/** supabase-js escapes the whole link, but for `?`. */
async function linkTo(call: StorageCall, name: string, seconds: number): Promise<string> {
  return `/object/sign/${call.bucket}/${name}?token=${await sign(call, name, seconds)}`;
}

export async function signOne(call: StorageCall): Promise<object> {
  const { expiresIn } = bodyOf(call, lifeSchema);
  await findObject(call, call.claims);
  return { signedURL: await linkTo(call, call.name, expiresIn) };
}

export async function signMany(call: StorageCall): Promise<object[]> {
  const { expiresIn, paths } = bodyOf(call, lifeSchema.extend({ paths: z.array(z.string()).max(1000) }));
  const readable = await call.as(call.claims, (query) =>
    query<{ name: string }>(
      sql`select name from storage.objects where bucket_id = ${call.bucket} and name in (select jsonb_array_elements_text(${paths}))`,
    ),
  );
  const names = new Set(readable.map(({ name }) => name));
  const refused = {
    error: "Either the object does not exist or you do not have access to it",
    signedURL: null,
  };
  return Promise.all(
    paths.map(async (path) => ({
      path,
      ...(names.has(path) ? { error: null, signedURL: await linkTo(call, path, expiresIn) } : refused),
    })),
  );
}

export async function downloadSigned(call: StorageCall): Promise<ApiReply> {
  await tokenOf(call, false);
  return download(call, await findObject(call, SERVICE));
}

export async function signUpload(call: StorageCall): Promise<object> {
  const { bucket, name, claims } = call;
  const upsert = wantsUpsert(call);
  await rulesOf(call, bucket);
  await checkMayWrite(call, { bucket, name, isUpsert: upsert, writer: claims, owner: claims.sub });
  const token = await sign(call, name, UPLOAD_SECONDS, { upsert, owner: claims.sub });
  return { url: `/object/upload/sign/${bucket}/${name}?token=${token}`, token };
}

export async function uploadSigned(call: StorageCall): Promise<object> {
  const { upsert, owner } = await tokenOf(call, true);
  return upload(call, { isUpsert: upsert === true, writer: SERVICE, owner: owner as string | undefined });
}
