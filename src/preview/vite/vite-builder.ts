import { extname, join } from "node:path";
import { ProcessPool } from "../../platform/processes/pool.ts";
import { LAST } from "../../platform/sandbox/priority.ts";
import type { Template } from "../../projects/templates.ts";
import type { App } from "../app.ts";
import { buildFiles, NEVER_READ } from "../build-files.ts";
import type { Build, Builder, BuildMode, ProductionOptions, SourceFault } from "../builder.ts";
import { markUsed, SHELVES } from "../cache/entries.ts";
import { checkNotRefused, type Install, type Installs } from "../packages/installs.ts";
import { readManifest } from "../packages/wanted.ts";
import { ownersVariables, publicEnv } from "../public-env.ts";
import type { BuildJob, BundlerJobs } from "./bundler-process.ts";
import type { CheckerJobs, CheckJob } from "./checker-process.ts";
import { BundledSite } from "./site.ts";
import { type VendorRequest, vendorFolder } from "./vendor-request.ts";

const DEADLINE_MS = 60_000;
/** Entries that nearly every app imports, beside the main ones of the template's dependencies. */
const COMMON_SUBPATHS = ["react-dom/client", "react-router/dom", "@hookform/resolvers/zod"];

export type ViteBuilderOptions = { cacheDir: string; installs: Installs; idleMs: number };

/** Builds single-page apps the way Vite would, from memory, without running any code or config of theirs. */
export class ViteBuilder implements Builder {
  readonly #installs: Installs;
  readonly #vendorDir: string;
  readonly #bundlers: ProcessPool<BundlerJobs>;
  readonly #checkers: ProcessPool<CheckerJobs>;

  constructor({ cacheDir, installs, idleMs }: ViteBuilderOptions) {
    const entry = (name: string) => new URL(`./${name}${extname(import.meta.url)}`, import.meta.url);
    this.#installs = installs;
    this.#vendorDir = join(cacheDir, SHELVES.vendor);
    this.#bundlers = new ProcessPool({ entry: entry("bundler-process"), label: "bundler", idleMs });
    // Bundling and rendering take longer than the type check, so on few cores they go first.
    this.#checkers = new ProcessPool({
      entry: entry("checker-process"),
      label: "type checker",
      idleMs,
      priority: LAST,
    });
  }

  prepare(template: Template): Promise<void> {
    return this.#installs.use({ template, tree: template.tree }, undefined, async (install) => {
      const request = this.#vendorRequest(template, install, "production");
      if (!(await markUsed([vendorFolder(request)]))) {
        await this.#bundlers.run("tryPackages", { ...request, names: [] }, { deadlineMs: DEADLINE_MS });
      }
    });
  }

  async warm(template: Template): Promise<void> {
    const app = { template, tree: template.tree };
    await this.#installs.use(app, undefined, (install) =>
      Promise.all([
        this.#bundlers.warm("warmUp", this.#buildJob(app, install, "production"), {
          deadlineMs: DEADLINE_MS,
        }),
        this.#checkers.warm("check", this.#checkJob(app, install), { deadlineMs: DEADLINE_MS }),
      ]),
    );
  }

  /** Has the checker read the declarations of the app's own packages, unless one is running. */
  warmTypes(app: App): Promise<void> {
    return this.#installs.use(app, undefined, (install) =>
      this.#checkers.warm("check", this.#checkJob(app, install), { deadlineMs: DEADLINE_MS }),
    );
  }

  preparePackages(app: App, signal: AbortSignal, names?: string[]): Promise<void> {
    return this.#installs.use(app, signal, async (install) => {
      checkNotRefused(install, names);
      const job = {
        ...this.#vendorRequest(app.template, install, "production"),
        names: names ?? install.extra,
      };
      await this.#bundlers.run("tryPackages", job, { deadlineMs: DEADLINE_MS, signal });
    });
  }

  build(app: App, mode: BuildMode, signal: AbortSignal): Promise<Build> {
    return this.#installs.use(app, signal, async (install) => {
      const job = this.#buildJob(app, install, mode);
      const result = await this.#bundlers.run("build", job, { deadlineMs: DEADLINE_MS, signal });
      const { built, vendorFolder, ...findings } = result;
      const site = built && new BundledSite(built, install, this.#vendorDir);
      return { ...findings, site, entries: [...install.dirs, vendorFolder] };
    });
  }

  checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]> {
    return this.#installs.use(app, signal, (install) =>
      this.#checkers.run("check", this.#checkJob(app, install), { deadlineMs: DEADLINE_MS, signal }),
    );
  }

  buildStatic(app: App, { env, signal }: ProductionOptions): Promise<Map<string, Buffer>> {
    const { template, tree } = app;
    return this.#installs.use(app, signal, async (install) => {
      const job = {
        install,
        files: new Map([...tree.files].filter(([path]) => !NEVER_READ.test(path))),
        env: { ...ownersVariables(app), ...publicEnv(template, env) },
        urlVariable: `${template.envPrefix}SUPABASE_URL`,
      };
      const files = await this.#bundlers.run("bundleForProduction", job, { deadlineMs: DEADLINE_MS, signal });
      return new Map([...files].map(([path, bytes]) => [path, Buffer.from(bytes)]));
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.#bundlers.close(), this.#checkers.close()]);
  }

  #vendorRequest(template: Template, install: Install, mode: BuildMode): VendorRequest {
    // An app's own version of a package may lack these entries, so it gets only what it imports.
    const own = (name: string) => install.extra.includes(name) || install.extra.includes("react");
    const mains = Object.keys(readManifest(template.tree).dependencies).filter((name) => !own(name));
    const subpaths = COMMON_SUBPATHS.filter((path) => mains.some((name) => path.startsWith(`${name}/`)));
    const jsx = install.importable.includes("react") ? ["react/jsx-runtime"] : [];
    return { vendorDir: this.#vendorDir, install, specifiers: [...mains, ...subpaths, ...jsx], mode };
  }

  #buildJob({ template, tree }: Pick<App, "template" | "tree">, install: Install, mode: BuildMode): BuildJob {
    return { ...this.#vendorRequest(template, install, mode), files: buildFiles({ template, tree }) };
  }

  #checkJob({ template, tree }: Pick<App, "template" | "tree">, install: Install): CheckJob {
    return {
      files: buildFiles({ template, tree }),
      install,
      tsconfig: template.tree.text("tsconfig.json") ?? "{}",
    };
  }
}
