import { join } from "node:path";
import { RequestError } from "../../platform/errors.ts";
import { NodeGone, type Nodes } from "../../platform/nodes/nodes.ts";
import type { Store } from "../../platform/store/store.ts";
import type { SocketEnd } from "../../preview/app.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import { type Backend, NotApplied, queryFailed } from "../backend.ts";
import { asHistory, MIGRATIONS, type Migration, sqlFilesIn } from "../migration-files.ts";
import type { AppLogs } from "../owner/app-logs.ts";
import { Realtime } from "../realtime/realtime.ts";
import { onceOpen, socketRelay } from "../realtime/socket-relay.ts";
import { announcing, answer, type Use } from "./answer.ts";
import { bucketStorage } from "./bucket-storage.ts";
import type { Clusters } from "./clusters.ts";
import { type DatabaseStorage, folderStorage } from "./database-storage.ts";
import type { Instance } from "./instance.ts";
import { keysOf } from "./keys.ts";
import type { Keys, WireRequest, WireResponse } from "./messages.ts";
import { Pool } from "./pool.ts";
import { type SnapshotBudget, Snapshots, type StoredSnapshot } from "./snapshots.ts";

type Parts = {
  store: Store;
  nodes: Nodes;
  dir: string;
  clusters: Clusters;
  serviceKey: string;
  logs: AppLogs;
  maxRunning: number;
  budget: SnapshotBudget;
};

/** `earlier` are the migrations in git, which the database gets first if it lacks them. */
type Order = { projectId: string; earlier: Migration[] };

const IDLE_MS = 120_000;

/** The databases that need no account, one for each project. */
export class EmbeddedBackends {
  readonly snapshots: Snapshots;
  readonly #parts: Parts;
  readonly #pool: Pool;
  readonly #storage: DatabaseStorage;
  readonly #migrationsIn = new WeakMap<Tree, Migration[]>();
  /** Only of the projects that have an open socket. */
  readonly #realtime = new Map<string, Realtime>();
  readonly #removed = new Set<string>();
  readonly #serve;
  readonly #query;
  readonly #apply;
  readonly #tracked;
  readonly #keep;
  readonly #restore;
  readonly #openSocket;

