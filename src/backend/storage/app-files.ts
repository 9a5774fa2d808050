import { randomUUID } from "node:crypto";
import type { Blobs } from "../../platform/store/blobs.ts";
import { isUuid } from "../../platform/store/tables.ts";

/**
 * The bytes of stored objects, by the `version` in their row. A version's bytes never change, so a copy of a database
 * needs no copy of its files.
 */
export interface AppFiles {
  put(bytes: Uint8Array): Promise<string>;
  get(version: string): Promise<Buffer | undefined>;
  /** No row names it any more. It stays if a copy of the database may. */
  release(version: string): Promise<void>;
}

/** A UUID of version 7, which starts with the time. */
function newVersion(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

/** 0 for a version that holds no time. */
function timeOf(version: string): number {
  return version[14] === "7" ? Number.parseInt(version.slice(0, 8) + version.slice(9, 13), 16) : 0;
}

type Options = {
  /** Files from before this time may be in a copy. */
  copiedUntil(): Promise<number>;
  /** What a throwaway database was copied from. It is only read. */
  source?: AppFiles;
};

/** An app's SQL can write any text as a version, so only a UUID is taken for one. */
export function filesIn(blobs: Blobs, folder: string, { copiedUntil, source }: Options): AppFiles {
  return {
    async put(bytes) {
      const version = newVersion();
      await blobs.put(`${folder}/${version}`, bytes);
      return version;
    },
    get: async (version) =>
      isUuid(version) ? ((await blobs.get(`${folder}/${version}`)) ?? source?.get(version)) : undefined,
    async release(version) {
      if (isUuid(version) && timeOf(version) > (await copiedUntil())) {
        await blobs.remove(`${folder}/${version}`);
      }
    },
  };
}
