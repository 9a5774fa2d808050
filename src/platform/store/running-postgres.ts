import { statfs } from "node:fs/promises";
import { PGlite } from "@electric-sql/pglite";
import { messageOf } from "../errors.ts";
import { refuseAfterPanic } from "./after-panic.ts";
import { storeUnavailable } from "./database.ts";
import { SyncedFolder } from "./synced-folder.ts";

const SYNC_EVERY_MS = 1000;
// One segment of the write-ahead log, and a little more.
const ROOM_TO_RESTART = 20 * 2 ** 20;
// Later settings override PGlite's, which turn fsync off.
const SETTINGS = ["shared_buffers=8MB", "fsync=on", "wal_sync_method=fsync"];

function stopped(): never {
  throw storeUnavailable("The embedded database", "it stopped, most likely because the disk is full");
}

async function start(dir: string) {
  const folder = new SyncedFolder(dir);
  const startParams = [...PGlite.defaultStartParams, ...SETTINGS.flatMap((setting) => ["-c", setting])];
  const pglite = await PGlite.create({ fs: folder, startParams });
  return { pglite, folder, hasPanicked: refuseAfterPanic(pglite, stopped) };
}

/** PGlite on this thread, for one caller at a time. If it stops, as on a full disk, it can start again from its log. */
export async function runPostgres(dir: string) {
  let running = await start(dir);
  const syncing = setInterval(() => {
    try {
      running.folder.syncLog();
    } catch (error) {
      console.error(`The store's log could not be synced: ${messageOf(error)}`);
    }
  }, SYNC_EVERY_MS).unref();

  return {
    exec: (script: string) => running.pglite.exec(script),
    query: (text: string, values?: unknown[]) => running.pglite.query(text, values),
    /** Never call it inside a transaction, whose other statements would go on without it. */
    async restartIfStopped(): Promise<void> {
      if (running.hasPanicked()) {
        const { bavail, bsize } = await statfs(dir);
        if (bavail * bsize < ROOM_TO_RESTART) {
          stopped();
        }
        const dead = running.folder;
        running = await start(dir);
        await dead.closeFs();
      }
    },
    async close(): Promise<void> {
      clearInterval(syncing);
      await (running.hasPanicked() ? running.folder.closeFs() : running.pglite.close());
    },
  };
}
