import { existsSync, readFileSync } from "node:fs";
import { mkdir, realpath, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { PreviewError } from "../../platform/errors.ts";
import type { Sandbox, SandboxedProcess, SpawnOptions } from "../../platform/sandbox/sandbox.ts";
import { cacheKey, ensureEntry, keepUntil, SHELVES } from "../../preview/cache/entries.ts";
import { npm } from "../../preview/packages/npm.ts";
import { SharedWork } from "../../preview/shared-work.ts";
import type { FunctionSource } from "./sources.ts";

const DENO_VERSION = "2.9.6";
const DENO_PACKAGE = `@deno/${process.platform}-${process.arch}${process.platform === "linux" ? "-glibc" : ""}`;
const ROOT = "/functions";
/** As far below the packages as a function's copy is outside the sandbox. */
const APP = `${ROOT}/${SHELVES.builds}/app`;
/** Packages get their peers, as from esm.sh, also where two ask for different versions. */
const INSTALL = ["install", "--force", "--no-bin-links"];

const RUNTIME = ["main.js", "serve.ts", "globals.ts"].map((name): [string, string] => [
  `.stagewright/${name}`,
  readFileSync(new URL(`./runtime/${name}.txt`, import.meta.url), "utf8"),
]);
/** Supabase doesn't check types, and most functions read `error.message` in a catch. */
const COMPILER_OPTIONS = { useUnknownInCatchVariables: false };

type Parts = { sandbox: Sandbox; cacheDir: string; env: NodeJS.ProcessEnv };
type Options = Pick<SpawnOptions, "env" | "forwards" | "memoryMb" | "timeoutMs" | "signal">;

/** Runs Deno on one function in the sandbox. Deno and the function's packages come from npm on first use. */
export class Deno {
  readonly #parts: Parts;
  readonly #work = new SharedWork<void>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async spawn(
    source: FunctionSource,
    [command, ...args]: [string, ...string[]],
    options: Options,
  ): Promise<SandboxedProcess> {
    const [runtime, packages] = await Promise.all([
      this.#install("Deno", { [DENO_PACKAGE]: DENO_VERSION }, options.signal),
      this.#install(`the packages of ${source.name}`, dependenciesOf(source), options.signal),
    ]);
    const copy = await this.#copy(source, packages, options.signal);
    const program = join(
      runtime,
      "node_modules",
      DENO_PACKAGE,
      process.platform === "win32" ? "deno.exe" : "deno",
    );
    if (!existsSync(program)) {
      throw new PreviewError(`Deno is missing from the service's cache. Remove ${runtime}, and try again.`);
    }
    const running = await this.#parts.sandbox.spawn({
      ...options,
      command: [
        `${ROOT}/deno`,
        command,
        "--quiet",
        "--config=.stagewright.json",
        "--no-remote",
        "--no-lock",
        ...args,
      ],
      cwd: APP,
      mounts: [
        { source: program, target: `${ROOT}/deno` },
        { source: copy, target: APP },
        ...["node_modules", "package.json"].map((name) => ({
          source: join(packages, name),
          target: `${ROOT}/${name}`,
        })),
      ],
      env: { ...options.env, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", DENO_NO_PROMPT: "1" },
    });
    keepUntil([runtime, packages, copy], running.exited);
    return running;
  }

  close(): void {
    this.#work.abortAll();
  }

  async #install(what: string, dependencies: Record<string, string>, signal?: AbortSignal): Promise<string> {
    const { cacheDir, env } = this.#parts;
    await mkdir(join(cacheDir, SHELVES.packages), { recursive: true });
    const dir = join(await realpath(join(cacheDir, SHELVES.packages)), cacheKey(INSTALL, dependencies));
    await this.#work.join(dir, signal, (shared) =>
      ensureEntry(dir, async (draft) => {
        await writeFile(join(draft, "package.json"), JSON.stringify({ private: true, dependencies }));
        await npm(INSTALL, { dir: draft, what, env, signal: shared });
      }),
    );
    return dir;
  }

  /** Below the packages, so that they resolve also where the operator has turned the sandbox off. */
  async #copy(
    { files, imports, entry }: FunctionSource,
    packages: string,
    signal?: AbortSignal,
  ): Promise<string> {
    const config = JSON.stringify({ imports, nodeModulesDir: "manual", compilerOptions: COMPILER_OPTIONS });
    // Supabase loads the entry as the main module, and here the runtime's own script imports it.
    const main = (files.text(entry) ?? "").replaceAll("import.meta.main", "Boolean(true)");
    const all = files.with({ ...Object.fromEntries(RUNTIME), ".stagewright.json": config, [entry]: main });
    const dir = join(packages, SHELVES.builds, cacheKey(all.id));
    await this.#work.join(dir, signal, () =>
      ensureEntry(dir, async (draft) => {
        for (const [path, bytes] of all.files) {
          await mkdir(dirname(join(draft, path)), { recursive: true });
          await writeFile(join(draft, path), bytes);
        }
        // Deno looks for the types of `node:` modules beside its configuration alone.
        await symlink("../../node_modules", join(draft, "node_modules"), "junction");
      }),
    );
    return dir;
  }
}

/** A second version of one package gets an alias, which Deno finds by its range. */
function dependenciesOf({ packages }: FunctionSource): Record<string, string> {
  const dependencies: Record<string, string> = { "@types/node": "24" };
  for (const [index, { name, range }] of packages.entries()) {
    const isTaken = Object.hasOwn(dependencies, name);
    dependencies[isTaken ? `version-${index}` : name] = isTaken ? `npm:${name}@${range}` : range;
  }
  return dependencies;
}

/** Deno's paths, as the project's own. */
export function withProjectPaths(text: string): string {
  return text.replace(/file:\/\/\S*?\/builds\/\w+\//g, "");
}
