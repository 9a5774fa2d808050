// The process of one embedded backend. Its argument is the only folder that it may write.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { PGlite } from "@electric-sql/pglite";
import type { App } from "@supabase/lite";
import { isSame } from "../../platform/is-same.ts";
import { serveJobs } from "../../platform/processes/jobs.ts";
import { bearerOf, callerOf } from "./caller.ts";
import { hasChanges, takeChanges } from "./changes/audience.ts";
import { type Published, readPublished, watchFault } from "./changes/published.ts";
import { topicRights } from "./changes/topic-rights.ts";
import { fetchStorage } from "./lite/storage-api.ts";
import type { Applied, Jobs, Keys, WireRequest, WireResponse } from "./messages.ts";
import { applyMigration, createCluster, newSession, openCluster } from "./postgres.ts";
import { runQuery } from "./query.ts";
import { type Catalog, readCatalog } from "./rest/catalog.ts";
import { RestError } from "./rest/errors.ts";
import { fetchRest } from "./rest/rest-api.ts";
import { backToSeed, seed, undoSeed } from "./saved-rows.ts";

const MAX_RESIDENT_BYTES = 1536 * 2 ** 20;
const CHECKPOINT_EVERY_MS = 60_000;
const NO_SITE = { apiUrl: "http://localhost", redirectTo: "http://localhost/", confirmsEmail: false };

type Answer = Pick<WireResponse, "mail" | "failure"> & { response: Response };

const dir = process.argv[2] ?? "";
let postgres: PGlite;
let keys: Keys;
let isScratch = false;
let app: App | undefined;
/** Read again after each migration. */
let schema: { catalog: Catalog; published: Published[] } | undefined;
let checkpointedAt = Date.now();

/** Lite is loaded by the first request that needs it. */
async function readyLite(): Promise<App> {
  if (!app) {
    await newSession(postgres, "supabase_admin");
    const { startLite } = await import("./lite/lite.ts");
    app = await startLite(postgres, { ...keys, storageDir: join(dir, "storage") });
  }
  return app;
}

async function readySchema(): Promise<NonNullable<typeof schema>> {
  if (!schema) {
    await newSession(postgres, "supabase_admin", "pg_catalog");
    schema = { catalog: await readCatalog(postgres), published: await readPublished(postgres) };
  }
  return schema;
}

async function route({ url, body, site = NO_SITE, ...init }: WireRequest): Promise<Answer> {
  const request = new Request(url, { ...init, body: body as BodyInit | undefined });
  if (body) {
    // Lite holds an upload against its bucket's limit by this header alone.
    request.headers.set("content-length", String(body.length));
  }
  const { pathname } = new URL(url);
  if (pathname.startsWith("/rest/")) {
    const claims = await callerOf(keys, request);
    return {
      response: await fetchRest({ postgres, catalog: (await readySchema()).catalog, claims }, request),
    };
  }
  const lite = await readyLite();
  if (pathname.startsWith("/storage/")) {
    const token = bearerOf(request) ?? request.headers.get("apikey") ?? "";
    const isService = isSame(token, keys.secretKey);
    if (isService || token === keys.anonKey) {
      // Lite takes a key for a broken token unless it is in both headers.
      request.headers.set("apikey", token);
    }
    await newSession(postgres, isService ? "stagewright_storage_service" : "supabase_storage_admin");
    return { response: await fetchStorage(lite, request) };
  }
  await newSession(postgres, "supabase_auth_admin", "auth");
  const { Auth } = await import("./lite/auth.ts");
  const auth = new Auth({ app: lite, postgres, keys, site, isScratch });
  return { response: await auth.fetch(request), mail: auth.mail, failure: auth.failure };
}

async function serve(request: WireRequest): Promise<WireResponse> {
  const { response, ...effects } = await route(request).catch((error): Answer | Promise<Answer> =>
    error instanceof RestError ? { response: error.toResponse() } : Promise.reject(error),
  );
  const body = new Uint8Array(await response.arrayBuffer());
  // Single-user Postgres has no checkpointer, and recovery replays everything since the last checkpoint.
  if (Date.now() - checkpointedAt > CHECKPOINT_EVERY_MS) {
    checkpointedAt = Date.now();
    await newSession(postgres, "supabase_admin");
    await postgres.exec("checkpoint");
  }
  const isRead = /^(GET|HEAD)$/.test(request.method) && !request.url.includes("/auth/v1/verify");
  const { status, headers } = response;
  return {
    status,
    headers: [...headers],
    body,
    ...effects,
    hasChanges: !isRead && (await hasChanges(postgres)),
  };
}

const jobs: Jobs = {
  create: () => createCluster(join(dir, "postgres")),
  async open(given) {
    ({ isScratch, ...keys } = given);
    if (isScratch) {
      process.env.LITE_AUTH_BCRYPT_COST = "4";
    }
    postgres = await openCluster(join(dir, "postgres"));
    return (await postgres.query<Applied>("select version, name, hash from stagewright.migrations")).rows;
  },
  apply(migration) {
    schema = undefined;
    return applyMigration(postgres, migration);
  },
  async warmUp() {
    await readySchema();
    if (isScratch) {
      await readyLite();
    }
  },
  serve,
  query: async (query) => ({ ...(await runQuery(postgres, query)), hasChanges: await hasChanges(postgres) }),
  takeChanges: async (subscriptions) => takeChanges(postgres, (await readySchema()).published, subscriptions),
  async watchFault({ watches, claims }) {
    let fault: string | undefined;
    for (const watch of watches) {
      fault ??= await watchFault(postgres, (await readySchema()).published, watch, claims);
    }
    return fault;
  },
  topicRights: ({ topic, claims }) => topicRights(postgres, topic, claims),
  seed(file) {
    schema = undefined;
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
