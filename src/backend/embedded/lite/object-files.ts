import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { App } from "@supabase/lite";

type StorageAdapter = NonNullable<App["_storageAdapter"]>;
type Metadata = Awaited<ReturnType<StorageAdapter["headObject"]>>;

/** The bytes of stored objects. A file is named by a hash, and is one line of metadata and then the bytes. */
export function storageOnDisk(dir: string): StorageAdapter {
  const fileOf = (bucket: string, key: string) =>
    join(
      dir,
      createHash("sha256")
        .update(JSON.stringify([bucket, key]))
        .digest("hex"),
    );

  async function read(bucket: string, key: string): Promise<{ metadata: Metadata; body: Buffer }> {
    const bytes = await readFile(fileOf(bucket, key));
    const end = bytes.indexOf("\n");
    const stored = JSON.parse(bytes.toString("utf8", 0, end));
    return {
      metadata: { ...stored, lastModified: new Date(stored.lastModified) },
      body: bytes.subarray(end + 1),
    };
  }

  async function write(bucket: string, key: string, metadata: Metadata, body: Buffer): Promise<Metadata> {
    const partial = join(dir, `${randomUUID()}.partial`);
    await mkdir(dir, { recursive: true });
    await writeFile(partial, [`${JSON.stringify(metadata)}\n`, body]);
    await rename(partial, fileOf(bucket, key));
    return metadata;
  }

  const deleteObject = (bucket: string, key: string) => rm(fileOf(bucket, key), { force: true });

  return {
    driver: dir,
    deleteObject,
    getObject: async (bucket, key) => ({ ...(await read(bucket, key)), httpStatusCode: 200 }),
    headObject: async (bucket, key) => (await read(bucket, key)).metadata,
    privateAssetUrl: async (bucket, key) => `${bucket}/${key}`,
    async uploadObject(bucket, key, _version, content, mimetype, cacheControl) {
      const body = Buffer.from(await new Response(content as BodyInit).arrayBuffer());
      const eTag = `"${createHash("md5").update(body).digest("hex")}"`;
      const size = body.length;
      return write(
        bucket,
        key,
        { cacheControl, contentLength: size, size, mimetype, eTag, lastModified: new Date() },
        body,
      );
    },
    async copyObject(bucket, key, _version, toBucket, toKey) {
      const { metadata, body } = await read(bucket, key);
      return { ...(await write(toBucket, toKey, metadata, body)), httpStatusCode: 200 };
    },
    async deleteObjects(bucket, keys) {
      await Promise.all(keys.map((key) => deleteObject(bucket, key)));
    },
  };
}
