import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { rename, rm, statfs } from "node:fs/promises";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { PGlite } from "@electric-sql/pglite";
import { messageOf } from "../errors.ts";
import { refuseAfterPanic } from "./after-panic.ts";
import { storeUnavailable } from "./database.ts";

const CREATE_CLUSTER = fileURLToPath(new URL(`./create-cluster${extname(import.meta.url)}`, import.meta.url));
const CHORES_EVERY_MS = { checkpoint: 60_000, "vacuum (analyze)": 60 * 60_000 };
// One segment of the write-ahead log, and a little more.
const ROOM_TO_RESTART = 20 * 2 ** 20;

// V8's optimising WebAssembly compiler costs about 100 MB here and doesn't speed up queries this small.
const BASELINE_COMPILER_ONLY = "--liftoff-only";

export type EmbeddedPostgres = Pick<
  PGlite,
  "ready" | "closed" | "waitReady" | "exec" | "query" | "transaction" | "close"
>;

async function createCluster(dir: string): Promise<void> {
  const partial = `${dir}.partial`;
  await rm(partial, { recursive: true, force: true });
  await promisify(execFile)(process.execPath, [BASELINE_COMPILER_ONLY, CREATE_CLUSTER, partial]);
  await rename(partial, dir);
}

function stopped(): never {
  throw storeUnavailable("The embedded database", "it stopped, most likely because the disk is full");
}

async function start(dir: string) {
  const pglite = await PGlite.create(dir, {
    startParams: [...PGlite.defaultStartParams, "-c", "shared_buffers=8MB"],
  });
  return { pglite, hasPanicked: refuseAfterPanic(pglite, stopped) };
}

/** Postgres in this process. If it stops, as on a full disk, it starts again from its log when it can. */
export async function openEmbeddedPostgres(dir: string): Promise<EmbeddedPostgres> {
  if (!existsSync(dir)) {
    await createCluster(dir);
  }
  setFlagsFromString(BASELINE_COMPILER_ONLY);
  let running = await start(dir);
  let restarting: Promise<void> | undefined;

  async function restart(): Promise<void> {
    const { bavail, bsize } = await statfs(dir);
    if (bavail * bsize < ROOM_TO_RESTART) {
      stopped();
    }
    const dead = running.pglite;
    running = await start(dir);
    await dead.fs?.closeFs();
  }

  async function current(): Promise<PGlite> {
    if (running.hasPanicked()) {
      restarting ??= restart().finally(() => {
        restarting = undefined;
      });
      await restarting;
    }
    return running.pglite;
  }

  const exec = async (script: string) => (await current()).exec(script);
  // Single-user Postgres has no background workers. Left alone, its log and its dead rows would only grow.
  const chores = Object.entries(CHORES_EVERY_MS).map(([chore, everyMs]) =>
    setInterval(() => exec(chore).catch((error) => console.error(messageOf(error))), everyMs).unref(),
  );
  return {
    ready: true,
    closed: false,
    waitReady: Promise.resolve(),
    exec,
    query: async (text, values, options) => (await current()).query(text, values, options),
    transaction: async (work) => (await current()).transaction(work),
    async close() {
      chores.forEach(clearInterval);
      await restarting?.catch(() => {});
      await (running.hasPanicked() ? running.pglite.fs?.closeFs() : running.pglite.close());
    },
  };
}
