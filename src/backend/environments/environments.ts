import { sql } from "kysely";
import type { AppLimits, EnvironmentKind, SignInName } from "../../api/backend.ts";
import type { Database } from "../../platform/store/database.ts";
import { Remembered } from "../../platform/store/remembered.ts";
import type { Store } from "../../platform/store/store.ts";
import { type Lock, Turns } from "../../platform/store/turns.ts";
import type { SnapshotNote } from "./snapshots.ts";

/** Sent after any change to what a visitor's request depends on. */
export const APPS_CHANGED = "apps";

export type Connection =
  | { mode: "embedded" }
  | { mode: "paste"; url: string; anonKey: string }
  | { mode: "oauth"; url: string; anonKey: string; projectRef: string };

export const EMBEDDED: Connection = { mode: "embedded" };

/** What is known of one hosted database, by its URL. */
export type HostedState = {
  /** By version, a digest of each migration that it was sent, or that its owner said they ran. */
  migrations: Record<string, string>;
  /** A hash for each function and secret that it was sent. */
  functions: Record<string, string>;
  secrets: Record<string, string>;
};

export type EnvironmentState = {
  connection: Connection;
  /** Live's owner has chosen this one, which the next publish moves to. */
  next: Connection | null;
  isPublished: boolean;
  /** The embedded database's id, from its first use on. */
  database: string | null;
  /** What the embedded database must get before its next use: a copy of live, or a commit's migrations. */
  origin: "live" | { commit: string } | null;
  /** A database that was replaced. It stays until its snapshot is stored. */
  retired: { database: string; note: SnapshotNote } | null;
  keyName: string;
  confirmEmail: boolean;
  /** Null leaves it to whether the app's code signs guests in. */
  guests: boolean | null;
  /** Encrypted: the app's own mail server, and the variables and secrets that the last publish put in force. */
  smtp: string | null;
  values: Record<string, string> | null;
  /** Those that are switched on. The client's secret is encrypted. */
  providers: Partial<
    Record<SignInName, { client?: { clientId: string; sealed: string; callbackUrl: string } }>
  >;
  limits: Partial<AppLimits>;
  hosted: Record<string, HostedState>;
  /** Versions that were committed for a hosted preview, and that it may still lack. */
  owed: string[];
  /** The URL of the hosted project that live's customers are being copied to. */
  filling: string | null;
};

export type Place = { projectId: string; kind: EnvironmentKind };

/** The preview or live of one project. Each has its own database, users, files, keys, mail, logs and functions. */
export type Environment = Place & EnvironmentState;

export const labelOf = ({ projectId, kind }: Place): string => `${projectId} ${kind}`;

export const isSameDatabase = (a: Connection, b: Connection): boolean =>
  ("url" in a && a.url) === ("url" in b && b.url);

export function hostedStateOf({ hosted }: Environment, url: string): HostedState {
  return hosted[url] ?? { migrations: {}, functions: {}, secrets: {} };
}

function defaultsOf({ projectId, kind }: Place): EnvironmentState {
  return {
    connection: EMBEDDED,
    next: null,
    isPublished: false,
    database: null,
    origin: null,
    retired: null,
    keyName: kind === "preview" ? projectId : `${projectId} live`,
    confirmEmail: false,
    guests: null,
    smtp: null,
    values: null,
    providers: {},
    limits: {},
    hosted: {},
    owed: [],
    filling: null,
  };
}

export class Environments {
  readonly #store: Store;
  readonly #remembered: Remembered<Environment>;
  readonly #turns = new Turns();

  constructor(store: Store) {
    this.#store = store;
    this.#remembered = new Remembered(store.notices, APPS_CHANGED);
  }

  async of(projectId: string, kind: EnvironmentKind): Promise<Environment> {
    const query = this.#store.database.selectFrom("environments").select("state");
    const row = await query.where("project_id", "=", projectId).where("kind", "=", kind).executeTakeFirst();
    return {
      projectId,
      kind,
      ...defaultsOf({ projectId, kind }),
      ...(row?.state as Partial<EnvironmentState>),
    };
  }

  /** For visitors' requests. A change on another node may take a moment to show. */
  recent(projectId: string, kind: EnvironmentKind): Promise<Environment> {
    return this.#remembered.get(labelOf({ projectId, kind }), () => this.of(projectId, kind));
  }

  /** Inside a `transaction`, the caller says `changed` once that has ended. */
  async change(
    { projectId, kind }: Place,
    change: Partial<EnvironmentState>,
    transaction?: Database,
  ): Promise<void> {
    await (transaction ?? this.#store.database)
      .insertInto("environments")
      .values({ project_id: projectId, kind, state: JSON.stringify(change) })
      .onConflict((conflict) =>
        conflict
          .columns(["project_id", "kind"])
          .doUpdateSet({ state: sql`environments.state || excluded.state` }),
      )
      .execute();
    if (!transaction) {
      this.changed();
    }
  }

  async changeHosted(
    place: Place,
    url: string,
    change: (known: HostedState) => Partial<HostedState>,
  ): Promise<void> {
    const environment = await this.of(place.projectId, place.kind);
    const known = hostedStateOf(environment, url);
    await this.change(place, { hosted: { ...environment.hosted, [url]: { ...known, ...change(known) } } });
  }

  changed(): void {
    this.#store.notices.send(APPS_CHANGED);
  }

  /** Runs `work` while nothing else, on any node, changes the schema of a project's databases or replaces one. */
  withLock<Outcome>(projectId: string, work: (lock: Lock) => Promise<Outcome>): Promise<Outcome> {
    return this.#turns.take(projectId, () => this.#store.locks.take(`database ${projectId}`, work));
  }

  idle(): Promise<void> {
    return this.#turns.idle();
  }
}
