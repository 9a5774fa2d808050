import { randomBytes } from "node:crypto";
import type { AppLimits } from "../../api/backend.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Database } from "../../platform/store/database.ts";
import type { Store } from "../../platform/store/store.ts";
import { AppApi } from "../api/app-api.ts";
import { FairPace } from "../api/fair-pace.ts";
import { type Keys, keysOf } from "../api/keys.ts";
import type { Sent } from "../jobs/requests.ts";
import type { AppLogs } from "../owner/app-logs.ts";
import type { Peers } from "../realtime/peers.ts";
import type { AppDatabase } from "../sql/database.ts";
import type { Copy, Engine } from "../sql/engine.ts";
import { AppGuard } from "./app-guard.ts";
import {
  APPS_CHANGED,
  type Environment,
  type EnvironmentState,
  type Environments,
  labelOf,
  type Place,
} from "./environments.ts";
import { type ProjectFiles, versionsIn } from "./project-files.ts";
import type { Rates } from "./rates.ts";
import type { SnapshotNote, Snapshots, StoredSnapshot } from "./snapshots.ts";
import type { Usage } from "./usage.ts";

const FORGET_MS = 10 * 60_000;
const KINDS = ["preview", "live"] as const;

type Parts = {
  store: Store;
  engine: Engine;
  environments: Environments;
  snapshots: Snapshots;
  files: ProjectFiles;
  logs: AppLogs;
  rates: Rates;
  usage: Usage;
  peers: Peers;
  limits: AppLimits;
  serviceKey: string;
};

/** An environment whose embedded database has been made. */
export type WithDatabase = Environment & { database: string };

export const hasDatabase = (environment: Environment): environment is WithDatabase =>
  environment.database !== null;

type Background = {
  send(environment: WithDatabase, requests: string[]): Promise<Sent[]>;
  jobsChanged(place: Place): void;
};

type Served = { api: AppApi; guard: AppGuard; database: string; usedAt: number; stopListening(): void };

