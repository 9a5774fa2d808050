import { LRUCache } from "lru-cache";
import { isStuck, type PageLog, type Viewport, type Visit } from "../browser/observations.ts";
import { Renderer, type Rendering, type Target } from "../browser/renderer.ts";
import { sweepTempFolders } from "../platform/sandbox/owned-folders.ts";
import { Sandbox } from "../platform/sandbox/sandbox.ts";
import type { Template } from "../projects/templates.ts";
import type { App } from "./app.ts";
import {
  type Build,
  type Builder,
  type BuildMode,
  buildFailure,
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

const CACHE_BYTES = 24 * 1024 * 1024;
const SERVERS = { max: 6, idleMs: 120_000 };
const BYTES_PER_SYMBOL = 500;

const BLANK_SITE: Site = {
  fetch: async () =>
    new Response("<!doctype html><p>Ready</p>", { headers: { "content-type": "text/html" } }),
  mapStack: async (stack) => ({ stack }),
  bytes: 0,
};

export type PreviewsOptions = {
  cacheDir: string;
  browserPath?: string;
  /** Only PATH, STAGEWRIGHT_SANDBOX and npm's own settings are taken from it. */
  env?: NodeJS.ProcessEnv;
  /** How long the browser, the bundler and the type checker stay up unused. */
  idleMs?: number;
  /** How many apps' servers may run at once, and how long one stays up unused. */
  servers?: { max?: number; idleMs?: number };
};

type PageOptions = { path?: string; signal?: AbortSignal };

function faultsOf({ outline, faults }: Build): SourceFault[] {
  return [...outline.importFaults, ...faults];
}

function hasShortenedError({ logs }: Visit): boolean {
  return logs.some(({ text }) => text.includes("Minified React error"));
}

/** Builds, serves and opens apps. A method that fails for a reason worth showing throws a PreviewError. */
export class Previews {
  readonly sandbox: Sandbox;
  readonly #builders: Record<Template["builder"], Builder>;
  readonly #renderer: Renderer;
  readonly #cacheDir: string;
  readonly #idleMs: number;
  readonly #building = new SharedWork<Build>();
  readonly #drafts = new Drafts();
  readonly #builds = new LRUCache<string, Build>({
    maxSize: CACHE_BYTES,
    dispose: ({ site }) => site?.release?.(),
    // A build too large for the cache still gets in, alone.
    sizeCalculation: ({ site, outline }) =>
      Math.min(CACHE_BYTES, (site?.bytes ?? 0) + (outline.symbols.size + 10) * BYTES_PER_SYMBOL),
  });

  constructor({ cacheDir, browserPath, env = process.env, idleMs = 45_000, servers }: PreviewsOptions) {
    this.sandbox = new Sandbox({ optOut: env.STAGEWRIGHT_SANDBOX === "none", searchPath: env.PATH });
    this.#cacheDir = cacheDir;
    this.#idleMs = idleMs;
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
    this.#renderer = new Renderer({ browserPath, idleMs });
  }

  get hasBrowser(): boolean {
    return this.#renderer.available;
  }

  /** Why this host can't build the template's apps, with the fix. */
  async unavailable(template: Template): Promise<string | undefined> {
    return this.#builders[template.builder].unavailable?.();
  }

  /** Installs and bundles a template's packages, unless the cache folder has them. */
  prepare(template: Template): Promise<void> {
    return this.#builders[template.builder].prepare(template);
  }

  /** Starts what the gates need. With `until`, it stays up until that signal aborts, however idle. */
  warm(template: Template, until?: AbortSignal): void {
    // Whatever fails here fails again, and is reported, when the gates need it.
    const wake = () => this.warmed(template).catch(() => {});
    void wake();
    if (until && !until.aborted) {
      const timer = setInterval(wake, this.#idleMs / 2).unref();
      until.addEventListener("abort", () => clearInterval(timer), { once: true });
    }
  }

  /** Like `warm`, for a caller that wants to wait. */
  async warmed(template: Template): Promise<void> {
    const app = { projectId: "", template, tree: template.tree };
    await this.prepare(template);
    await Promise.all([
      this.#builders[template.builder].warm(template),
      this.hasBrowser && this.#renderer.warm(app, () => this.#warmTarget(app)),
    ]);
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
    await this.#target(app, options.signal);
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

  /** Opens every static route in the browser. */
  async render(app: App, signal: AbortSignal): Promise<Rendering> {
    const { outline } = await this.build(app, signal);
    const crawl = (target: Target) => this.#renderer.crawl(target, outline.routes);
    const rendering = await this.#open(app, signal, crawl);
    if (!rendering.visits.some(hasShortenedError)) {
      return rendering;
    }
    const explained = await this.#open(app, signal, crawl, "development");
    const visits = rendering.visits.map((visit) => {
      const again = explained.visits.find(({ path }) => path === visit.path && hasShortenedError(visit));
      return again?.logs.some(({ level }) => level === "uncaught") ? again : visit;
    });
    return { ...rendering, visits };
  }

  /** A JPEG of one page. */
  async screenshot(
    app: App,
    options: PageOptions & { viewport?: Viewport; fullPage?: boolean } = {},
  ): Promise<Buffer> {
    const { path = "/", viewport = { width: 1280, height: 800 }, fullPage = false, signal } = options;
    return this.#open(app, signal, (target) =>
      this.#renderer.screenshot(target, { path, viewport, fullPage }),
    );
  }

  /** What one page logs, throws and fails to fetch while it loads, with source files and lines. */
  async consoleLogs(app: App, { path = "/", signal }: PageOptions = {}): Promise<PageLog[]> {
    const load = (target: Target) => this.#renderer.visit(target, path);
    let visit = await this.#open(app, signal, load);
    if (hasShortenedError(visit)) {
      visit = await this.#open(app, signal, load, "development");
    }
    return isStuck(visit)
      ? [...visit.logs, { level: "uncaught", text: `The page ${visit.outcome}. Look for an endless loop.` }]
      : visit.logs;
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
    await Promise.all([
      this.#renderer.close(),
      ...Object.values(this.#builders).map((builder) => builder.close()),
    ]);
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

  /** Starting a server only to warm the browser would cost more than it saves. */
  async #warmTarget(app: App): Promise<Target> {
    return app.template.sandbox ? { app, site: BLANK_SITE } : this.#target(app);
  }

  #open<T>(
    app: App,
    signal: AbortSignal | undefined,
    look: (target: Target) => Promise<T>,
    mode?: BuildMode,
  ): Promise<T> {
    return againIfDeleted(async () => {
      const { entries, ...target } = await this.#target(app, signal, mode);
      return relyingOn(entries, look(target));
    });
  }

  async #target(app: App, signal?: AbortSignal, mode?: BuildMode): Promise<Target & Pick<Build, "entries">> {
    const build = await this.#build(app, signal, mode);
    if (!build.site) {
      throw buildFailure(faultsOf(build));
    }
    return { app, site: build.site, signal, entries: build.entries };
  }
}