  constructor(parts: Parts) {
    const { store, nodes, clusters, maxRunning, budget } = parts;
    this.#parts = parts;
    this.snapshots = new Snapshots(store, budget);
    this.#pool = new Pool(clusters, { maxRunning, idleMs: IDLE_MS });
    this.#storage = store.shared ? bucketStorage(store, nodes.ownId) : folderStorage(nodes.ownId);
    this.#serve = this.#atHome("serve", (order, request: WireRequest) =>
      answer(() => this.#realtimeOf(order.projectId), this.#use(order), request),
    );
    this.#query = this.#atHome("query", (order, sql: string) =>
      announcing(
        () => this.#realtimeOf(order.projectId),
        this.#use(order),
        (instance) => instance.run("query", { sql, as: "owner" }),
      ),
    );
    this.#apply = this.#atHome("migrate", (order, migration: Migration) =>
      this.#use(order)(async (instance) => {
        const snapshot = await this.#snapshot(order, instance, migration);
        await instance.apply(migration).catch(async (error) => {
          await (snapshot && error instanceof NotApplied && this.snapshots.remove(order.projectId, snapshot));
          throw error;
        });
        await this.snapshots.prune(order.projectId);
      }),
    );
    this.#tracked = this.#atHome("list migrations", (order, _: null) =>
      this.#use(order)(async ({ applied }) => [...applied]),
    );
    this.#keep = this.#atHome("snapshot", ({ projectId }, migrations: Migration[]) =>
      this.#use({ projectId, earlier: [] })(() =>
        this.snapshots.take(projectId, this.#dirOf(projectId), { before: "restore", migrations }),
      ),
    );
    this.#restore = this.#atHome("restore", ({ projectId }, snapshot: StoredSnapshot) =>
      this.#pool.whileStopped(this.#dirOf(projectId), () =>
        this.import(projectId, this.snapshots.read(projectId, snapshot)),
      ),
    );
    this.#openSocket = socketRelay(nodes, ({ projectId, url }, client) => {
      const realtime = this.#realtimeOf(projectId);
      this.#realtime.set(projectId, realtime);
      return realtime.connect(url, client);
    });
  }

  of(project: Project): Backend {
    const projectId = project.id;
    return {
      mode: "embedded",
      target: "embedded",
      doubtMs: 0,
      query: async (sql) => {
        const { rows, affected, failure } = await this.#query(await this.#atHead(project), sql);
        return failure ? Promise.reject(queryFailed(failure)) : { rows, affected };
      },
      history: async (files) => asHistory(files),
      scratchHistory: async (files) => asHistory(files),
      inEffect: async (files) => files.map(({ version }) => version),
      tracked: async () =>
        (await this.#storage.exists(projectId, this.#dirOf(projectId)))
          ? this.#tracked({ projectId, earlier: [] }, null)
          : [],
      apply: async ({ migration: { version, name, sql }, earlier }) => {
        await this.#apply({ projectId, earlier }, { version, name, sql }).catch((error) => {
          // An error from another node arrives without its class.
          const isRefusal = error instanceof RequestError && error.code === "migration_failed";
          throw isRefusal ? new NotApplied(error.status, error.code, error.message) : error;
        });
        return { version, status: "applied" };
      },
      async adopt() {
        const message = "SQL can't be run by hand on the embedded database. Approve it instead.";
        throw new RequestError(409, "not_hosted", message);
      },
    };
  }

  keysOf(projectId: string): Keys {
    return keysOf(this.#parts.serviceKey, projectId);
  }

  async serve(project: Project, request: WireRequest): Promise<WireResponse> {
    return this.#serve(await this.#atHead(project), request);
  }

  /** Joins a client to the project's Realtime, on whichever node that is. */
  openSocket(project: Project, url: string, client: SocketEnd): SocketEnd {
    const open = async () => {
      const order = await this.#atHead(project);
      // Pushed migrations may have published a table. This also finds a node that is there.
      await this.#tracked(order, null);
      return this.#openSocket(await this.#storage.homeOf(project.id), { projectId: project.id, url }, client);
    };
    return onceOpen(open(), client);
  }

  /** So that a restore can be undone. */
  async keepBeforeRestore(projectId: string, migrations: Migration[]): Promise<void> {
    await this.#keep({ projectId, earlier: [] }, migrations);
  }

  async restore(projectId: string, snapshot: StoredSnapshot): Promise<void> {
    await this.#restore({ projectId, earlier: [] }, snapshot);
    await this.snapshots.prune(projectId);
  }

  export(projectId: string, take: (part: Buffer, index: number) => Promise<void>): Promise<void> {
    const dir = this.#dirOf(projectId);
    return this.#pool.whileStopped(dir, () => this.#storage.export(projectId, dir, take));
  }

  import(projectId: string, parts: AsyncIterable<Buffer>): Promise<void> {
    return this.#storage.import(projectId, this.#dirOf(projectId), parts);
  }

  async remove({ id }: Pick<Project, "id">): Promise<void> {
    this.#removed.add(id);
    this.#realtime.get(id)?.close();
    await this.#pool.remove(this.#dirOf(id));
  }

  close(): Promise<void> {
    for (const realtime of this.#realtime.values()) {
      realtime.close();
    }
    return this.#pool.close();
  }

  /** Makes `work` run on the node that has the database. This node takes over from one that is gone. */
  #atHome<Input, Output>(name: string, work: (order: Order, input: Input) => Promise<Output>) {
    const runOn = this.#parts.nodes.procedure(`database: ${name}`, ([order, input]: [Order, Input]) =>
      work(order, input),
    );
    return async (order: Order, input: Input): Promise<Output> => {
      const home = await this.#storage.homeOf(order.projectId);
      try {
        return await runOn(home, [order, input]);
      } catch (error) {
        if (!(error instanceof NodeGone) || error.mayHaveActed) {
          throw error;
        }
        return runOn(await this.#storage.homeOf(order.projectId, home), [order, input]);
      }
    };
  }

  #use(order: Order): Use {
    const { projectId, earlier } = order;
    return async (work) => {
      if (this.#removed.has(projectId)) {
        throw new RequestError(404, "project_not_found", "This project was deleted.");
      }
      const dir = this.#dirOf(projectId);
      const place = { dir, replica: this.#storage.replica(projectId, dir), ...this.keysOf(projectId) };
      return this.#pool.use(place, async (instance) => {
        await instance.catchUp(earlier, async (file) => {
          await this.#snapshot(
            { projectId, earlier: earlier.slice(0, earlier.indexOf(file)) },
            instance,
            file,
          );
          await this.snapshots.prune(projectId);
        });
        return work(instance);
      });
    };
  }

  /** A database that has had no migration has no table to lose. */
  async #snapshot(
    { projectId, earlier }: Order,
    { applied }: Instance,
    { name }: Migration,
  ): Promise<string | undefined> {
    if (applied.length === 0) {
      return undefined;
    }
    const id = await this.snapshots.take(projectId, this.#dirOf(projectId), {
      before: name,
      migrations: earlier,
    });
    if (!id) {
      const message = `No snapshot was kept before ${name}: the database is larger than snapshotBytes in storage.json.`;
      this.#parts.logs.add(projectId, { source: "backend", level: "warn", message });
    }
    return id;
  }

  /** Looked up at each use, because the first subscriber may come while a write waits for its turn. */
  #realtimeOf(projectId: string): Realtime {
    return (
      this.#realtime.get(projectId) ??
      new Realtime({
        keys: this.keysOf(projectId),
        use: this.#use({ projectId, earlier: [] }),
        log: (message) => this.#parts.logs.add(projectId, { source: "backend", level: "error", message }),
        onEmpty: () => this.#realtime.delete(projectId),
      })
    );
  }

  async #atHead(project: Project): Promise<Order> {
    const tree = await treeAt(project, await project.repository.head());
    const earlier = this.#migrationsIn.get(tree) ?? sqlFilesIn(tree, MIGRATIONS);
    this.#migrationsIn.set(tree, earlier);
    return { projectId: project.id, earlier };
  }

  #dirOf(projectId: string): string {
    return join(this.#parts.dir, projectId);
  }
}
