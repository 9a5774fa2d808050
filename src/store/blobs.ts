import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { undefinedIfMissing } from "../errors.ts";
import { writeAtomically } from "./atomic-write.ts";

/** Bytes by key. Keys are slash-separated and made by the service, never by a caller. */
export interface Blobs {
  put(key: string, bytes: Uint8Array): Promise<void>;
  get(key: string): Promise<Buffer | undefined>;
  /** Removes every blob whose key starts with `prefix/`. */
  removeAll(prefix: string): Promise<void>;
}

export function diskBlobs(dir: string): Blobs {
  return {
    put: (key, bytes) => writeAtomically(join(dir, key), bytes),
    get: (key) => readFile(join(dir, key)).catch(undefinedIfMissing),
    removeAll: (prefix) => rm(join(dir, prefix), { recursive: true, force: true }),
  };
}
