import type { z } from "zod";
import type { Claims } from "../api/caller.ts";
import { type ApiReply, type ApiRequest, jsonReply } from "../api/gateway.ts";
import type { Guard } from "../api/guard.ts";
import type { Keys } from "../api/keys.ts";
import type { Query } from "../sql/database.ts";
import type { AppFiles } from "./app-files.ts";

export const SERVICE: Claims = { role: "service_role" };

/** One request to Storage. `bucket` and `name` are from its path. */
export type StorageCall = {
  request: ApiRequest;
  claims: Claims;
  bucket: string;
  name: string;
  keys: Keys;
  guard: Guard;
  files: AppFiles;
  /** The policies on `storage.objects` and `storage.buckets` decide what it may do. A trial is undone. */
  as<Outcome>(
    claims: Claims,
    work: (query: Query) => Promise<Outcome>,
    options?: { isTrial: boolean },
  ): Promise<Outcome>;
};

/** An error as Supabase Storage reports it: with status 400, and the true one in the body. */
export class StorageError extends Error {
  readonly #status: number;
  readonly #code: string;
  readonly #label: string;

  constructor(status: number, code: string, message: string, label = code) {
    super(message);
    this.#status = status;
    this.#code = code;
    this.#label = label;
  }

  toReply(): ApiReply {
    const body = {
      statusCode: String(this.#status),
      code: this.#code,
      error: this.#label,
      message: this.message,
    };
    return jsonReply(body, this.#status >= 500 ? this.#status : 400);
  }
}

export const noSuchBucket = (): StorageError =>
  new StorageError(404, "NoSuchBucket", "Bucket not found", "Bucket not found");
export const noSuchObject = (): StorageError =>
  new StorageError(404, "NoSuchKey", "Object not found", "not_found");
export const badRequest = (message: string): StorageError =>
  new StorageError(400, "InvalidRequest", message, "Error");

export function bodyOf<Schema extends z.ZodType>({ request }: StorageCall, schema: Schema): z.infer<Schema> {
  return schema.parse(JSON.parse(request.body.toString()));
}

/** The characters that hosted Storage takes, so that an upload which works here works there. */
export function checkKey(key: string): string {
  if (!/^[\w/!.*'() &$=@;:+,?-]{1,1024}$/.test(key)) {
    throw new StorageError(400, "InvalidKey", `Invalid key: ${key.slice(0, 1024)}`);
  }
  return key;
}
