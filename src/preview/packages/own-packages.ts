import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { App } from "../app.ts";
import { PreviewError } from "../builder.ts";
import { NPM_LOCKFILE, type NpmLockfile, pinnedByOthers, registryLockfile } from "./lockfiles.ts";
import { npm } from "./npm.ts";
import {
  checkCount,
  isMentioned,
  isRegistryVersion,
  LINTERS_AND_TESTERS,
  type Ranges,
  readManifest,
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
  refused: string[];
};

function comesFromRegistry([name, range]: [string, string]): boolean {
  const [, aliased = name, version = range] = /^npm:(@?[^@]+)@(.+)$/.exec(range) ?? [];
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
    dependencies: lockfile ? allowed : pinnedByOthers(allowed, tree),
    overrides: registryOverrides(tree.text("package.json") ?? "{}", allowed),
    lockfile,
    refused,
  };
}

export async function installOwn(
  { dependencies, overrides, lockfile }: OwnPackages,
  options: { dir: string; env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<void> {
  const { dir } = options;
  // Exports often have peer ranges that only npm minds. Unlike --legacy-peer-deps, --force still adds the peers.
  const install = () => npm(["install", "--force"], { ...options, what: "the app's packages" });
  await writeFile(
    join(dir, "package.json"),
    JSON.stringify({ name: "app", private: true, dependencies, overrides }),
  );
  if (!lockfile) {
    return install();
  }
  await writeFile(join(dir, NPM_LOCKFILE), JSON.stringify(lockfile));
  await install().catch(async (error: unknown) => {
    if (!(error instanceof PreviewError && /ETARGET|E404|EINTEGRITY/.test(error.message))) {
      throw error;
    }
    // A locked version has left the registry. The ranges may still be met.
    await Promise.all(
      [NPM_LOCKFILE, "node_modules"].map((name) => rm(join(dir, name), { recursive: true, force: true })),
    );
    await install();
  });
}
