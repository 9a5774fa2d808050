import { NoSuchKey, S3, S3ServiceException } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { hasCode, messageOf } from "../errors.ts";
import type { ClusterSettings } from "../settings.ts";
import type { Blobs, ListedBlob } from "./blobs.ts";
import { persistently, storeUnavailable } from "./database.ts";

const PARALLEL_REMOVALS = 16;
const PATIENCE_MS = 15_000;

function unavailable(error: unknown): never {
  throw hasCode(error, "store_unavailable")
    ? error
    : storeUnavailable("The bucket", messageOf(error) || String(error));
}

/** The SDK's own retries last a second or two, which is less than a server takes to restart. */
function patiently<Result>(request: () => Promise<Result>): Promise<Result> {
  const tryOnce = () =>
    request().catch((error) =>
      error instanceof S3ServiceException && error.$fault === "server"
        ? unavailable(error)
        : Promise.reject(error),
    );
  return persistently(tryOnce, PATIENCE_MS).catch(unavailable);
}

/** Uses only put, get, list and delete, which every S3-compatible server has. */
export function s3Blobs({
  bucket: Bucket,
  prefix,
  ...options
}: ClusterSettings["s3"]): Blobs & { close(): void } {
  const root = prefix.replace(/^\/+/, "").replace(/([^/])\/*$/, "$1/");
  const client = new S3({
    ...options,
    requestHandler: { connectionTimeout: 5000, socketTimeout: 30_000 },
    // Many servers refuse the checksum headers that the SDK adds by default. The signature covers the body.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  });

  async function* list(under: string): AsyncGenerator<ListedBlob> {
    let ContinuationToken: string | undefined;
    do {
      const page = await patiently(() =>
        client.listObjectsV2({ Bucket, Prefix: `${root}${under}/`, ContinuationToken }),
      );
      for (const { Key = "", LastModified = new Date() } of page.Contents ?? []) {
        yield { key: Key.slice(root.length), storedAt: LastModified };
      }
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  }

  async function download(key: string): Promise<Buffer | undefined> {
    try {
      const { Body } = await client.getObject({ Bucket, Key: root + key });
      return Buffer.from((await Body?.transformToByteArray()) ?? []);
    } catch (error) {
      return error instanceof NoSuchKey ? undefined : Promise.reject(error);
    }
  }

  async function remove(key: string): Promise<void> {
    await patiently(() => client.deleteObject({ Bucket, Key: root + key }));
  }

  return {
    list,
    remove,
    get: (key) => patiently(() => download(key)),
    async put(key, Body) {
      await patiently(() => client.putObject({ Bucket, Key: root + key, Body }));
    },
    async removeAll(under) {
      await pLimit(PARALLEL_REMOVALS).map(await Array.fromAsync(list(under)), ({ key }) => remove(key));
    },
    close: () => client.destroy(),
  };
}
