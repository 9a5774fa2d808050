import pLimit, { type LimitFunction } from "p-limit";
import type { LogEntry } from "../../api/backend.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { fetchAuth } from "../auth/auth.ts";
import type { Site } from "../auth/call.ts";
import type { SendRequests, Sent } from "../jobs/requests.ts";
import type { Link } from "../realtime/peers.ts";
import { type Published, readPublished } from "../realtime/published.ts";
import { Realtime } from "../realtime/realtime.ts";
import { type Catalog, readCatalog } from "../rest/catalog.ts";
import { fetchRest } from "../rest/rest-api.ts";
import { type AppDatabase, ask } from "../sql/database.ts";
import type { Result } from "../sql/result-reader.ts";
import { rowsOf } from "../sql/results.ts";
import type { AppFiles } from "../storage/app-files.ts";
import { fetchStorage } from "../storage/storage.ts";
import type { Pace } from "./fair-pace.ts";
import type { ApiReply, ApiRequest } from "./gateway.ts";
import type { Guard } from "./guard.ts";
import type { Keys } from "./keys.ts";
import type { Data } from "./session.ts";

const AT_ONCE = 8;
const MAX_WAITING = 200;
const MAX_UNSENT = 20_000;
/** Another node's word of a migration can be lost. */
const LOOK_AGAIN_MS = 5000;
const STAMP = "select count(*) as count from stagewright.migrations";

export type Schema = { catalog: Catalog; published: Published[] };

type Taken = { kind: string | null; new: string };

type Parts = {
  database: AppDatabase;
  keys: Keys;
  files: AppFiles;
  guard: Guard;
  /** It holds no real account, so passwords are hashed cheaply and callers see all that Postgres said. */
  isScratch?: boolean;
  pace?: Pace;
  background?: { send: SendRequests; jobsChanged?(): void };
  log(entry: Omit<LogEntry, "at">): void;
  /** Joins its Realtime to the same database's on other nodes. */
  link?(realtime: Realtime): Link;
};

/** Supabase's REST, Auth, Storage and Realtime APIs for one database. They run here, and an app's SQL in Postgres. */
export class AppApi {
  readonly data: Data;
  readonly keys: Keys;
  readonly files: AppFiles;
  readonly realtime: Realtime;
  readonly #parts: Parts;
  /** Each API has a line of its own, so that sign-ins and uploads keep no reader waiting. */
  readonly #lines = new Map<ApiRequest["api"], LimitFunction>();
  #schema: Promise<Schema & { stamp: unknown }> | undefined;
  #lookedAt = 0;
  #unsent = 0;

  constructor(parts: Parts) {
    const { database, keys, files, guard, log, link, isScratch } = parts;
    this.#parts = parts;
    this.keys = keys;
    this.files = files;
    this.data = {
      database,
      timeoutOf: (actor) => guard.timeoutOf(actor),
      announce: async (changes) => {
        const announcing = this.afterCommit(changes);
        // A check looks at the page once its request has been answered.
        await (isScratch && announcing);
      },
    };
    this.realtime = new Realtime({
      keys,
      data: this.data,
      published: async () => (await this.schema()).published,
      log: (level, message) => log({ source: "backend", level, message }),
      link,
    });
  }

  serve(request: ApiRequest, site: () => Site): Promise<ApiReply> {
    const line = this.#lines.get(request.api) ?? pLimit(AT_ONCE);
    this.#lines.set(request.api, line);
    if (line.pendingCount >= MAX_WAITING) {
      const message = `${MAX_WAITING} requests are waiting for this database. Send fewer.`;
      return Promise.reject(new RequestError(429, "backend_busy", message));
    }
    const { pace = (work) => work() } = this.#parts;
    return line(() => pace(() => this.#answer(request, site)));
  }

  /** Does what a committed transaction asked for, and gives how its requests went. It never rejects. */
  async afterCommit(taken: Result | undefined): Promise<Sent[]> {
    const { guard, background, log } = this.#parts;
    guard.wrote();
    const rows = (taken?.rows.length ? rowsOf(taken) : []) as Taken[];
    const {
      request = [],
      jobs,
      changes,
    } = Object.groupBy(rows, ({ kind }) => (kind === "request" || kind === "jobs" ? kind : "changes"));
    if (jobs) {
      background?.jobsChanged?.();
    }
    await (changes && this.realtime.changed(changes as Parameters<Realtime["changed"]>[0]));
    if (!background || request.length === 0) {
      return [];
    }
    this.#unsent += request.length;
    try {
      if (this.#unsent > MAX_UNSENT) {
        throw new Error(`More than ${MAX_UNSENT} were waiting.`);
      }
      return await background.send(request.map((row) => row.new));
    } catch (error) {
      const failure = `The database's requests were not sent: ${messageOf(error)}`;
      log({ source: "backend", level: "error", message: failure });
      return [{ failure }];
    } finally {
      this.#unsent -= request.length;
    }
  }

  schema(): Promise<Schema> {
    if (this.#schema && Date.now() - this.#lookedAt > LOOK_AGAIN_MS) {
      this.#lookedAt = Date.now();
      Promise.all([this.#schema, this.#stamp()]).then(
        ([{ stamp }, now]) => stamp === now || this.schemaChanged(),
        () => this.schemaChanged(),
      );
    }
    this.#schema ??= this.#readSchema().catch((error) => {
      this.schemaChanged();
      throw error;
    });
    return this.#schema;
  }

  schemaChanged(): void {
    this.#schema = undefined;
  }

  async #answer(request: ApiRequest, site: () => Site): Promise<ApiReply> {
    const { data, keys, files } = this;
    const { guard, isScratch = false } = this.#parts;
    switch (request.api) {
      case "rest":
        return fetchRest({ data, keys, guard, catalog: async () => (await this.schema()).catalog }, request);
      case "auth":
        return fetchAuth({ data, keys, guard, site: site(), isScratch }, request);
      case "storage":
        return fetchStorage({ data, keys, guard, files }, request);
      case "realtime":
        return this.realtime.fetch(request);
    }
  }

  async #stamp(): Promise<unknown> {
    return (await ask(this.#parts.database, STAMP))[0]?.count;
  }

  async #readSchema(): Promise<Schema & { stamp: unknown }> {
    const { database } = this.#parts;
    this.#lookedAt = Date.now();
    const stamp = await this.#stamp();
    return { stamp, catalog: await readCatalog(database), published: await readPublished(database) };
  }
}
