import { mkdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PreviewError, undefinedIfMissing } from "../../platform/errors.ts";
import type { Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import { MissingPackage } from "../builder.ts";
import { againIfDeleted, cacheKey, ensureEntry, markUsed, relyingOn, SHELVES } from "../cache/entries.ts";
import type { Planned } from "../plan.ts";
import { SharedWork } from "../shared-work.ts";
import { npm } from "./npm.ts";
import { installOwn, type OwnPackages, ownPackages } from "./own-packages.ts";
import {
  isRegistryVersion,
  type Ranges,
  readManifest,
  refusal,
  wantedPackages,
  wantedWithTools,
} from "./wanted.ts";

/** Raise it when what an install's folder holds changes. */
const FORMAT = 2;

/** The installed packages that one app sees. */
export type Install = {
  /** Folders that hold a `node_modules`, nearest first: the app's extra packages, then the template's. */
  dirs: [string, ...string[]];
  /** Differs when the extra packages, installed again into the same folder, came in other versions. */
  edition?: string;
  /** Packages that the app may import. */
  importable: string[];
  extra: string[];
  refused: string[];
};

type TemplateInstall = {
  dir: string;
  versions: Map<string, string>;
  dependencies: string[];
  flags: string[];
};

type InstalledManifest = {
  version: string;
  peerDependencies?: Ranges;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
};

async function installedManifest(dir: string, name: string): Promise<InstalledManifest> {
  return JSON.parse(await readFile(join(dir, "node_modules", name, "package.json"), "utf8"));
}

function blameTheApp(error: unknown): never {
  const isMissing = error instanceof PreviewError && /\bcode (ETARGET|E404)\b/.test(error.message);
  throw isMissing ? new MissingPackage(error.message) : error;
}

/** Throws if one of `names` (by default, any package) comes from somewhere other than the registry. */
export function checkNotRefused({ refused }: Install, names?: string[]): void {
  const name = refused.find((name) => names?.includes(name) ?? true);
  if (name) {
    throw new PreviewError(refusal(name));
  }
}

/** Installs each template once, and each distinct set of extra packages once, for all projects. */
export class Installs {
  readonly #root: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #work = new SharedWork<void>();
  readonly #templates = new WeakMap<Template, TemplateInstall>();
  readonly #own = new WeakMap<Tree, OwnPackages>();

  constructor(cacheDir: string, env: NodeJS.ProcessEnv) {
    this.#root = join(cacheDir, SHELVES.packages);
    this.#env = env;
  }

  /** Installs what is missing, and keeps it while `work` runs. A deletion of the cache starts both anew. */
  use<T>(
    { template, tree, plan }: Planned,
    signal: AbortSignal | undefined,
    work: (install: Install) => Promise<T>,
  ): Promise<T> {
    return againIfDeleted(async () => {
      const install = await (plan?.tools
        ? this.#installOwn(template, tree, signal)
        : this.#install(template, tree, signal));
      return relyingOn(install.dirs, work(install));
    });
  }

  close(): void {
    this.#work.abortAll();
  }

  async #installOwn(template: Template, tree: Tree, signal?: AbortSignal): Promise<Install> {
    const wanted = this.#own.get(tree) ?? ownPackages({ template, tree });
    this.#own.set(tree, wanted);
    await mkdir(this.#root, { recursive: true });
    const dir = join(await realpath(this.#root), cacheKey(FORMAT, wanted, process.platform, process.arch));
    await this.#work.join(dir, signal, (shared) =>
      ensureEntry(dir, (draft) =>
        installOwn(wanted, { dir: draft, env: this.#env, signal: shared }).catch(blameTheApp),
      ),
    );
    const names = Object.keys(wanted.dependencies);
    return { dirs: [dir], importable: names, extra: names, refused: wanted.refused };
  }

  async #install(template: Template, tree: Tree, signal?: AbortSignal): Promise<Install> {
    const known = this.#templates.get(template);
    const base =
      known && (await markUsed([known.dir])) ? known : await this.#installTemplate(template, signal);
    const { extra, refused } = (template.sandbox ? wantedWithTools : wantedPackages)(tree, base.versions);
    const names = Object.keys(extra);
    const importable = [...new Set([...base.dependencies, ...names])].filter(
      (name) => !refused.includes(name),
    );
    if (names.length === 0) {
      return { dirs: [base.dir], importable, extra: names, refused };
    }
    // Inside the template's folder, so that Node's resolution finds the template's React from there.
    const dir = join(base.dir, SHELVES.extra, cacheKey(extra));
    const installing = this.#work.join(dir, signal, (shared) =>
      ensureEntry(dir, (draft) => this.#installExtra(draft, extra, base, shared).catch(blameTheApp)),
    );
    await relyingOn([base.dir], installing);
    const edition = cacheKey(
      await readFile(join(dir, "package-lock.json"), "utf8").catch(undefinedIfMissing),
    );
    return { dirs: [dir, base.dir], edition, importable, extra: names, refused };
  }

  async #installTemplate(template: Template, signal?: AbortSignal): Promise<TemplateInstall> {
    const manifest = template.tree.text("package.json") ?? "{}";
    const lockfile = template.tree.text("package-lock.json");
    // Only the sandbox runs packages' programs.
    const flags = template.sandbox ? [] : ["--no-bin-links"];
    await mkdir(this.#root, { recursive: true });
    const dir = join(
      await realpath(this.#root),
      cacheKey(FORMAT, manifest, lockfile, process.platform, process.arch, flags),
    );
    await this.#work.join(dir, signal, (shared) =>
      ensureEntry(dir, async (draft) => {
        await writeFile(join(draft, "package.json"), manifest);
        if (lockfile) {
          await writeFile(join(draft, "package-lock.json"), lockfile);
        }
        const what = `the packages of the ${template.name} template`;
        await npm([...(lockfile ? ["ci", "--prefer-offline"] : ["install"]), ...flags], {
          dir: draft,
          what,
          env: this.#env,
          signal: shared,
        });
      }),
    );
    const { dependencies, devDependencies } = readManifest(template.tree);
    const versions = new Map<string, string>();
    for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
      versions.set(name, (await installedManifest(dir, name)).version);
    }
    const install = {
      dir,
      versions,
      dependencies: template.sandbox ? [...versions.keys()] : Object.keys(dependencies),
      flags,
    };
    this.#templates.set(template, install);
    return install;
  }

  async #installExtra(dir: string, extra: Ranges, base: TemplateInstall, signal: AbortSignal): Promise<void> {
    const install = async (dependencies: Ranges) => {
      // With no name, the lockfile would get the draft's, and equal installs would differ.
      await writeFile(
        join(dir, "package.json"),
        JSON.stringify({ name: "extra", private: true, dependencies }),
      );
      const what = Object.keys(extra).join(", ");
      await npm(["install", "--legacy-peer-deps", ...base.flags], { dir, what, env: this.#env, signal });
    };
    await install(extra);

    // npm would add every peer, a second React among them. Only those that nothing supplies are added.
    const peers: Ranges = {};
    for (const name of Object.keys(extra)) {
      const { peerDependencies = {}, peerDependenciesMeta = {} } = await installedManifest(dir, name);
      for (const [peer, range] of Object.entries(peerDependencies)) {
        const needed = !peerDependenciesMeta[peer]?.optional && !base.versions.has(peer) && !(peer in extra);
        if (needed && isRegistryVersion(peer, range)) {
          peers[peer] = range;
        }
      }
    }
    if (Object.keys(peers).length > 0) {
      await install({ ...peers, ...extra });
    }
    // A copy that came as someone's dependency must not hide the version that the app asked for.
    for (const name of base.dependencies.filter((name) => /^react(-dom)?$/.test(name) && !(name in extra))) {
      await rm(join(dir, "node_modules", name), { recursive: true, force: true });
    }
  }
}
