import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { shadowSetupSql } from "../shadow/bootstrap.ts";

/** Named for all that went into the image, so that an upgrade never loads a stale one. */
export async function imagePath(cacheDir: string): Promise<string> {
  const pgliteEntry = createRequire(import.meta.url).resolve("@electric-sql/pglite");
  const manifest = await readFile(join(dirname(pgliteEntry), "..", "package.json"));
  const hash = createHash("sha256").update(manifest).update(shadowSetupSql().join("")).digest("hex");
  return join(cacheDir, `shadow-${hash.slice(0, 16)}.tar.gz`);
}

export async function readImage(path: string): Promise<Uint8Array | undefined> {
  // Without an image the shadow runs initdb: slower, and otherwise the same.
  return readFile(path).catch(() => undefined);
}

export async function writeImage(path: string, image: Uint8Array): Promise<void> {
  const partial = `${path}.${randomUUID()}`;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(partial, image);
    await rename(partial, path);
  } catch (error) {
    process.emitWarning(`The SQL gate can't cache its database, so each start is slow: ${String(error)}`);
    await rm(partial, { force: true }).catch(() => undefined);
  }
}
