import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import type { PGlite, Results, Transaction } from "@electric-sql/pglite";
import pLimit from "p-limit";
import { messageOf, RequestError } from "../errors.ts";
import type { Command, Reply } from "./postgres-thread.ts";

const CREATE_CLUSTER = fileURLToPath(new URL(`./create-cluster${extname(import.meta.url)}`, import.meta.url));
const THREAD = new URL(`./postgres-thread${extname(import.meta.url)}`, import.meta.url);
const CHECKPOINT_EVERY_MS = 60_000;
const VACUUM_EVERY_MS = 60 * 60_000;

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

/** Gives the function that sends the thread a command. Send the next only when it has answered. */
async function startThread(dir: string) {
  const thread = new Worker(THREAD, { workerData: dir, execArgv: [] });
  await once(thread, "message");
  thread.unref();
  let isClosed = false;
  return async <Result>(command: Command): Promise<Result> => {
    if (isClosed) {
      throw new Error("The store is closed.");
    }
    isClosed = command.kind === "close";
    thread.postMessage(command);
    thread.ref();
    const [reply] = (await once(thread, "message")) as [Reply];
    await (isClosed ? thread.terminate() : thread.unref());
    if ("result" in reply) {
      return reply.result as Result;
    }
    const { message, code } = reply.failure;
    throw code === "store_unavailable"
      ? new RequestError(503, code, message)
      : Object.assign(new Error(message), reply.failure);
  };
}

/** One table at a time, so that other queries get their turn in between. */
async function vacuum({ query }: EmbeddedPostgres): Promise<void> {
  const { rows } = await query<{ name: string }>(
    "select oid::regclass::text as name from pg_class where relkind = 'r'",
  );
  for (const { name } of rows) {
    await query(`vacuum (analyze) ${name}`);
  }
}

/** Postgres in a thread of this process. */
export async function openEmbeddedPostgres(dir: string): Promise<EmbeddedPostgres> {
  if (!existsSync(dir)) {
    await createCluster(dir);
  }
  setFlagsFromString(BASELINE_COMPILER_ONLY);
  const send = await startThread(dir);
  const oneAtATime = pLimit(1);

  async function inTransaction<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const inOrder = pLimit(1);
    // Kysely would wait for ever if `work` were never called, so a failure to begin shows at the first query.
    const begun = inOrder(() => send({ kind: "query", text: "begin" }));
    begun.catch(() => {});
    const query = (text: string, values?: unknown[]) =>
      inOrder(() => begun.then(() => send<Results>({ kind: "query", text, values, isInTransaction: true })));
    try {
      const result = await work({ query } as Transaction);
      await query("commit");
      return result;
    } catch (error) {
      await query("rollback").catch(() => {});
      throw error;
    }
  }

  const postgres: EmbeddedPostgres = {
    ready: true,
    closed: false,
    waitReady: Promise.resolve(),
    exec: (text) => oneAtATime(() => send({ kind: "exec", text })),
    query: (text, values) => oneAtATime(() => send({ kind: "query", text, values })),
    transaction: (work) => oneAtATime(() => inTransaction(work)),
    async close() {
      chores.forEach(clearInterval);
      await oneAtATime(() => send({ kind: "close" }));
    },
  };
  const every = (ms: number, chore: () => Promise<unknown>) =>
    setInterval(() => chore().catch((error) => console.error(messageOf(error))), ms).unref();
  // Single-user Postgres has no background workers. Left alone, its log and its dead rows would only grow.
  const chores = [
    every(CHECKPOINT_EVERY_MS, () => postgres.exec("checkpoint")),
    every(VACUUM_EVERY_MS, () => vacuum(postgres)),
  ];
  return postgres;
}
