import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { RequestError } from "../../errors.ts";
import type { AppBackend } from "../../preview/app.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import { deriveKey } from "../../store/cipher.ts";
import type { Backend } from "../backend.ts";
import { asHistory, MIGRATIONS, type Migration, sqlFilesIn } from "../migration-files.ts";
import { Clusters } from "./clusters.ts";
import { createGateway } from "./gateway.ts";
import type { WireRequest } from "./messages.ts";
import { type Place, Pool, type PoolOptions } from "./pool.ts";

type Parts = Partial<PoolOptions> & { dir: string; cacheDir: string; serviceKey: string };

const WARM_UP: WireRequest = { url: "http://localhost/auth/v1/health", method: "GET", headers: [] };

/** The databases that need no account: one for each project, and a scratch copy of its schema for checks. */
export class EmbeddedBackends {
  readonly #parts: Parts;
  readonly #pool: Pool;
  readonly #gateway = createGateway();
  readonly #migrationsIn = new WeakMap<Tree, Migration[]>();
  readonly #removed = new Set<string>();

  constructor(parts: Parts) {
    const { maxRunning = 4, idleMs = 120_000 } = parts;
    this.#parts = parts;
    this.#pool = new Pool(new Clusters(parts.cacheDir), { maxRunning, idleMs });
    rmSync(join(parts.dir, "scratch"), { recursive: true, force: true });
  }

  of(project: Project): Backend {
    const place = this.#place(project, false);
    const head = async () => treeAt(project, await project.repository.head());
    return {
      mode: "embedded",
      target: "embedded",
      doubtMs: 0,
      forVisitors: () => this.#proxy(project, place, head),
      forChecks: (tree) => this.#scratch(project, tree),
      readyForChecks: (tree) => this.#warmScratch(project, tree),
      history: async (files) => asHistory(files),
      inEffect: async (files) => files.map(({ version }) => version),
      tracked: async () =>
        existsSync(place.dir) ? this.#pool.use(place, async ({ applied }) => [...applied]) : [],
      apply: ({ migration, earlier }) =>
        this.#pool.use(place, async (instance) => {
          await instance.catchUp(earlier);
          await instance.apply(migration);
          return { version: migration.version, status: "applied" };
        }),
      async adopt() {
        const message = "SQL can't be run by hand on the embedded database. Approve it instead.";
        throw new RequestError(409, "not_hosted", message);
      },
    };
  }

  async remove(project: Project): Promise<void> {
    this.#removed.add(project.id);
    await Promise.all(
      [false, true].map((isScratch) => this.#pool.remove(this.#place(project, isScratch).dir)),
    );
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  /** A check's sign-ups and writes are thrown away, and it never shows an agent a real row. */
  #scratch(project: Project, tree: Tree): AppBackend {
    void this.#warmScratch(project, tree);
    return this.#proxy(project, this.#place(project, true), async () => tree);
  }

  /** An app with no migration is unlikely to call its database, and so doesn't start one. */
  async #warmScratch(project: Project, tree: Tree): Promise<void> {
    if (this.#files(tree).length > 0) {
      // A failure comes again, to the request that needs the database.
      await this.#serve(project, this.#place(project, true), tree, WARM_UP).catch(() => undefined);
    }
  }

  #proxy(project: Project, place: Place, tree: () => Promise<Tree>): AppBackend {
    const serve = async (request: WireRequest) => this.#serve(project, place, await tree(), request);
    return {
      kind: "proxied",
      anonKey: place.anonKey,
      fetch: async (request) => this.#gateway.fetch(request, { serve }),
    };
  }

  async #serve(project: Project, place: Place, tree: Tree, request: WireRequest) {
    if (this.#removed.has(project.id)) {
      throw new RequestError(404, "project_not_found", "This project was deleted.");
    }
    return this.#pool.use(place, async (instance) => {
      await instance.catchUp(this.#files(tree));
      return instance.serve(request);
    });
  }

  #files(tree: Tree): Migration[] {
    const files = this.#migrationsIn.get(tree) ?? sqlFilesIn(tree, MIGRATIONS);
    this.#migrationsIn.set(tree, files);
    return files;
  }

  #place({ id }: Project, isScratch: boolean): Place {
    const { dir, serviceKey } = this.#parts;
    const secret = (purpose: string) => deriveKey(serviceKey, `${purpose} ${id}`).toString("hex");
    return {
      isScratch,
      dir: isScratch ? join(dir, "scratch", id) : join(dir, id),
      jwtSecret: secret(isScratch ? "scratch sessions" : "sessions"),
      anonKey: `sb_publishable_${secret("anon key").slice(0, 32)}`,
    };
  }
}
