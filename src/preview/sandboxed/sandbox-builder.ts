import { mkdir, writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { PreviewError } from "../../platform/errors.ts";
import type { Sandbox } from "../../platform/sandbox/sandbox.ts";
import type { Template } from "../../projects/templates.ts";
import type { App } from "../app.ts";
import type { Build, Builder, BuildMode, SourceFault } from "../builder.ts";
import { cacheKey, ensureEntry, relyingOn, SHELVES } from "../cache/entries.ts";
import { secretsToBuild, withFrameworkFiles } from "../own-tools/framework-files.ts";
import { withoutFontDownloads } from "../own-tools/google-fonts.ts";
import { judgedByBuild } from "../own-tools/judged-by-build.ts";
import { checkNotRefused, type Install, type Installs } from "../packages/installs.ts";
import { recipeOf } from "../plan.ts";
import { backendUnderOtherNames, ownersVariables, publicEnv } from "../public-env.ts";
import { SharedWork } from "../shared-work.ts";
import { type AppCopy, AppRunner, entryOf } from "./app-runner.ts";
import { LOG_TAP_FILE } from "./app-server.ts";
import { innerBackendUrl } from "./backend-gateway.ts";
import { BuildCaches, cacheMounts } from "./build-caches.ts";
import { LOG_MARK, tapLogs } from "./log-tap.ts";
import type { Outliners } from "./outliners.ts";
import { outputFaults } from "./output-faults.ts";
import { ServerSite } from "./server-site.ts";
import { Servers } from "./servers.ts";

const BACKEND_PORT = 54_321;
const CODE_CACHE = "/packages/code-cache";
const TESTS_AND_STORIES = /\.(test|spec|stories)\.\w+$|(^|\/)(__tests__|__mocks__|e2e)\/|^tests?\//;

export type SandboxBuilderOptions = {
  sandbox: Sandbox;
  installs: Installs;
  outliners: Outliners;
  servers: { max: number; idleMs: number };
};

/** What the untouched template's build left: its cache, and V8's compiled code of its tools. */
type Seed = { entries: string[]; cache: string; code: string; isBeingMade?: boolean };

function seedIn(dir: string, install: Install): Seed {
  return { entries: [...install.dirs, dir], cache: join(dir, "cache"), code: join(dir, "code") };
}

function isMarked({ plan, isPublished }: App): boolean {
  return plan?.tools !== undefined && !isPublished;
}

/** Builds and serves apps with their framework's own tools, in the sandbox, as their manifest says. */
export class SandboxBuilder implements Builder {
  readonly #sandbox: Sandbox;
  readonly #installs: Installs;
  readonly #outliners: Outliners;
  readonly #runner: AppRunner;
  readonly #caches: BuildCaches;
  readonly #servers: Servers;
  readonly #seeding = new SharedWork<void>();
  readonly #inTurn = pLimit(Math.max(2, Math.min(8, availableParallelism())));

  constructor({ sandbox, installs, outliners, servers }: SandboxBuilderOptions) {
    this.#sandbox = sandbox;
    this.#installs = installs;
    this.#outliners = outliners;
    this.#runner = new AppRunner(sandbox);
    this.#caches = new BuildCaches(this.#runner);
    this.#servers = new Servers(servers);
  }

  async unavailable(): Promise<string | undefined> {
    const status = await this.#sandbox.check();
    return status.available ? undefined : status.fix;
  }

  async prepare(template: Template): Promise<void> {
    await this.#requireSandbox();
    await this.#seed(template);
  }

  async warm(template: Template): Promise<void> {
    const app = { template, tree: template.tree };
    await this.#installs.use(app, undefined, (install) => this.#outliners.warm(app, install));
  }

  keepWarm(app: App): Promise<void> {
    return this.#installs.use(app, undefined, (install) => this.#outliners.warm(app, install));
  }

  preparePackages(app: App, signal: AbortSignal, names?: string[]): Promise<void> {
    return this.#installs.use(app, signal, async (install) => checkNotRefused(install, names));
  }

  /** A build can read its project's backend and cache, so it is never shared with another project. */
  variant(app: App): string {
    const { projectId, backend } = app;
    return `${projectId} ${isMarked(app)} ${backend?.kind === "hosted" ? backend.url : ""} ${backend?.anonKey} ${cacheKey(ownersVariables(app))}`;
  }

  build(app: App, _mode: BuildMode, signal: AbortSignal): Promise<Build> {
    return this.#withTools(app, signal, (install, seed) => this.#readAndBuild(app, install, seed, signal));
  }

  async checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]> {
    const faults = await this.#withTools(app, signal, (install, seed) =>
      this.#inTurn(() => this.#check(app, install, seed, signal)),
    );
    return faults.filter(({ file = "" }) => !TESTS_AND_STORIES.test(file));
  }

  async close(): Promise<void> {
    this.#seeding.abortAll();
    await this.#servers.close();
    await this.#runner.close();
  }

  async #withTools<T>(
    app: App,
    signal: AbortSignal,
    work: (install: Install, seed: Seed | undefined) => Promise<T>,
  ): Promise<T> {
    await this.#requireSandbox();
    return this.#installs.use(app, signal, async (install) => {
      // What the template's tools left is of no use to other versions of them.
      const seed = app.plan?.tools ? undefined : await this.#seed(app.template, signal);
      return relyingOn(seed?.entries ?? [], work(install, seed));
    });
  }

  async #requireSandbox(): Promise<void> {
    const fix = await this.unavailable();
    if (fix) {
      throw new PreviewError(fix);
    }
  }

  async #readAndBuild(
    app: App,
    install: Install,
    seed: Seed | undefined,
    signal: AbortSignal,
  ): Promise<Build> {
    const read = await this.#outliners.read(app, install, signal);
    if (app.plan?.tools && !read.isTooDeep) {
      const tree = isMarked(app) ? await this.#outliners.marked(app, signal) : app.tree;
      const built = await this.#inTurn(() => this.#build({ ...app, tree }, install, seed, signal));
      return { ...built, ...judgedByBuild(read, built.faults) };
    }
    const { importFaults, symbols } = read.outline;
    const used = new Set(
      [...symbols.values()]
        .flatMap(({ file, uses }) => uses.filter((id) => !id.startsWith(`${file}#`)))
        .map((id) => id.split("#")[0]),
    );
    // Halfway through a change, most stages fail here, at no cost. A file that nothing uses stops no build.
    const isHopeless = [...importFaults, ...read.faults].some(
      ({ file }) => file === app.template.entry || used.has(file),
    );
    if (read.isTooDeep || isHopeless) {
      return { ...read, entries: install.dirs };
    }
    const built = await this.#inTurn(() => this.#build(app, install, seed, signal));
    const known = new Set([...importFaults, ...read.faults].map(({ file }) => file));
    return {
      ...read,
      ...built,
      faults: [...read.faults, ...built.faults.filter(({ file }) => !known.has(file))],
    };
  }

  async #copy(app: App, install: Install, seed: Seed | undefined, port: number): Promise<AppCopy> {
    const { template, plan, backend } = app;
    const variables = {
      SUPABASE_URL: innerBackendUrl(port),
      SUPABASE_ANON_KEY: backend?.anonKey ?? "no-backend",
    };
    const tree = withFrameworkFiles(app.tree, plan?.tools);
    const dir = await this.#runner.folder(install, tree.with({ [LOG_TAP_FILE]: null }));
    await (plan?.tools && this.#runner.linkNamedPackages(dir, install, tree));
    return {
      dir,
      recipe: recipeOf(app),
      install,
      env: {
        ...(plan?.tools && backendUnderOtherNames(variables)),
        ...ownersVariables(app),
        ...publicEnv(template, variables),
        ...(seed && { NODE_COMPILE_CACHE: CODE_CACHE }),
      },
      mounts: seed ? [{ source: seed.code, target: CODE_CACHE, writable: seed.isBeingMade }] : [],
      entries: [...new Set([...install.dirs, ...(seed?.entries ?? []), entryOf(dir)])],
    };
  }

  async #check(
    app: App,
    install: Install,
    seed: Seed | undefined,
    signal: AbortSignal,
  ): Promise<SourceFault[]> {
    const { check } = recipeOf(app);
    signal.throwIfAborted();
    const copy = await this.#copy(app, install, seed, BACKEND_PORT);
    try {
      const outcome = await this.#runner.run(copy, check.command, signal);
      return outputFaults("check", copy.recipe, outcome, app.tree);
    } finally {
      void this.#runner.remove(copy.dir);
    }
  }

  async #build(
    app: App,
    install: Install,
    seed: Seed | undefined,
    signal: AbortSignal,
  ): Promise<Omit<Build, "outline" | "isTooDeep">> {
    signal.throwIfAborted();
    const runner = this.#runner;
    const owner = `${app.template.name} ${app.projectId}`;
    const backendPort = await runner.port(BACKEND_PORT);
    const copy = await this.#copy(
      { ...app, tree: withoutFontDownloads(app.tree) },
      install,
      seed,
      backendPort,
    );
    const cache = seed?.isBeingMade ? seed.cache : await this.#caches.take(owner, install, seed?.cache);
    const leftovers = new Set(seed?.isBeingMade ? [copy.dir] : [copy.dir, cache]);
    try {
      // Written before any of the app's code has run, which could leave a link in its place.
      await writeFile(join(copy.dir, LOG_TAP_FILE), `(${tapLogs})(${JSON.stringify(LOG_MARK)});`);
      const mounts = [...copy.mounts, ...(await cacheMounts(cache, copy.recipe))];
      const backend = { port: backendPort, current: () => app.backend };
      const entries = [...copy.entries, entryOf(cache)];
      const env = { ...(app.plan?.tools && secretsToBuild(app.tree)), ...copy.env };
      const outcome = await runner.run(
        { ...copy, env, mounts, entries, backend },
        copy.recipe.build.command,
        signal,
      );
      // A cache can remember a failure after its cause is gone, as Turbopack's does for stylesheets.
      if (outcome.code === 0 && leftovers.delete(cache)) {
        this.#caches.keep(owner, cache);
      }
      const faults = outputFaults("build", copy.recipe, outcome, app.tree);
      if (faults.length > 0 || seed?.isBeingMade) {
        return { faults, entries: install.dirs, isProvisional: outcome.stoppedBy === "timeout" };
      }
      leftovers.delete(copy.dir);
      const site = new ServerSite(app, { runner, servers: this.#servers, copy, backendPort });
      return { faults, site, entries: copy.entries };
    } finally {
      await Promise.all([...leftovers].map((dir) => runner.remove(dir)));
    }
  }

  #seed(template: Template, signal?: AbortSignal): Promise<Seed> {
    const app = { projectId: "", template, tree: template.tree };
    return this.#installs.use(app, signal, async (install) => {
      const key = cacheKey(template.tree.id, template.sandbox, process.version, await this.#sandbox.check());
      const dir = join(install.dirs[0], SHELVES.seeds, key);
      await this.#seeding.join(dir, signal, (shared) =>
        ensureEntry(dir, (draft) => this.#makeSeed(app, install, draft, shared)),
      );
      return seedIn(dir, install);
    });
  }

  async #makeSeed(app: App, install: Install, dir: string, signal: AbortSignal): Promise<void> {
    const seed = { ...seedIn(dir, install), isBeingMade: true };
    await Promise.all([mkdir(seed.cache), mkdir(seed.code)]);
    const [{ faults }] = await Promise.all([
      this.#build(app, install, seed, signal),
      this.#check(app, install, seed, signal),
    ]);
    if (faults[0]) {
      throw new PreviewError(`The ${app.template.name} template itself doesn't build: ${faults[0].message}`);
    }
  }
}
