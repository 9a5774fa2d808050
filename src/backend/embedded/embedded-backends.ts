import { rmSync } from "node:fs";
import { join } from "node:path";
import { RequestError } from "../../platform/errors.ts";
import { NodeGone, type Nodes } from "../../platform/nodes/nodes.ts";
import type { Store } from "../../platform/store/store.ts";
import type { AppBackend } from "../../preview/app.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import { type Backend, NotApplied } from "../backend.ts";
import { asHistory, MIGRATIONS, type Migration, sqlFilesIn } from "../migration-files.ts";
import { bucketStorage } from "./bucket-storage.ts";
import type { Clusters } from "./clusters.ts";
import { type DatabaseStorage, folderStorage } from "./database-storage.ts";
import { createGateway } from "./gateway.ts";
import type { Instance } from "./instance.ts";
import { keysOf } from "./keys.ts";
import type { WireRequest, WireResponse } from "./messages.ts";
import { type Place, Pool } from "./pool.ts";

type Parts = { store: Store; nodes: Nodes; dir: string; clusters: Clusters; serviceKey: string };

/** `earlier` are the migrations in git, which the database gets first if it lacks them. */
type Order = { projectId: string; earlier: Migration[] };

const POOL = { maxRunning: 4, idleMs: 120_000 };

/** The databases that need no account, one for each project. */
export class EmbeddedBackends {
  readonly #parts: Parts;
  readonly #pool: Pool;
  readonly #storage: DatabaseStorage;
  readonly #gateway = createGateway();
  readonly #migrationsIn = new WeakMap<Tree, Migration[]>();
  readonly #removed = new Set<string>();
  readonly #serve;
  readonly #apply;
  readonly #tracked;

  constructor(parts: Parts) {
    const { store, nodes, dir, clusters } = parts;
    this.#parts = parts;
    this.#pool = new Pool(clusters, POOL);
    this.#storage = store.shared ? bucketStorage(store, nodes.ownId) : folderStorage(nodes.ownId);
    this.#serve = this.#atHome("serve", (instance, request: WireRequest) => instance.serve(request));
    this.#apply = this.#atHome("migrate", (instance, migration: Migration) => instance.apply(migration));
    this.#tracked = this.#atHome("list migrations", async ({ applied }, _: null) => [...applied]);
    rmSync(join(dir, "scratch"), { recursive: true, force: true });
  }

  of(project: Project): Backend {
    const projectId = project.id;
    const atHead = async () => this.#files(await treeAt(project, await project.repository.head()));
    return {
      mode: "embedded",
      target: "embedded",
      doubtMs: 0,
      forVisitors: () =>
        this.#proxy(projectId, async (request) =>
          this.#serve({ projectId, earlier: await atHead() }, request),
        ),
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

  export(projectId: string, take: (part: Buffer, index: number) => Promise<void>): Promise<void> {
    const dir = this.#dirOf(projectId);
    return this.#pool.whileStopped(dir, () => this.#storage.export(projectId, dir, take));
  }

  import(projectId: string, parts: AsyncIterable<Buffer>): Promise<void> {
    return this.#storage.import(projectId, this.#dirOf(projectId), parts);
  }

  async remove({ id }: Pick<Project, "id">): Promise<void> {
    this.#removed.add(id);
    await this.#pool.remove(this.#dirOf(id));
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  /** Makes `work` run on the node that has the database. This node takes over from one that is gone. */
  #atHome<Input, Output>(name: string, work: (instance: Instance, input: Input) => Promise<Output>) {
    const runOn = this.#parts.nodes.procedure(`database: ${name}`, ([order, input]: [Order, Input]) =>
      this.#use(order, (instance) => work(instance, input)),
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

  async #use<Result>({ projectId, earlier }: Order, work: (instance: Instance) => Promise<Result>) {
    if (this.#removed.has(projectId)) {
      throw new RequestError(404, "project_not_found", "This project was deleted.");
    }
    return this.#pool.use(this.#place(projectId), async (instance) => {
      await instance.catchUp(earlier);
      return work(instance);
    });
  }

  #proxy(projectId: string, serve: (request: WireRequest) => Promise<WireResponse>): AppBackend {
    return {
      kind: "proxied",
      anonKey: keysOf(this.#parts.serviceKey, projectId).anonKey,
      fetch: async (request) => this.#gateway.fetch(request, { serve }),
    };
  }

  #files(tree: Tree): Migration[] {
    const files = this.#migrationsIn.get(tree) ?? sqlFilesIn(tree, MIGRATIONS);
    this.#migrationsIn.set(tree, files);
    return files;
  }

  #dirOf(projectId: string): string {
    return join(this.#parts.dir, projectId);
  }

  #place(projectId: string): Place {
    const dir = this.#dirOf(projectId);
    return {
      isScratch: false,
      dir,
      replica: this.#storage.replica(projectId, dir),
      ...keysOf(this.#parts.serviceKey, projectId),
    };
  }
}
