import { LRUCache } from "lru-cache";
import { sweepTempFolders } from "../platform/sandbox/owned-folders.ts";
import { Sandbox } from "../platform/sandbox/sandbox.ts";
import type { Template } from "../projects/templates.ts";
import type { App } from "./app.ts";
import {
  type Build,
  type Builder,
  type BuildMode,
  buildFailure,
  type Outline,
  PreviewError,
  type ProductionBuild,
  type ProductionOptions,
  type Site,
  type SourceFault,
} from "./builder.ts";
import { type Collected, collectCache } from "./cache/collect.ts";
import { againIfDeleted, markUsed, relyingOn } from "./cache/entries.ts";
import { Drafts } from "./drafts.ts";
import { SandboxBuilder } from "./sandboxed/sandbox-builder.ts";
import { serveApp } from "./serve.ts";
import { SharedWork } from "./shared-work.ts";
import { ViteBuilder } from "./vite/vite-builder.ts";

export { PreviewError, type ProductionBuild };

export const IDLE_MS = 45_000;

const CACHE_BYTES = 24 * 1024 * 1024;
const SERVERS = { max: 6, idleMs: 120_000 };
const BYTES_PER_SYMBOL = 500;

export type PreviewsOptions = {
  cacheDir: string;
  /** Only PATH, STAGEWRIGHT_SANDBOX and npm's own settings are taken from it. */
  env?: NodeJS.ProcessEnv;
  /** How long the bundler and the type checker stay up unused. */
  idleMs?: number;
  /** How many apps' servers may run at once, and how long one stays up unused. */
  servers?: { max?: number; idleMs?: number };
};

function faultsOf({ outline, faults }: Build): SourceFault[] {
  return [...outline.importFaults, ...faults];
}

/** Builds and serves apps. A method that fails for a reason worth showing throws a PreviewError. */
export class Previews {
  readonly sandbox: Sandbox;
  readonly #builders: Record<Template["builder"], Builder>;
  readonly #cacheDir: string;
  readonly #building = new SharedWork<Build>();
  readonly #drafts = new Drafts();
  readonly #builds = new LRUCache<string, Build>({
    maxSize: CACHE_BYTES,
    dispose: ({ site }) => site?.release?.(),
    // A build too large for the cache still gets in, alone.
    sizeCalculation: ({ site, outline }) =>
      Math.min(CACHE_BYTES, (site?.bytes ?? 0) + (outline.symbols.size + 10) * BYTES_PER_SYMBOL),
  });

  constructor({ cacheDir, env = process.env, idleMs = IDLE_MS, servers }: PreviewsOptions) {
    this.sandbox = new Sandbox({ optOut: env.STAGEWRIGHT_SANDBOX === "none", searchPath: env.PATH });
    this.#cacheDir = cacheDir;
    this.#builders = {
      vite: new ViteBuilder({ cacheDir, env, idleMs }),
      sandbox: new SandboxBuilder({
        cacheDir,
        env,
        idleMs,
        sandbox: this.sandbox,
        servers: { ...SERVERS, ...servers },
      }),
    };
  }

  /** Why this host can't build the template's apps, with the fix. */
  async unavailable(template: Template): Promise<string | undefined> {
    return this.#builders[template.builder].unavailable?.();
  }

  /** Installs and bundles a template's packages, unless the cache folder has them. */
  prepare(template: Template): Promise<void> {
    return this.#builders[template.builder].prepare(template);
  }

  /** Starts the bundler and the type checker, or keeps them awake. */
  async warm(template: Template): Promise<void> {
    await this.prepare(template);
    await this.#builders[template.builder].warm(template);
  }

  /**
   * Installs what the app's package.json adds to its template, and rejects if that fails or if one of
   * `names` (by default, all that it adds) can't run in a browser.
   */
  preparePackages(app: App, signal: AbortSignal, names?: string[]): Promise<void> {
    return this.#builders[app.template.builder].preparePackages(app, signal, names);
  }

  /**
   * With no signal, the app is taken for work in progress: a slow build of it may be dropped for a newer
   * one of the same project, and then has no site.
   */
  build(app: App, signal?: AbortSignal): Promise<Build> {
    const key = this.#key(app, "production");
    if (signal) {
      this.#drafts.yieldTo(app.projectId, key);
    } else if (app.template.sandbox && !this.#builds.has(key)) {
      return this.#drafts.build(app.projectId, key, (draft) => this.#build(app, draft));
    }
    return this.#build(app, signal);
  }

  async buildForProduction(app: App, options: ProductionOptions): Promise<ProductionBuild> {
    await this.withSite(app, options, async () => {});
    const files = await this.#builders[app.template.builder].buildStatic?.(app, options);
    return files ? { kind: "static", files, spaFallback: true } : { kind: "server" };
  }

  checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]> {
    return this.#builders[app.template.builder].checkTypes(app, signal);
  }

  serve(app: App, request: Request, options: { studioOrigins?: string[] } = {}): Promise<Response> {
    const build = async () => {
      try {
        const built = await this.#build(app);
        return { site: built.site, faults: faultsOf(built) };
      } catch (error) {
        if (error instanceof PreviewError) {
          return { faults: [{ message: error.message }] };
        }
        throw error;
      }
    };
    return serveApp(app, request, { ...options, build });
  }

  /** Keeps the app's build in the cache while `use` runs. It rejects if the app doesn't build. */
  withSite<T>(
    app: App,
    { signal, mode }: { signal?: AbortSignal; mode?: BuildMode },
    use: (site: Site, outline: Outline) => Promise<T>,
  ): Promise<T> {
    return againIfDeleted(async () => {
      const build = await this.#build(app, signal, mode);
      if (!build.site) {
        throw buildFailure(faultsOf(build));
      }
      return relyingOn(build.entries, use(build.site, build.outline));
    });
  }

  /**
   * Shrinks the previews' share of the cache folder to the budget, as far as what is in use allows, and
   * removes what dead processes left there and in the temporary folder. The counts are of the cache alone.
   */
  async collect(budgetBytes: number): Promise<Collected> {
    await sweepTempFolders();
    return collectCache(this.#cacheDir, budgetBytes);
  }

  async close(): Promise<void> {
    await this.sandbox.close();
    await Promise.all(Object.values(this.#builders).map((builder) => builder.close()));
  }

  #key(app: App, mode: BuildMode): string {
    return `${app.template.name} ${app.tree.id} ${this.#builders[app.template.builder].variant?.(app) ?? mode}`;
  }

  async #build(app: App, signal?: AbortSignal, mode: BuildMode = "production"): Promise<Build> {
    const key = this.#key(app, mode);
    const cached = this.#builds.get(key);
    if (cached && (await markUsed(cached.entries))) {
      return cached;
    }
    if (this.#builds.peek(key) === cached) {
      this.#builds.delete(key);
    }
    const build = await this.#building.join(key, signal, (shared) =>
      this.#builders[app.template.builder].build(app, mode, shared),
    );
    if (!build.isProvisional) {
      this.#builds.set(key, build);
    }
    return build;
  }
}
