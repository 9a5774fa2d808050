import { existsSync } from "node:fs";
import { extname, join } from "node:path";
import type { Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import type { App } from "../app.ts";
import {
  type Build,
  type Builder,
  type BuildMode,
  PreviewError,
  type ProductionOptions,
  type SourceFault,
} from "../builder.ts";
import { type Install, Installs } from "../packages/installs.ts";
import { readManifest, refusal } from "../packages/wanted.ts";
import { ProcessPool } from "../processes/pool.ts";
import { publicEnv } from "../public-env.ts";
import type { BuildJob, BundlerJobs } from "./bundler-process.ts";
import type { CheckerJobs, CheckJob } from "./checker-process.ts";
import { BundledSite } from "./site.ts";
import { type VendorRequest, vendorFolder } from "./vendor-request.ts";

const DEADLINE_MS = 60_000;
const NEVER_READ = /(^|\/)(\.env[^/]*|\.git|\.npmrc|node_modules)(\/|$)/i;
const NEVER_PARSED =
  /\.(png|jpe?g|gif|webp|avif|ico|woff2?|ttf|otf|mp[34]|webm|wav|ogg|pdf|zip)$|(^|\/)package-lock\.json$/i;
/** Entries that nearly every app imports, beside the main ones of the template's dependencies. */
const COMMON_SUBPATHS = ["react-dom/client", "react-router/dom"];

export type ViteBuilderOptions = { cacheDir: string; env: NodeJS.ProcessEnv; idleMs: number };

/** What the child processes get of a tree. Of an image they need only the name. */
export function buildFiles(tree: Tree): Map<string, Uint8Array> {
  const files = [...tree.files].filter(([path]) => !NEVER_READ.test(path));
  return new Map(files.map(([path, bytes]) => [path, NEVER_PARSED.test(path) ? new Uint8Array() : bytes]));
}

/** Builds single-page apps the way Vite would, from memory, without running any code or config of theirs. */
export class ViteBuilder implements Builder {
  readonly #installs: Installs;
  readonly #vendorDir: string;
  readonly #bundlers: ProcessPool<BundlerJobs>;
  readonly #checkers: ProcessPool<CheckerJobs>;
  readonly #prepared = new WeakSet<Template>();

  constructor({ cacheDir, env, idleMs }: ViteBuilderOptions) {
    const entry = (name: string) => new URL(`./${name}${extname(import.meta.url)}`, import.meta.url);
    this.#installs = new Installs(cacheDir, env);
    this.#vendorDir = join(cacheDir, "vendor");
    this.#bundlers = new ProcessPool({ entry: entry("bundler-process"), label: "bundler", idleMs });
    this.#checkers = new ProcessPool({ entry: entry("checker-process"), label: "type checker", idleMs });
  }

  async prepare(template: Template): Promise<void> {
    if (!this.#prepared.has(template)) {
      const request = this.#vendorRequest(
        template,
        await this.#installs.for(template, template.tree),
        "production",
      );
      if (!existsSync(vendorFolder(request))) {
        await this.#bundlers.run("tryPackages", { ...request, names: [] }, { deadlineMs: DEADLINE_MS });
      }
      this.#prepared.add(template);
    }
  }

  async warm(template: Template): Promise<void> {
    const app = { template, tree: template.tree };
    const install = await this.#installs.for(template, template.tree);
    await Promise.all([
      this.#bundlers.warm("warmUp", this.#buildJob(app, install, "production"), { deadlineMs: DEADLINE_MS }),
      this.#checkers.warm("check", this.#checkJob(app, install), { deadlineMs: DEADLINE_MS }),
    ]);
  }

  async preparePackages({ template, tree }: App, signal: AbortSignal, names?: string[]): Promise<void> {
    const install = await this.#installs.for(template, tree, signal);
    const refused = install.refused.find((name) => names?.includes(name) ?? true);
    if (refused) {
      throw new PreviewError(refusal(refused));
    }
    const job = { ...this.#vendorRequest(template, install, "production"), names: names ?? install.extra };
    await this.#bundlers.run("tryPackages", job, { deadlineMs: DEADLINE_MS, signal });
  }

  async build(app: App, mode: BuildMode, signal: AbortSignal): Promise<Build> {
    const install = await this.#installs.for(app.template, app.tree, signal);
    const job = this.#buildJob(app, install, mode);
    const { built, ...findings } = await this.#bundlers.run("build", job, {
      deadlineMs: DEADLINE_MS,
      signal,
    });
    return { ...findings, site: built && new BundledSite(built, install, this.#vendorDir) };
  }

  async checkTypes(app: App, signal: AbortSignal): Promise<SourceFault[]> {
    const install = await this.#installs.for(app.template, app.tree, signal);
    return this.#checkers.run("check", this.#checkJob(app, install), { deadlineMs: DEADLINE_MS, signal });
  }

  async buildStatic(
    { template, tree }: App,
    { env, signal }: ProductionOptions,
  ): Promise<Map<string, Buffer>> {
    const job = {
      install: await this.#installs.for(template, tree, signal),
      files: new Map([...tree.files].filter(([path]) => !NEVER_READ.test(path))),
      env: publicEnv(template, env),
      urlVariable: `${template.envPrefix}SUPABASE_URL`,
    };
    const files = await this.#bundlers.run("bundleForProduction", job, { deadlineMs: DEADLINE_MS, signal });
    return new Map([...files].map(([path, bytes]) => [path, Buffer.from(bytes)]));
  }

  async close(): Promise<void> {
    this.#installs.close();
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
    return { ...this.#vendorRequest(template, install, mode), files: buildFiles(tree) };
  }

  #checkJob({ template, tree }: Pick<App, "template" | "tree">, install: Install): CheckJob {
    return { files: buildFiles(tree), install, tsconfig: template.tree.text("tsconfig.json") ?? "{}" };
  }
}
