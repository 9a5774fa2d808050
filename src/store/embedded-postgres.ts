import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { PGlite } from "@electric-sql/pglite";

const CREATE_CLUSTER = fileURLToPath(new URL(`./create-cluster${extname(import.meta.url)}`, import.meta.url));
const CHECKPOINT_EVERY_MS = 60_000;

// V8's optimising WebAssembly compiler costs about 100 MB here and doesn't speed up queries this small.
const BASELINE_COMPILER_ONLY = "--liftoff-only";

async function createCluster(dir: string): Promise<void> {
  const partial = `${dir}.partial`;
  await rm(partial, { recursive: true, force: true });
  await promisify(execFile)(process.execPath, [BASELINE_COMPILER_ONLY, CREATE_CLUSTER, partial]);
  await rename(partial, dir);
}

export async function openEmbeddedPostgres(dir: string): Promise<{ pglite: PGlite; close(): Promise<void> }> {
  if (!existsSync(dir)) {
    await createCluster(dir);
  }
  setFlagsFromString(BASELINE_COMPILER_ONLY);
  const pglite = await PGlite.create(dir, {
    startParams: [...PGlite.defaultStartParams, "-c", "shared_buffers=8MB"],
  });
  // Single-user Postgres has no checkpointer, and recovery replays everything since the last checkpoint.
  const checkpoints = setInterval(() => pglite.exec("checkpoint").catch(console.error), CHECKPOINT_EVERY_MS);
  checkpoints.unref();
  return {
    pglite,
    async close() {
      clearInterval(checkpoints);
      await pglite.close();
    },
  };
}
