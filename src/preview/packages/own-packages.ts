import { z } from "zod";
import { PreviewError } from "../../platform/errors.ts";
import type { App } from "../app.ts";
import { indirectPins, type NpmLockfile, pinnedByOthers, pinnedTags, registryLockfile } from "./lockfiles.ts";
import { npm } from "./npm.ts";
import { type NpmOptions, resolveVersions } from "./resolve-versions.ts";
import {
  checkCount,
  isMentioned,
  isRegistryVersion,
  LINTERS_AND_TESTERS,
  type Ranges,
  readManifest,
  splitAlias,
} from "./wanted.ts";

const BUILD_CONFIG = /^(vite|postcss|tailwind|next|svelte|babel)\.config\.\w+$/;
const APP_SOURCE = /^(?!supabase\/).*\.([cm]?[jt]sx?|css|svelte|vue)$/;
/** Next installs these by itself when it finds TypeScript, and the sandbox has no network. */
const NEXT_TYPESCRIPT = { typescript: "^5", "@types/node": "^22", "@types/react": "*" };

const overridesSchema = z.object({ overrides: z.record(z.string(), z.unknown()).catch({}) });

/** All that an app with tools of its own gets installed. None of it comes from its template's install. */
export type OwnPackages = {
  dependencies: Ranges;
  overrides: Ranges;
  lockfile?: NpmLockfile;
  /** What another package manager's lockfile says of indirect dependencies. */
  pins: Ranges;
  refused: string[];
};

function comesFromRegistry([name, range]: [string, string]): boolean {
  const { aliased = name, version } = splitAlias(range);
  return isRegistryVersion(name, "*") && isRegistryVersion(aliased, version);
}

export function splitByOrigin(ranges: Ranges): { allowed: Ranges; refused: string[] } {
  const allowed = Object.fromEntries(Object.entries(ranges).filter(comesFromRegistry));
  return { allowed, refused: Object.keys(ranges).filter((name) => !(name in allowed)) };
}

export function registryOverrides(manifest: string, direct: Ranges): Ranges {
  const all = Object.entries(overridesSchema.parse(JSON.parse(manifest)).overrides);
  const plain = all.filter((entry): entry is [string, string] => typeof entry[1] === "string");
  return splitByOrigin(Object.fromEntries(plain.filter(([name]) => !(name in direct)))).allowed;
}

export function ownPackages({ template, tree }: Pick<App, "template" | "tree">): OwnPackages {
  const { dependencies, devDependencies } = readManifest(tree);
  const tools = Object.entries(devDependencies).filter(
    ([name]) => !LINTERS_AND_TESTERS.test(name) || isMentioned(name, tree, BUILD_CONFIG),
  );
  // An app could once import these without declaring them, because it was built on its template's install.
  const undeclared = Object.entries(readManifest(template.tree).dependencies).filter(
    ([name]) => !(name in dependencies || name in devDependencies) && isMentioned(name, tree, APP_SOURCE),
  );
  const wanted: Ranges = {
    ...("next" in dependencies && tree.files.has("tsconfig.json") && NEXT_TYPESCRIPT),
    ...Object.fromEntries([...undeclared, ...tools]),
    ...dependencies,
  };
  checkCount(Object.keys(wanted).length);
  const { allowed, refused } = splitByOrigin(wanted);
  const lockfile = registryLockfile(tree);
  return {
    dependencies: lockfile ? pinnedTags(allowed, lockfile) : pinnedByOthers(allowed, tree),
    overrides: registryOverrides(tree.text("package.json") ?? "{}", allowed),
    lockfile,
    pins: lockfile ? {} : indirectPins(allowed, tree),
    refused,
  };
}

export async function installOwn(
  { dependencies, overrides, lockfile, pins }: OwnPackages,
  place: Omit<NpmOptions, "what">,
): Promise<void> {
  const options = { ...place, what: "the app's packages" };
  async function install(locked?: NpmLockfile, pinned: Ranges = {}): Promise<void> {
    await resolveVersions({ dependencies, overrides: { ...overrides, ...pinned } }, locked, options);
    await npm(["install", "--force", "--prefer-offline"], options);
  }
  await install(lockfile, pins).catch((error: unknown) => {
    // A locked version may have left the registry, and the ranges still be met.
    const isLocked = lockfile || Object.keys(pins).length > 0;
    const isGone = isLocked && error instanceof PreviewError && /ETARGET|E404|EINTEGRITY/.test(error.message);
    return isGone ? install() : Promise.reject(error);
  });
}
