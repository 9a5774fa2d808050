import fs from "node:fs";
import type { PGlite } from "@electric-sql/pglite";
import { NodeFS } from "@electric-sql/pglite/nodefs";

const LOG_SEGMENT = /\/pg_wal\/[0-9A-F]{24}$/;

/** The part of Emscripten's bridge to Node's file system that is used here. */
type Stream = { path: string; nfd: number };
type Bridge = {
  tryFSOperation<Result>(operation: () => Result): Result;
  stream_ops: Record<"write" | "close" | "fsync", (stream: Stream, ...rest: unknown[]) => unknown>;
};

/**
 * A data folder in which `fsync` reaches the disk; in PGlite's own it does nothing. A commit doesn't wait
 * for it: the log is synced by `syncLog`, and always before any other file is written. So a power cut
 * loses the commits since `syncLog`, and never leaves a page that the log can't repair.
 */
export class SyncedFolder extends NodeFS {
  readonly #unsyncedLogs = new Set<number>();

  syncLog(): void {
    for (const descriptor of this.#unsyncedLogs) {
      fs.fsyncSync(descriptor);
      this.#unsyncedLogs.delete(descriptor);
    }
  }

  override async init(pglite: PGlite, options: Parameters<NodeFS["init"]>[1]): ReturnType<NodeFS["init"]> {
    const { emscriptenOpts } = await super.init(pglite, options);
    emscriptenOpts.preRun?.push((module) => this.#attach((module as unknown as { NODEFS: Bridge }).NODEFS));
    return { emscriptenOpts };
  }

  #attach({ stream_ops: operations, tryFSOperation }: Bridge): void {
    const { write, close } = operations;
    const syncLog = () => tryFSOperation(() => this.syncLog());
    operations.fsync = ({ path, nfd }) => {
      if (LOG_SEGMENT.test(path)) {
        this.#unsyncedLogs.add(nfd);
      } else {
        tryFSOperation(() => fs.fsyncSync(nfd));
      }
      return 0;
    };
    operations.write = (stream, ...rest) => {
      if (!LOG_SEGMENT.test(stream.path)) {
        syncLog();
      }
      return write(stream, ...rest);
    };
    operations.close = (stream) => {
      if (this.#unsyncedLogs.has(stream.nfd)) {
        syncLog();
      }
      return close(stream);
    };
  }
}
