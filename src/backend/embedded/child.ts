// The process of one embedded backend. Its argument is the only folder that it may write.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { PGlite } from "@electric-sql/pglite";
import type { App } from "@supabase/lite";
import { serveJobs } from "../../platform/processes/jobs.ts";
import { callerOf } from "./caller.ts";
import { fetchStorage } from "./lite/storage-api.ts";
import type { Applied, Jobs, WireRequest, WireResponse } from "./messages.ts";
import { applyMigration, createCluster, failureOf, newSession, openCluster } from "./postgres.ts";
import { type Catalog, readCatalog } from "./rest/catalog.ts";
import { RestError } from "./rest/errors.ts";
import { fetchRest } from "./rest/rest-api.ts";
import { backToSeed, seed, undoSeed } from "./saved-rows.ts";

const MAX_RESIDENT_BYTES = 1536 * 2 ** 20;
const CHECKPOINT_EVERY_MS = 60_000;

const dir = process.argv[2] ?? "";
let postgres: PGlite;
let keys: Parameters<Jobs["open"]>[0];
let app: App | undefined;
let catalog: Catalog | undefined;
let checkpointedAt = Date.now();

/** Lite is loaded by the first request that needs it. */
async function readyLite(): Promise<App> {
  await newSession(postgres, "supabase_admin");
  app ??= await (await import("./lite/lite.ts")).startLite(postgres, {
    ...keys,
    storageDir: join(dir, "storage"),
  });
  return app;
}

async function readyCatalog(): Promise<Catalog> {
  if (!catalog) {
    await newSession(postgres, "supabase_admin", "pg_catalog");
    catalog = await readCatalog(postgres);
  }
  return catalog;
}

async function route(request: Request): Promise<Response> {
  const { pathname } = new URL(request.url);
  if (pathname.startsWith("/rest/")) {
    const claims = await callerOf(keys, request);
    return fetchRest({ postgres, catalog: await readyCatalog(), claims }, request);
  }
  const lite = app ?? (await readyLite());
  if (pathname.startsWith("/auth/")) {
    await newSession(postgres, "supabase_auth_admin", "auth");
    const { Auth } = await import("./lite/auth.ts");
    return new Auth({ app: lite, postgres, ...keys }).fetch(request);
  }
  await newSession(postgres, "supabase_storage_admin");
  return fetchStorage(lite, request);
}

async function serve({ url, body, ...init }: WireRequest): Promise<WireResponse> {
  const response = await route(new Request(url, { ...init, body: body as BodyInit | undefined })).catch(
    (error) => (error instanceof RestError ? error.toResponse() : Promise.reject(error)),
  );
  const bytes = new Uint8Array(await response.arrayBuffer());
  // Single-user Postgres has no checkpointer, and recovery replays everything since the last checkpoint.
  if (Date.now() - checkpointedAt > CHECKPOINT_EVERY_MS) {
    checkpointedAt = Date.now();
    await newSession(postgres, "supabase_admin");
    await postgres.exec("checkpoint");
  }
  return { status: response.status, headers: [...response.headers], body: bytes };
}

const jobs: Jobs = {
  create: () => createCluster(join(dir, "postgres")),
  async open(given) {
    keys = given;
    if (given.isScratch) {
      process.env.LITE_AUTH_BCRYPT_COST = "4";
    }
    postgres = await openCluster(join(dir, "postgres"));
    return (await postgres.query<Applied>("select version, name, hash from stagewright.migrations")).rows;
  },
  apply(migration) {
    catalog = undefined;
    return applyMigration(postgres, migration);
  },
  serve,
  async warmUp() {
    await readyCatalog();
    if (keys.isScratch) {
      await readyLite();
    }
  },
  async query({ sql, params }) {
    await newSession(postgres, "supabase_admin");
    return postgres.query<Record<string, unknown>>(sql, params).then(
      ({ rows }) => ({ rows }),
      (error) => ({ failure: failureOf(error) }),
    );
  },
  seed(file) {
    catalog = undefined;
    return seed(postgres, file);
  },
  async backToSeed() {
    await backToSeed(postgres);
    await rm(join(dir, "storage"), { recursive: true, force: true });
  },
  undoSeed: () => undoSeed(postgres),
  close: () => postgres.close(),
};

globalThis.fetch = () => Promise.reject(new Error("The embedded backend makes no outbound requests."));
serveJobs(jobs, { maxResidentBytes: MAX_RESIDENT_BYTES });