/** Environments' embedded databases. One is replaced by making another and then pointing to that, which no crash can halve. */
export class AppDatabases {
  /** Set by the node, since a request may be for one of the published app's functions. */
  background: Background | undefined;
  readonly #parts: Parts;
  readonly #served = new Map<string, Served>();
  readonly #pace = new FairPace();
  readonly #timer = setInterval(
    () => this.#forgetWhere(({ api, usedAt }) => !api.realtime.hasSockets && Date.now() - usedAt > FORGET_MS),
    FORGET_MS,
  ).unref();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.store.notices.on(APPS_CHANGED, () => this.#closeStaleSockets());
  }

  keysOf({ keyName }: Environment): Keys {
    return keysOf(this.#parts.serviceKey, keyName);
  }

  open({ database, kind }: WithDatabase): AppDatabase {
    return this.#parts.engine.open(database, kind === "live");
  }

  served(environment: WithDatabase): Pick<Served, "api" | "guard"> {
    const label = labelOf(environment);
    const known = this.#served.get(label);
    if (known && known.database !== environment.database) {
      this.#forgetWhere((served) => served === known);
    }
    const served = this.#served.get(label) ?? this.#serve(environment);
    this.#served.set(label, served);
    served.guard.environment = environment;
    served.usedAt = Date.now();
    return served;
  }

  /** Tells every node. */
  schemaChanged({ database }: WithDatabase): void {
    this.#parts.store.notices.send(`schema ${database}`);
  }

  copyOf({ projectId, database }: WithDatabase): Promise<Copy> {
    return this.#parts.files.whileCopying(projectId, () => this.#parts.engine.copy(database));
  }

  snapshot(environment: WithDatabase, note: SnapshotNote): Promise<StoredSnapshot> {
    const { snapshots, engine } = this.#parts;
    return snapshots.take(environment, note, this.open(environment), engine.image(environment.database));
  }

  /** Makes a database that no environment has yet, empty or of the copy. Hold the project's lock until one has. */
  async make(projectId: string, copy?: Copy): Promise<string> {
    const id = `${projectId}-${randomBytes(4).toString("hex")}`;
    await this.#parts.engine.create(id, copy);
    return id;
  }

  /** What points an environment to another database. The one before is kept until `finishReplacing` has its snapshot. */
  replacing(
    environment: Environment,
    database: string | null,
    note: SnapshotNote,
  ): Partial<EnvironmentState> {
    return {
      database,
      origin: null,
      retired: environment.database ? { database: environment.database, note } : null,
    };
  }

  /** Gives an environment this copy as its database, or an empty one. `alongside` is in the same transaction. */
  async replace(
    place: Place,
    copy: Copy | undefined,
    note: SnapshotNote,
    alongside?: (transaction: Database) => Promise<void>,
  ): Promise<WithDatabase> {
    const { environments, store, logs } = this.#parts;
    await this.finishReplacing(place);
    const environment = await environments.of(place.projectId, place.kind);
    const database = await this.make(place.projectId, copy);
    await store.database.transaction().execute(async (transaction) => {
      await environments.change(place, this.replacing(environment, database, note), transaction);
      await alongside?.(transaction);
    });
    environments.changed();
    await this.finishReplacing(place).catch((error) => {
      const message = `The replaced database is kept as it is, until it can be stored as a snapshot: ${messageOf(error)}`;
      logs.add(place, { source: "backend", level: "error", message });
    });
    return { ...environment, database, origin: null };
  }

  /** Taken after the change, the snapshot also has what was written up to its last moment. */
  async finishReplacing(place: Place): Promise<void> {
    const { environments, engine, snapshots } = this.#parts;
    const environment = await environments.of(place.projectId, place.kind);
    if (environment.retired) {
      const { database, note } = environment.retired;
      await this.snapshot({ ...environment, database }, note);
      await environments.change(place, { retired: null });
      await engine.remove(database);
      await snapshots.prune(place);
    }
  }

  /** Removes the files that no database or snapshot of the project names. */
  sweepFiles(projectId: string, graceMs?: number): Promise<number> {
    const { environments, snapshots, files, engine } = this.#parts;
    const named = async () => {
      const lists: string[][] = [];
      for (const kind of KINDS) {
        const environment = await environments.of(projectId, kind);
        for (const id of databasesOf(environment)) {
          lists.push(await versionsIn(engine.open(id)));
        }
        for (const snapshot of await snapshots.of(environment)) {
          lists.push(await snapshots.filesOf(projectId, snapshot));
        }
      }
      return new Set(lists.flat());
    };
    return files.sweep(projectId, named, graceMs);
  }

  /** Removes those that a crash left before an environment pointed to them. An unknown project's stay: they may be all that is left of it. */
  async removeStrays(): Promise<number> {
    const { engine, environments, store } = this.#parts;
    let removed = 0;
    for (const [projectId, ids] of Map.groupBy(await engine.list(), (id) => id.slice(0, 36))) {
      await environments.withLock(projectId, async () => {
        const known = await store.database
          .selectFrom("projects")
          .select("format")
          .where("id", "=", projectId)
          .executeTakeFirst();
        const used = (await Promise.all(KINDS.map((kind) => environments.of(projectId, kind)))).flatMap(
          databasesOf,
        );
        for (const id of (known?.format ?? 1) > 1 ? ids.filter((each) => !used.includes(each)) : []) {
          await engine.remove(id);
          removed += 1;
        }
      });
    }
    return removed;
  }

  async removeAll(projectId: string): Promise<void> {
    const { engine } = this.#parts;
    this.#forgetWhere(({ database }) => database.startsWith(projectId));
    for (const id of (await engine.list()).filter((each) => each.startsWith(projectId))) {
      await engine.remove(id);
    }
  }

  /** Sockets of a site that was taken offline must not go on hearing its rows. */
  closeSockets(place: Place): void {
    this.#served.get(labelOf(place))?.api.realtime.close();
  }

  close(): Promise<void> {
    clearInterval(this.#timer);
    this.#forgetWhere(() => true);
    return this.#parts.engine.close();
  }

  #serve(environment: WithDatabase): Served {
    const { files, logs, rates, usage, peers, limits, store } = this.#parts;
    const database = this.open(environment);
    const guard = new AppGuard(environment, { database, defaults: limits, rates, usage });
    const api = new AppApi({
      database,
      guard,
      background: {
        send: async (requests) => (await this.background?.send(environment, requests)) ?? [],
        jobsChanged: () => this.background?.jobsChanged(environment),
      },
      pace: this.#pace.forApp(),
      keys: this.keysOf(environment),
      files: files.of(environment.projectId),
      log: (entry) => logs.add(environment, entry),
      link: (realtime) => peers.link(environment.database, realtime),
    });
    const stopListening = store.notices.on(`schema ${environment.database}`, () => api.schemaChanged());
    return { api, guard, database: environment.database, usedAt: Date.now(), stopListening };
  }

  /** Clients connect again, and so reach the database that took this one's place. */
  #closeStaleSockets(): void {
    for (const served of [...this.#served.values()].filter(({ api }) => api.realtime.hasSockets)) {
      const { projectId, kind } = served.guard.environment;
      this.#parts.environments.recent(projectId, kind).then(
        ({ database }) => database === served.database || this.#forgetWhere((each) => each === served),
        () => {},
      );
    }
  }

  #forgetWhere(matches: (served: Served) => boolean): void {
    for (const [label, served] of [...this.#served].filter(([, each]) => matches(each))) {
      this.#served.delete(label);
      served.stopListening();
      served.api.realtime.close();
    }
  }
}

export function databasesOf({ database, retired }: Environment): string[] {
  return [database, retired?.database].flatMap((id) => id ?? []);
}
