import { z } from "zod";
import { tellOfFullDisk } from "../../platform/disk-room.ts";
import { DISK_FULL, isDiskFull } from "../../platform/errors.ts";
import { bearerOf, type Claims, claimsOf } from "../api/caller.ts";
import { type ApiReply, type ApiRequest, jsonReply } from "../api/gateway.ts";
import { type Data, inTransaction } from "../api/session.ts";
import { SqlError } from "../sql/database.ts";
import {
  createBucket,
  deleteBucket,
  emptyBucket,
  getBucket,
  listBuckets,
  rulesOf,
  updateBucket,
} from "./buckets.ts";
import { badRequest, noSuchBucket, SERVICE, type StorageCall, StorageError } from "./call.ts";
import { list, listV2 } from "./listing.ts";
import { deleteMany, deleteOne, download, findObject, infoOf, type StoredObject } from "./objects.ts";
import { downloadSigned, signMany, signOne, signUpload, uploadSigned } from "./signed-links.ts";
import { copy, move, upload } from "./uploads.ts";

type Parts = Pick<StorageCall, "keys" | "guard" | "files"> & { data: Data };
type Answer = (call: StorageCall) => Promise<ApiReply>;

const json =
  (handle: (call: StorageCall) => Promise<object>): Answer =>
  async (call) =>
    jsonReply(await handle(call));

async function publicObject(call: StorageCall): Promise<StoredObject> {
  return (await rulesOf(call, call.bucket)).public
    ? findObject(call, SERVICE)
    : Promise.reject(noSuchBucket());
}

/** Anyone reads a public bucket's objects, whatever the policies say. */
async function readableObject(call: StorageCall): Promise<StoredObject> {
  return findObject(call, (await rulesOf(call, call.bucket)).public ? SERVICE : call.claims);
}

async function noImages(): Promise<ApiReply> {
  throw new StorageError(
    403,
    "FeatureNotEnabled",
    "The embedded backend has no image transforms. Use the file as it is.",
  );
}

/** In order. `:b` is a bucket and `:n` a name. The last is what `storage.operation()` gives a policy. */
const ROUTES: [route: string, answer: Answer, operation: string][] = [
  ["GET /bucket/?", json(listBuckets), "bucket.list"],
  ["POST /bucket/?", json(createBucket), "bucket.create"],
  ["POST /bucket/:b/empty", json(emptyBucket), "bucket.empty"],
  ["GET /bucket/:b", json(getBucket), "bucket.get"],
  ["PUT /bucket/:b", json(updateBucket), "bucket.update"],
  ["DELETE /bucket/:b", json(deleteBucket), "bucket.delete"],
  ["POST /object/list/:b", json(list), "object.list"],
  ["POST /object/list-v2/:b", json(listV2), "object.list_v2"],
  ["POST /object/copy", json(copy), "object.copy"],
  ["POST /object/move", json(move), "object.move"],
  ["POST /object/sign/:b", json(signMany), "object.sign_many"],
  ["POST /object/sign/:b/:n", json(signOne), "object.sign"],
  ["GET /object/sign/:b/:n", downloadSigned, "object.get_signed"],
  ["POST /object/upload/sign/:b/:n", json(signUpload), "object.sign_upload_url"],
  ["PUT /object/upload/sign/:b/:n", json(uploadSigned), "object.upload_signed"],
  ["GET /object/public/:b/:n", async (call) => download(call, await publicObject(call)), "object.get_public"],
  [
    "GET /object/info/public/:b/:n",
    json(async (call) => infoOf(await publicObject(call))),
    "object.info_public",
  ],
  [
    "GET /object/info/(?:authenticated/)?:b/:n",
    json(async (call) => infoOf(await readableObject(call))),
    "object.get_authenticated_info",
  ],
  [
    "GET /object/(?:authenticated/)?:b/:n",
    async (call) => download(call, await readableObject(call)),
    "object.get_authenticated",
  ],
  ["POST /object/:b/:n", json(upload), "object.upload"],
  ["PUT /object/:b/:n", json(upload), "object.upload_update"],
  ["DELETE /object/:b", json(deleteMany), "object.delete_many"],
  ["DELETE /object/:b/:n", json(deleteOne), "object.delete"],
  ["GET /render/.*", noImages, ""],
];
const PATTERNS = ROUTES.map(
  ([route]) => new RegExp(`^${route.replace(/:b\b/, "([^/]+)").replace(/:n$/, "(.+)")}$`),
);
const NEEDS_NO_KEY = /signed$|public$/;

async function callerIn({ keys }: Parts, request: ApiRequest, operation: string): Promise<Claims> {
  const token = bearerOf(request) ?? request.headers.get("apikey");
  if (
    NEEDS_NO_KEY.test(operation) ||
    (!token && /^(GET|HEAD)$/.test(request.method) && operation.startsWith("object."))
  ) {
    return { role: "anon" };
  }
  return claimsOf(keys, token ?? "").catch((error: Error) =>
    Promise.reject(
      new StorageError(
        403,
        "AccessDenied",
        token ? error.message : "An authorization header is required",
        "Unauthorized",
      ),
    ),
  );
}

async function answer(parts: Parts, request: ApiRequest): Promise<ApiReply> {
  const asked = `${request.method.replace("HEAD", "GET")} ${request.url.pathname.slice("/storage/v1".length)}`;
  const index = PATTERNS.findIndex((pattern) => pattern.test(asked));
  const [, handle, operation = ""] = ROUTES[index] ?? [];
  if (!handle) {
    return jsonReply({ statusCode: "404", error: "Not Found", message: `Route ${asked} not found` }, 404);
  }
  const [, bucket = "", name = ""] = PATTERNS[index]?.exec(asked) ?? [];
  const settings = { "storage.operation": `storage.${operation}` };
  return handle({
    ...parts,
    request,
    claims: await callerIn(parts, request, operation),
    bucket: decodeURIComponent(bucket),
    name: decodeURIComponent(name),
    as: (claims, work, options) => inTransaction(parts.data, claims, work, { settings, ...options }),
  });
}

function refusalOf(error: unknown): StorageError | undefined {
  if (error instanceof z.ZodError) {
    return badRequest(
      error.issues.map(({ path, message }) => `${["body", ...path].join("/")}: ${message}`).join("; "),
    );
  }
  if (error instanceof SyntaxError) {
    return badRequest("Body is not valid JSON");
  }
  if (isDiskFull(error)) {
    tellOfFullDisk();
    return new StorageError(507, "InsufficientStorage", DISK_FULL);
  }
  if (!(error instanceof SqlError)) {
    return error instanceof StorageError ? error : undefined;
  }
  if (error.code === "42501") {
    const message = error.message.includes("row-level security")
      ? "new row violates row-level security policy"
      : error.message;
    return new StorageError(403, "AccessDenied", message, "Unauthorized");
  }
  if (error.code === "23505") {
    return new StorageError(409, "KeyAlreadyExists", "The resource already exists", "Duplicate");
  }
  return /^(22|23|54|P0)/.test(error.code)
    ? badRequest(error.message)
    : new StorageError(500, "DatabaseError", error.message);
}

/** Supabase Storage: buckets, objects and signed links. */
export function fetchStorage(parts: Parts, request: ApiRequest): Promise<ApiReply> {
  return answer(parts, request).catch((error) => refusalOf(error)?.toReply() ?? Promise.reject(error));
}
