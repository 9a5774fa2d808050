import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { OWNED_PREFIX } from "../../platform/sandbox/owned-folders.ts";
import type { Exit, Mount, Sandbox, SandboxedProcess } from "../../platform/sandbox/sandbox.ts";
import type { Recipe } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import type { AppBackend } from "../app.ts";
import { keepUntil, newEntry, SHELVES } from "../cache/entries.ts";
import type { Install } from "../packages/installs.ts";
import { openGateway } from "./backend-gateway.ts";

// Node's resolution, going up from the app, meets its own packages and then the template's.
const PACKAGE_DIRS = ["/packages", "/packages/extra"];
/** A busy machine stretches the wall clock and not a program's own processor time. */
export const limitsFor = (cpuMs: number): { cpuMs: number; wallMs: number } => ({ cpuMs, wallMs: cpuMs * 4 });

export const APP_DIR = "/packages/extra/app";
const WITH_PACKAGE_PROGRAMS = 'PATH="$2/node_modules/.bin:$1/node_modules/.bin:$PATH"; eval "$0"';
export const NEVER_COPIED = /(^|\/)(\.env[^/]*|\.git|\.npmrc|node_modules|\.\.)(\/|$)/i;
const PACKAGE_PATH = /\bnode_modules\/[@\w][\w.-]*/g;
const MAX_OUTPUT = 200_000;
const MAX_LINE = 4000;

/** One copy of an app on disk, and what its commands run with. */
export type AppCopy = {
  dir: string;
  recipe: Recipe;
  install: Install;
  env: Record<string, string>;
  mounts: Mount[];
  /** The entries of the cache folder that hold all of this. */
  entries: string[];
  /** Missing for a command that gets no network at all. */
  backend?: { port: number; current(): AppBackend | undefined };
};

export type Outcome = Exit & { output: string };

/** A command gets a subfolder of the cache's entry, so that it can't reach the entry's stamp. */
export function entryOf(folder: string): string {
  return dirname(folder);
}

/** Every sandbox has a network of its own. With none, apps share the host's ports. */
export async function freePort(sandbox: Sandbox, usual: number): Promise<number> {
  const status = await sandbox.check();
  if (!status.available || status.kind !== "none") {
    return usual;
  }
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** Copies apps to disk, and runs their templates' commands on them in the sandbox. */
export class AppRunner {
  readonly #sandbox: Sandbox;
  readonly #folders = new Set<string>();

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  /** Beside the packages, so that they resolve also where the operator has turned the sandbox off. */
  async folder(install: Install, tree?: Tree): Promise<string> {
    const dir = join(await newEntry(join(install.dirs[0], SHELVES.builds, OWNED_PREFIX)), "files");
    this.#folders.add(dir);
    const files = [...(tree?.files ?? [])].filter(([path]) => !NEVER_COPIED.test(path));
    // Tools keep generated files in the nearest node_modules, and the shared ones are read-only.
    for (const folder of new Set(["node_modules", ...files.map(([path]) => dirname(path))])) {
      await mkdir(join(dir, folder), { recursive: true });
    }
    await Promise.all(files.map(([path, bytes]) => writeFile(join(dir, path), bytes)));
    return dir;
  }

  /** A config may name a package by its path, as Tailwind's `content` does. Call this before any command runs. */
  async linkNamedPackages(dir: string, install: Install, tree: Tree): Promise<void> {
    const status = await this.#sandbox.check();
    const packages =
      status.available && status.kind === "none" ? install.dirs[0] : (PACKAGE_DIRS[0] as string);
    const configs = [...tree.files.keys()].filter((path) => /^[^/]+\.config\.\w+$|\.s?css$/.test(path));
    const names = configs.flatMap((path) => tree.text(path)?.match(PACKAGE_PATH) ?? []);
    for (const name of new Set(names.filter((path) => existsSync(join(install.dirs[0], path))))) {
      await symlink(join(packages, name), join(dir, name));
    }
  }

  async remove(dir: string): Promise<void> {
    // What a command made undeletable is left for the collector.
    await rm(entryOf(dir), { recursive: true, force: true, maxRetries: 2 }).catch(() => {});
    this.#folders.delete(dir);
  }

  port(usual: number): Promise<number> {
    return freePort(this.#sandbox, usual);
  }

  async start(
    { dir, recipe, install, env, mounts, entries, backend }: AppCopy,
    command: string,
    limits: { memoryMb: number; signal?: AbortSignal; stdin?: boolean },
  ): Promise<SandboxedProcess> {
    const packages = install.dirs.toReversed().flatMap((source, index) =>
      // Bundlers take the outermost lockfile's folder as the root of what they may read.
      ["node_modules", "package-lock.json"]
        .map((name) => ({ source: join(source, name), target: `${PACKAGE_DIRS[index]}/${name}` }))
        .filter((mount) => existsSync(mount.source)),
    );
    const status = await this.#sandbox.check();
    const packageDirs = status.available && status.kind === "none" ? install.dirs.toReversed() : PACKAGE_DIRS;
    const gateway = backend && (await openGateway(backend.current, backend.port));
    try {
      const running = await this.#sandbox.spawn({
        command: ["sh", "-c", WITH_PACKAGE_PROGRAMS, command, ...packageDirs],
        cwd: APP_DIR,
        mounts: [...packages, ...mounts, { source: dir, target: APP_DIR, writable: true }],
        env: { CI: "1", NO_COLOR: "1", STAGEWRIGHT_PREVIEW: "1", ...recipe.env, ...env },
        forwards: gateway && [{ port: backend.port, socketPath: gateway.socketPath }],
        ...limits,
      });
      keepUntil(entries, running.exited);
      void running.exited.then(gateway?.close);
      return running;
    } catch (error) {
      await gateway?.close();
      throw error;
    }
  }

  async run(copy: AppCopy, command: string, signal: AbortSignal): Promise<Outcome> {
    const { buildMemoryMb, buildSeconds } = copy.recipe.limits;
    const running = await this.start(copy, command, { memoryMb: buildMemoryMb, signal });
    const { stdout, stderr } = running;
    let isLate = false;
    const cancel = running.deadline(limitsFor(buildSeconds * 1000), () => {
      isLate = true;
      void running.stop();
    });
    const exited = running.exited
      .finally(cancel)
      .then((exit) => (isLate ? { ...exit, stoppedBy: "timeout" as const } : exit));
    let output = "";
    const reading = [stdout, stderr].map(async (stream) => {
      for await (const text of stream.setEncoding("utf8")) {
        output = (output + text).slice(-MAX_OUTPUT);
      }
    });
    const [exit] = await Promise.all([exited, ...reading]);
    signal.throwIfAborted();
    // Manifests' patterns run on this in the service, and some are slow on one very long line.
    const lines = output.split("\n").map((line) => line.slice(0, MAX_LINE));
    return { ...exit, output: stripVTControlCharacters(lines.join("\n")) };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#folders].map((dir) => this.remove(dir)));
  }
}
