import { LRUCache } from "lru-cache";
import { PreviewError } from "../platform/errors.ts";
import { sweepTempFolders } from "../platform/sandbox/owned-folders.ts";
import { Sandbox } from "../platform/sandbox/sandbox.ts";
import type { Template } from "../projects/templates.ts";
import type { Tree } from "../projects/tree.ts";
import type { App } from "./app.ts";
import {
  type Build,
  type Builder,
  type BuildMode,
  buildFailure,
  type Outline,
  type ProductionBuild,
  type ProductionOptions,
  type Site,
  type SourceFault,
} from "./builder.ts";
import { type Collected, collectCache } from "./cache/collect.ts";
import { againIfDeleted, markUsed, relyingOn } from "./cache/entries.ts";
import { Drafts } from "./drafts.ts";
import { OwnViteBuilder } from "./own-tools/own-vite-builder.ts";
import { Installs } from "./packages/installs.ts";
import { withManifest } from "./packages/update-lockfile.ts";
import { type BuildPlan, planFor, planOf } from "./plan.ts";
import { Outliners } from "./sandboxed/outliners.ts";
import { SandboxBuilder } from "./sandboxed/sandbox-builder.ts";
import { serveApp } from "./serve.ts";
import { SharedWork } from "./shared-work.ts";
import { ViteBuilder } from "./vite/vite-builder.ts";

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
  readonly #builders: Record<BuildPlan["kind"], Builder>;
  readonly #installs: Installs;
  readonly #outliners: Outliners;
  readonly #env: NodeJS.ProcessEnv;
  readonly #plans = new WeakMap<Tree, { template: Template; plan: BuildPlan }>();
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
    this.#env = env;
    const { sandbox } = this;
    const installs = new Installs(cacheDir, env);
    const outliners = new Outliners(idleMs);
    const vite = new ViteBuilder({ cacheDir, installs, idleMs });
    this.#installs = installs;
    this.#outliners = outliners;
    this.#builders = {
      fast: vite,
      server: new SandboxBuilder({ sandbox, installs, outliners, servers: { ...SERVERS, ...servers } }),
      vite: new OwnViteBuilder({ sandbox, installs, outliners, typeChecker: vite, idleMs }),
    };
  }

  /** Why this host can't build the template's apps, with the fix. */
  async unavailable(template: Template, plan?: BuildPlan): Promise<string | undefined> {
    return this.#builderOf({ template, plan }).unavailable?.();
  }

  /** Installs and bundles a template's packages, unless the cache folder has them. */
  prepare(template: Template): Promise<void> {
    return this.#builderOf({ template }).prepare(template);
  }

  /** Starts the bundler and the type checker, or keeps them awake. */
  async warm(template: Template): Promise<void> {
    await this.prepare(template);
    await this.#builderOf({ template }).warm(template);
  }

  /** Gets an app's own tools ready for its next build. False if it has none, and its template's serve. */
  async keepWarm(app: App): Promise<boolean> {
    const own = await this.#planned(app);
    await (own.plan?.tools && this.#builderOf(own).keepWarm?.(own));
    return own.plan?.tools !== undefined;
  }

  /**
   * Installs what the app's package.json adds to its template, and rejects if that fails or if one of
   * `names` (by default, all that it adds) can't run in a browser.
   */
  async preparePackages(app: App, signal: AbortSignal, names?: string[]): Promise<void> {
    const own = await this.#planned(app);
    return this.#builderOf(own).preparePackages(own, signal, names);
  }

  /** The changes that give a tree this package.json, and a lockfile that fits it. */
  withManifest(tree: Tree, manifest: string | Buffer, signal: AbortSignal): ReturnType<typeof withManifest> {
    return withManifest(tree, manifest, { env: this.#env, signal });
  }

  /**
   * With no signal, the app is taken for work in progress: a slow build of it may be dropped for a newer
   * one of the same project, and then has no site.
   */
  async build(app: App, signal?: AbortSignal): Promise<Build> {
    const own = await this.#planned(app);
    const key = this.#key(own, "production");
    if (signal) {
      this.#drafts.yieldTo(app.projectId, key);
    } else if (own.plan?.recipe && !this.#builds.has(key)) {
      return this.#drafts.build(app.projectId, key, (draft) => this.#build(own, draft));
    }
    return this.#build(own, signal);
  }

  async buildForProduction(app: App, options: ProductionOptions): Promise<ProductionBuild> {
    const own = await this.#planned({ ...app, isPublished: true });
    await this.withSite(own, options, async () => {});
    const files = await this.#builderOf(own).buildStatic?.(own, options);
    if (!files) {
      return { kind: "server" };
    }
    const isMap = (path: string) => path.endsWith(".map") && !app.tree.files.has(`public/${path}`);
    const maps = [...files].flatMap(([path, bytes]) =>
      isMap(path) && /js\.map$/.test(path) ? [[path.slice(0, -4), bytes] as const] : [],
    );
    return {
      kind: "static",
      files: new Map([...files].filter(([path]) => !isMap(path))),
      maps: new Map(maps),
      spaFallback: true,
    };
  }

  /** The pages that a visitor can open by address alone, and why the app doesn't build, if it doesn't. */
  async describe(app: App): Promise<{ pages: string[]; faults: SourceFault[] }> {
    try {
      const built = await this.#build(await this.#planned(app));
      const pages = new Set(["/", ...built.outline.routes.filter((route) => !/[:*]/.test(route))]);
      return { pages: [...pages], faults: built.site ? [] : faultsOf(built) };
    } catch (error) {
      if (error instanceof PreviewError) {
        return { pages: [], faults: [{ message: error.message }] };
      }
      throw error;
    }
  }

  async checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]> {
    const own = await this.#planned(app);
    return this.#builderOf(own).checkTypes(own, signal);
  }

  async serve(
    app: App,
    request: Request,
    options: { studioOrigins?: string[]; head?: string } = {},
  ): Promise<Response> {
    const own = await this.#planned({ ...app, isPublished: !options.studioOrigins });
    const build = async () => {
      try {
        const built = await this.#build(own);
        return { site: built.site, faults: faultsOf(built) };
      } catch (error) {
        if (error instanceof PreviewError) {
          return { faults: [{ message: error.message }] };
        }
        throw error;
      }
    };
    return serveApp(own, request, { ...options, build });
  }

  /**
   * Keeps the app's build in the cache while `use` runs, and rejects if the app doesn't build. `built` has
   * the plan that built it, which says whether there is a server.
   */
  withSite<T>(
    app: App,
    { signal, mode }: { signal?: AbortSignal; mode?: BuildMode },
    use: (site: Site, outline: Outline, built: App) => Promise<T>,
  ): Promise<T> {
    return againIfDeleted(async () => {
      const own = await this.#planned(app);
      const build = await this.#build(own, signal, mode);
      if (!build.site) {
        throw buildFailure(faultsOf(build));
      }
      return relyingOn(build.entries, use(build.site, build.outline, own));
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
    this.#installs.close();
    await Promise.all([this.#outliners, ...Object.values(this.#builders)].map((part) => part.close()));
  }

  /** With no sandbox, the template's plan does what it can. */
  async #planned(app: App): Promise<App> {
    const { template, tree } = app;
    const known = this.#plans.get(tree);
    const plan = known?.template === template ? known.plan : planFor(template, tree);
    this.#plans.set(tree, { template, plan });
    const canRun = !plan.tools || (await this.sandbox.check()).available;
    return { ...app, plan: canRun ? plan : planOf({ template }) };
  }

  #builderOf(app: Pick<App, "template" | "plan">): Builder {
    return this.#builders[planOf(app).kind];
  }

  #key(app: App, mode: BuildMode): string {
    return `${app.template.name} ${app.tree.id} ${this.#builderOf(app).variant?.(app, mode) ?? mode}`;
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
      this.#builderOf(app).build(app, mode, shared),
    );
    if (!build.isProvisional) {
      this.#builds.set(key, build);
    }
    return build;
  }
}
