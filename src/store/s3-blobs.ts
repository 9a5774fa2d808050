import { NoSuchKey, paginateListObjectsV2, S3 } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { messageOf } from "../errors.ts";
import type { ClusterSettings } from "../settings.ts";
import type { Blobs, ListedBlob } from "./blobs.ts";
import { storeUnavailable } from "./database.ts";

const PARALLEL_REMOVALS = 16;

function unavailable(error: unknown): never {
  throw storeUnavailable("The bucket", messageOf(error) || String(error));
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
    maxAttempts: 5,
    requestHandler: { connectionTimeout: 5000, socketTimeout: 30_000 },
    // Many servers refuse the checksum headers that the SDK adds by default. The signature covers the body.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  });

  async function* list(under: string): AsyncGenerator<ListedBlob> {
    try {
      for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix: `${root}${under}/` })) {
        for (const { Key = "", LastModified = new Date() } of page.Contents ?? []) {
          yield { key: Key.slice(root.length), storedAt: LastModified };
        }
      }
    } catch (error) {
      unavailable(error);
    }
  }

  async function remove(key: string): Promise<void> {
    await client.deleteObject({ Bucket, Key: root + key }).catch(unavailable);
  }

  return {
    list,
    remove,
    async put(key, Body) {
      await client.putObject({ Bucket, Key: root + key, Body }).catch(unavailable);
    },
    async get(key) {
      try {
        const { Body } = await client.getObject({ Bucket, Key: root + key });
        return Buffer.from((await Body?.transformToByteArray()) ?? []);
      } catch (error) {
        return error instanceof NoSuchKey ? undefined : unavailable(error);
      }
    },
    async removeAll(under) {
      await pLimit(PARALLEL_REMOVALS).map(await Array.fromAsync(list(under)), ({ key }) => remove(key));
    },
    close: () => client.destroy(),
  };
}
