import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { tempFolder } from "../../platform/sandbox/owned-folders.ts";
import { withEndingsOf } from "../../projects/stage/text-file.ts";
import type { Tree } from "../../projects/tree.ts";
import { PreviewError } from "../builder.ts";
import {
  NPM_LOCKFILE,
  type NpmLockfile,
  OTHER_LOCKFILES,
  readNpmLockfile,
  registryLockfile,
} from "./lockfiles.ts";
import { npm } from "./npm.ts";
import { registryOverrides, splitByOrigin } from "./own-packages.ts";
import { readManifest } from "./wanted.ts";

type Options = { env: NodeJS.ProcessEnv; signal: AbortSignal };

/** npm sees only what comes from the registry, so it fetches nothing else and runs nothing. */
async function resolveWithNpm(tree: Tree, options: Options): Promise<NpmLockfile> {
  const text = tree.text("package.json") ?? "{}";
  const { name, version } = JSON.parse(text);
  const lists = Object.entries(readManifest(tree)).map(
    ([key, ranges]) => [key, splitByOrigin(ranges).allowed] as const,
  );
  const overrides = registryOverrides(text, Object.assign({}, ...lists.map(([, ranges]) => ranges)));
  const locked = registryLockfile(tree);
  const dir = tempFolder();
  const resolve = (...flags: string[]) =>
    npm(["install", "--package-lock-only", ...flags], { ...options, dir, what: "the lockfile's packages" });
  try {
    const manifest = { name: name ?? "app", version, ...Object.fromEntries(lists), overrides };
    await writeFile(join(dir, "package.json"), JSON.stringify(manifest));
    await (locked && writeFile(join(dir, NPM_LOCKFILE), JSON.stringify(locked)));
    await resolve().catch((error: unknown) =>
      error instanceof PreviewError && error.message.includes("ERESOLVE")
        ? resolve("--force")
        : Promise.reject(error),
    );
    return JSON.parse(await readFile(join(dir, NPM_LOCKFILE), "utf8"));
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** The changes that make the lockfile fit package.json. Other managers' lockfiles go, since they would be stale. */
export async function updatedLockfile(tree: Tree, options: Options): Promise<Record<string, string | null>> {
  const before = tree.text(NPM_LOCKFILE) ?? "";
  const old = readNpmLockfile(before)?.packages ?? {};
  const lockfile = await resolveWithNpm(tree, options);
  for (const [path, { version, resolved: _operators, ...rest }] of Object.entries(lockfile.packages)) {
    // A new address would name the operator's registry. With none, a clone uses its own.
    const resolved = old[path]?.version === version ? old[path]?.resolved : undefined;
    lockfile.packages[path] = path ? { version, resolved, ...rest } : { ...rest, version };
  }
  for (const [key, ranges] of Object.entries(readManifest(tree))) {
    Object.assign(lockfile.packages[""] ?? {}, Object.keys(ranges).length > 0 && { [key]: ranges });
    for (const path of splitByOrigin(ranges).refused.map((name) => `node_modules/${name}`)) {
      Object.assign(lockfile.packages, old[path] && { [path]: old[path] });
    }
  }
  return {
    [NPM_LOCKFILE]: withEndingsOf(before, `${JSON.stringify(lockfile, null, 2)}\n`),
    ...Object.fromEntries(OTHER_LOCKFILES.filter((path) => tree.files.has(path)).map((path) => [path, null])),
  };
}
