import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { undefinedIfMissing } from "../errors.ts";
import { writeAtomically } from "./atomic-write.ts";

export type ListedBlob = { key: string; storedAt: Date };

/** Bytes by key. Keys are slash-separated and made by the service, never by a caller. */
export interface Blobs {
  put(key: string, bytes: Uint8Array): Promise<void>;
  get(key: string): Promise<Buffer | undefined>;
  /** Every blob whose key starts with `prefix/`. */
  list(prefix: string): AsyncIterable<ListedBlob>;
  remove(key: string): Promise<void>;
  /** Removes every blob whose key starts with `prefix/`. */
  removeAll(prefix: string): Promise<void>;
}

export function diskBlobs(dir: string): Blobs {
  async function* list(prefix: string): AsyncGenerator<ListedBlob> {
    const entries = await readdir(join(dir, prefix), { withFileTypes: true }).catch(undefinedIfMissing);
    for (const entry of entries ?? []) {
      const key = `${prefix}/${entry.name}`;
      const file = entry.isFile() && (await stat(join(dir, key)).catch(undefinedIfMissing));
      if (file) {
        yield { key, storedAt: file.mtime };
      } else if (entry.isDirectory()) {
        yield* list(key);
      }
    }
  }

  return {
    put: (key, bytes) => writeAtomically(join(dir, key), bytes),
    get: (key) => readFile(join(dir, key)).catch(undefinedIfMissing),
    list,
    remove: (key) => rm(join(dir, key), { force: true }),
    removeAll: (prefix) => rm(join(dir, prefix), { recursive: true, force: true }),
  };
}
