import { readSync, writeSync } from "node:fs";
import type { PGlite } from "@electric-sql/pglite";
import { NodeFS } from "@electric-sql/pglite/nodefs";
import { SIDE_CHANNEL } from "../../platform/processes/jobs.ts";
import { SYNCED } from "./messages.ts";

/** The part of Emscripten's bridge to Node's file system that is used here. */
type Bridge = {
  realPath(node: unknown): string;
  tryFSOperation(operation: () => void): void;
  stream_ops: { fsync?(stream: { node: unknown }): number };
};

/** The log is opened so that each write reaches the disk. The later settings override PGlite's. */
export const DURABLE_SETTINGS = ["fsync=on", "wal_sync_method=open_datasync"];

function askToSync(path: string): void {
  const answer = Buffer.alloc(1);
  writeSync(SIDE_CHANNEL, `${path}\n`);
  if (readSync(SIDE_CHANNEL, answer) === 0 || answer.toString() !== SYNCED) {
    throw Object.assign(new Error(`${path} was not synced`), { code: "EIO" });
  }
}

/** A data folder in which `fsync` reaches the disk. Node refuses it to a confined process, so the service does it. */
export class DurableFolder extends NodeFS {
  override async init(pglite: PGlite, options: Parameters<NodeFS["init"]>[1]): ReturnType<NodeFS["init"]> {
    const { emscriptenOpts } = await super.init(pglite, options);
    emscriptenOpts.preRun?.push((module) => {
      const bridge = (module as unknown as { NODEFS: Bridge }).NODEFS;
      bridge.stream_ops.fsync = ({ node }) => {
        bridge.tryFSOperation(() => askToSync(bridge.realPath(node)));
        return 0;
      };
    });
    return { emscriptenOpts };
  }
}
