import { rm } from "node:fs/promises";
import { tempFolder } from "../../platform/sandbox/owned-folders.ts";
import { withEndingsOf } from "../../projects/stage/text-file.ts";
import type { Tree } from "../../projects/tree.ts";
import {
  indirectPins,
  NPM_LOCKFILE,
  type NpmLockfile,
  OTHER_LOCKFILES,
  pinnedByOthers,
  readNpmLockfile,
  registryLockfile,
} from "./lockfiles.ts";
import { registryOverrides, splitByOrigin } from "./own-packages.ts";
import { resolveVersions } from "./resolve-versions.ts";
import { type Ranges, readManifest } from "./wanted.ts";

type Options = { env: NodeJS.ProcessEnv; signal: AbortSignal };

/** npm sees only what comes from the registry, so it fetches nothing else and runs nothing. */
function manifestOf(
  tree: Tree,
  narrowed = (ranges: Ranges) => ranges,
): Parameters<typeof resolveVersions>[0] {
  const lists = readManifest(tree);
  const text = tree.text("package.json") ?? "{}";
  const { name, version } = JSON.parse(text);
  const dependencies = narrowed(splitByOrigin(lists.dependencies).allowed);
  const devDependencies = narrowed(splitByOrigin(lists.devDependencies).allowed);
  return {
    name,
    version,
    dependencies,
    devDependencies,
    overrides: registryOverrides(text, { ...dependencies, ...devDependencies }),
  };
}

async function resolveChange(from: Tree, to: Tree, given: Options): Promise<NpmLockfile> {
  const options = { ...given, dir: tempFolder(), what: "the new packages" };
  try {
    // The packages that were there keep the versions that the preview has been using.
    const before = manifestOf(from, (ranges) => pinnedByOthers(ranges, from));
    Object.assign(
      before.overrides,
      indirectPins({ ...before.dependencies, ...before.devDependencies }, from),
    );
    const locked = registryLockfile(from) ?? (await resolveVersions(before, undefined, options));
    return await resolveVersions(manifestOf(to), locked, options);
  } finally {
    await rm(options.dir, { recursive: true, force: true });
  }
}

/** The changes that give a tree another package.json. Other managers' lockfiles go, since they would be stale. */
export async function withManifest(
  from: Tree,
  manifest: string | Buffer,
  options: Options,
): Promise<Record<string, string | Buffer | null>> {
  const tree = from.with({ "package.json": manifest });
  const before = tree.text(NPM_LOCKFILE) ?? "";
  const old = readNpmLockfile(before)?.packages ?? {};
  const lockfile = await resolveChange(from, tree, options);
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
    "package.json": manifest,
    [NPM_LOCKFILE]: withEndingsOf(before, `${JSON.stringify(lockfile, null, 2)}\n`),
    ...Object.fromEntries(OTHER_LOCKFILES.filter((path) => tree.files.has(path)).map((path) => [path, null])),
  };
}
