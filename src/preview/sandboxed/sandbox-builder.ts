import { mkdir, writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { extname, join } from "node:path";
import pLimit from "p-limit";
import type { Recipe, Template } from "../../projects/templates.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { App } from "../app.ts";
import { type Build, type Builder, type BuildMode, PreviewError, type SourceFault } from "../builder.ts";
import { cacheKey, ensureFolder } from "../packages/cached-folder.ts";
import { type Install, Installs } from "../packages/installs.ts";
import { refusal } from "../packages/wanted.ts";
import { ProcessPool } from "../processes/pool.ts";
import { publicEnv } from "../public-env.ts";
import { SharedWork } from "../shared-work.ts";
import { buildFiles } from "../vite/vite-builder.ts";
import { LOG_TAP_FILE } from "./app-server.ts";
import { innerBackendUrl } from "./backend-gateway.ts";
import { BuildCaches, cacheMounts } from "./build-caches.ts";
import { LOG_MARK, tapLogs } from "./log-tap.ts";
import type { OutlineJob, OutlinerJobs } from "./outliner-process.ts";
import { outputFaults } from "./output-faults.ts";
import { ServerSite } from "./server-site.ts";
import { Servers } from "./servers.ts";
import { type Workbench, Workshop } from "./workshop.ts";

const OUTLINE_MS = 60_000;
const BACKEND_PORT = 54_321;
const CODE_CACHE = "/packages/code-cache";
const TESTS_AND_STORIES = /\.(test|spec|stories)\.\w+$|(^|\/)(__tests__|__mocks__|e2e)\/|^tests?\//;

export type SandboxBuilderOptions = {
  cacheDir: string;
  env: NodeJS.ProcessEnv;
  sandbox: Sandbox;
  idleMs: number;
  servers: { max: number; idleMs: number };
};

/** What the untouched template's build left: its cache, and V8's compiled code of its tools. */
type Seed = { cache: string; code: string; isBeingMade?: boolean };

function recipeOf({ sandbox }: Template): Recipe {
  return sandbox as Recipe;
}

function outlineJob({ template, tree }: Pick<App, "template" | "tree">, install: Install): OutlineJob {
  return { files: buildFiles(tree), install, recipe: recipeOf(template) };
}

/** Builds and serves apps with their framework's own tools, in the sandbox, as their manifest says. */
export class SandboxBuilder implements Builder {
  readonly #sandbox: Sandbox;
  readonly #installs: Installs;
  readonly #outliners: ProcessPool<OutlinerJobs>;
  readonly #workshop: Workshop;
  readonly #caches: BuildCaches;
  readonly #servers: Servers;
  readonly #seeding = new SharedWork<void>();
  readonly #inTurn = pLimit(Math.max(2, Math.min(8, availableParallelism())));

  constructor({ cacheDir, env, sandbox, idleMs, servers }: SandboxBuilderOptions) {
    const entry = new URL(`./outliner-process${extname(import.meta.url)}`, import.meta.url);
    this.#sandbox = sandbox;
    this.#installs = new Installs(cacheDir, env);
    this.#outliners = new ProcessPool({ entry, label: "import check", idleMs });
    this.#workshop = new Workshop(sandbox);
    this.#caches = new BuildCaches(this.#workshop);
    this.#servers = new Servers(servers);
  }

  async unavailable(): Promise<string | undefined> {
    const status = await this.#sandbox.check();
    return status.available ? undefined : status.fix;
  }

  async prepare(template: Template): Promise<void> {
    await this.#seed(template);
  }

  async warm(template: Template): Promise<void> {
    const job = outlineJob(
      { template, tree: template.tree },
      await this.#installs.for(template, template.tree),
    );
    await this.#outliners.warm("outline", job, { deadlineMs: OUTLINE_MS });
  }

  async preparePackages({ template, tree }: App, signal: AbortSignal, names?: string[]): Promise<void> {
    const { refused } = await this.#installs.for(template, tree, signal);
    const name = refused.find((name) => names?.includes(name) ?? true);
    if (name) {
      throw new PreviewError(refusal(name));
    }
  }

  /** A build can read its project's backend and cache, so it is never shared with another project. */
  variant({ projectId, backend }: App): string {
    return `${projectId} ${backend?.kind === "hosted" ? backend.url : ""} ${backend?.anonKey}`;
  }

  async build(app: App, _mode: BuildMode, signal: AbortSignal): Promise<Build> {
    const seed = await this.#seed(app.template, signal);
    const install = await this.#installs.for(app.template, app.tree, signal);
    const read = await this.#outliners.run("outline", outlineJob(app, install), {
      deadlineMs: OUTLINE_MS,
      signal,
    });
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
      return read;
    }
    const built = await this.#inTurn(() => this.#build(app, install, seed, signal));
    const known = new Set([...importFaults, ...read.faults].map(({ file }) => file));
    return {
      ...read,
      ...built,
      faults: [...read.faults, ...built.faults.filter(({ file }) => !known.has(file))],
    };
  }

  async checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]> {
    const seed = await this.#seed(app.template, signal);
    const install = await this.#installs.for(app.template, app.tree, signal);
    const faults = await this.#inTurn(() => this.#check(app, install, seed, signal));
    return faults.filter(({ file = "" }) => !TESTS_AND_STORIES.test(file));
  }

  async close(): Promise<void> {
    this.#installs.close();
    this.#seeding.abortAll();
    await Promise.all([this.#outliners.close(), this.#servers.close()]);
    await this.#workshop.close();
  }

  async #bench(
    { template, tree, backend }: App,
    install: Install,
    seed: Seed,
    port: number,
  ): Promise<Workbench> {
    const variables = {
      SUPABASE_URL: innerBackendUrl(port),
      SUPABASE_ANON_KEY: backend?.anonKey ?? "no-backend",
    };
    return {
      dir: await this.#workshop.folder(install, tree.with({ [LOG_TAP_FILE]: null })),
      recipe: recipeOf(template),
      install,
      env: { ...publicEnv(template, variables), NODE_COMPILE_CACHE: CODE_CACHE },
      mounts: [{ source: seed.code, target: CODE_CACHE, writable: seed.isBeingMade }],
    };
  }

  async #check(app: App, install: Install, seed: Seed, signal: AbortSignal): Promise<SourceFault[]> {
    const { check } = recipeOf(app.template);
    signal.throwIfAborted();
    const bench = await this.#bench(app, install, seed, BACKEND_PORT);
    try {
      const outcome = await this.#workshop.run(bench, check.command, signal);
      return outputFaults("check", bench.recipe, outcome, app.tree);
    } finally {
      void this.#workshop.remove(bench.dir);
    }
  }

  async #build(
    app: App,
    install: Install,
    seed: Seed,
    signal: AbortSignal,
  ): Promise<Pick<Build, "site" | "faults" | "isProvisional">> {
    signal.throwIfAborted();
    const workshop = this.#workshop;
    const owner = `${app.template.name} ${app.projectId}`;
    const backendPort = await workshop.port(BACKEND_PORT);
    const bench = await this.#bench(app, install, seed, backendPort);
    const cache = seed.isBeingMade ? seed.cache : await this.#caches.take(owner, install, seed.cache);
    const leftovers = new Set(seed.isBeingMade ? [bench.dir] : [bench.dir, cache]);
    try {
      // Written before any of the app's code has run, which could leave a link in its place.
      await writeFile(join(bench.dir, LOG_TAP_FILE), `(${tapLogs})(${JSON.stringify(LOG_MARK)});`);
      const mounts = [...bench.mounts, ...(await cacheMounts(cache, bench.recipe))];
      const backend = { port: backendPort, current: () => app.backend };
      const outcome = await workshop.run({ ...bench, mounts, backend }, bench.recipe.build.command, signal);
      // A cache can remember a failure after its cause is gone, as Turbopack's does for stylesheets.
      if (outcome.code === 0 && leftovers.delete(cache)) {
        this.#caches.keep(owner, cache);
      }
      const faults = outputFaults("build", bench.recipe, outcome, app.tree);
      if (faults.length > 0 || seed.isBeingMade) {
        return { faults, isProvisional: outcome.stoppedBy === "timeout" };
      }
      leftovers.delete(bench.dir);
      return { faults, site: new ServerSite(app, { workshop, servers: this.#servers, bench, backendPort }) };
    } finally {
      await Promise.all([...leftovers].map((dir) => workshop.remove(dir)));
    }
  }

  async #seed(template: Template, signal?: AbortSignal): Promise<Seed> {
    const fix = await this.unavailable();
    if (fix) {
      throw new PreviewError(fix);
    }
    const install = await this.#installs.for(template, template.tree, signal);
    const key = cacheKey(template.tree.id, template.sandbox, process.version, await this.#sandbox.check());
    const dir = join(install.dirs[0], "seeds", key);
    const seedIn = (root: string) => ({ cache: join(root, "cache"), code: join(root, "code") });
    await this.#seeding.join(dir, signal, (shared) =>
      ensureFolder(dir, async (draft) => {
        const seed = { ...seedIn(draft), isBeingMade: true };
        await Promise.all([mkdir(seed.cache), mkdir(seed.code)]);
        const app = { projectId: "", template, tree: template.tree };
        const [{ faults }] = await Promise.all([
          this.#build(app, install, seed, shared),
          this.#check(app, install, seed, shared),
        ]);
        if (faults[0]) {
          throw new PreviewError(`The ${template.name} template itself doesn't build: ${faults[0].message}`);
        }
      }),
    );
    return seedIn(dir);
  }
}
