import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { applyPart, partsOf } from "../../platform/store/folder-parts.ts";

/** Where the truth of one database is, when its folder is only a copy. */
export interface Replica {
  /** Whether the folder holds all that is stored. Another node may have had the database meanwhile. */
  isCurrent(): Promise<boolean>;
  /** Makes the folder what is stored. It stays absent if nothing is. */
  fetch(): Promise<void>;
  /** Stores what changed. Until this resolves, no caller may hear that a write was done. */
  save(): Promise<void>;
}

/** How projects' embedded databases are kept: in their folders, or in the shared store. */
export interface DatabaseStorage {
  /** The node that runs the database. `unreachable` is one that just failed to answer. */
  homeOf(projectId: string, unreachable?: string): Promise<string>;
  exists(projectId: string, dir: string): Promise<boolean>;
  replica(projectId: string, dir: string): Replica | undefined;
  /** Gives `take` the database as parts, which start over at index 0 if need be. No process may have `dir` open. */
  export(projectId: string, dir: string, take: (part: Buffer, index: number) => Promise<void>): Promise<void>;
  /** Replaces what was there, once all the parts have come. No process may have `dir` open. */
  import(projectId: string, dir: string, parts: AsyncIterable<Buffer>): Promise<void>;
}

export function folderStorage(nodeId: string): DatabaseStorage {
  return {
    homeOf: async () => nodeId,
    exists: async (_projectId, dir) => existsSync(dir),
    replica: () => undefined,
    async export(_projectId, dir, take) {
      let index = 0;
      for await (const part of existsSync(dir) ? partsOf(dir) : []) {
        await take(part, index++);
      }
    },
    async import(_projectId, dir, parts) {
      const partial = `${dir}.partial`;
      await rm(partial, { recursive: true, force: true });
      for await (const part of parts) {
        await applyPart(partial, part);
      }
      await rm(dir, { recursive: true, force: true });
      await rename(partial, dir);
    },
  };
}
