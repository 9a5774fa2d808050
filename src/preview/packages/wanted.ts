import semver from "semver";
import validateName from "validate-npm-package-name";
import { z } from "zod";
import { PreviewError } from "../../platform/errors.ts";
import type { Tree } from "../../projects/tree.ts";

const MAX_PACKAGES = 200;
/** The builder stands in for these, so an app's own versions of them are not installed. */
const TOOLCHAIN = /^(vite|typescript|tailwindcss|@tailwindcss\/.+|@vitejs\/.+)$/;
export const LINTERS_AND_TESTERS =
  /eslint|prettier|biome|vitest|jest|playwright|cypress|storybook|testing-library|husky/;

const ranges = z.record(z.string(), z.string()).default({});
const manifestSchema = z.object({ dependencies: ranges, devDependencies: ranges });

export type Ranges = Record<string, string>;

export function readManifest(tree: Tree): z.infer<typeof manifestSchema> {
  try {
    return manifestSchema.parse(JSON.parse(tree.text("package.json") ?? "{}"));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
    throw new PreviewError(`package.json is invalid: ${cause}`);
  }
}

export function isRegistryVersion(name: string, range: string): boolean {
  const isVersion = semver.validRange(range) !== null || /^[a-z][a-z0-9-]*$/.test(range);
  return validateName(name).validForOldPackages && isVersion && !/\.(tgz|tar|tar\.gz)$/i.test(range);
}

/** The package and the version in a range such as `npm:other@^2`. A plain range is its own version. */
export function splitAlias(range: string): { aliased?: string; version: string } {
  const [, aliased, version = range] = /^npm:(@?[^@]+)@(.+)$/.exec(range) ?? [];
  return { aliased, version };
}

export function isMentioned(name: string, tree: Tree, within = /^src\/.*\.([jt]sx?|css)$/): boolean {
  const quoted = [`"${name}"`, `'${name}'`, `"${name}/`, `'${name}/`];
  return [...tree.files].some(
    ([path, bytes]) => within.test(path) && quoted.some((text) => bytes.includes(text)),
  );
}

export type Wanted = {
  /** What the template's install doesn't supply. */
  extra: Ranges;
  /** Git, file, URL and alias dependencies, which are never fetched. */
  refused: string[];
};

/** `supplied` holds the exact versions of the packages that the template declares. */
export function wantedPackages(tree: Tree, supplied: ReadonlyMap<string, string>): Wanted {
  const { dependencies, devDependencies } = readManifest(tree);
  const declared = Object.entries({ ...devDependencies, ...dependencies })
    .filter(([name]) => !TOOLCHAIN.test(name))
    .filter(([name]) => name in dependencies || name.startsWith("@types/") || isMentioned(name, tree));
  // The template's packages are typed against the template's React, so another React replaces them all.
  return choose(declared, supplied, (name) => name === "react");
}

/** For an app that its own tools build. They work as a set, so another version of one replaces them all. */
export function wantedWithTools(tree: Tree, supplied: ReadonlyMap<string, string>): Wanted {
  const { dependencies, devDependencies } = readManifest(tree);
  const declared = Object.entries({ ...devDependencies, ...dependencies }).filter(
    ([name]) => name in dependencies || !LINTERS_AND_TESTERS.test(name),
  );
  return choose(declared, supplied, (name) => supplied.has(name));
}

export function checkCount(packages: number): void {
  if (packages > MAX_PACKAGES) {
    throw new PreviewError(`package.json needs ${packages} packages. The limit is ${MAX_PACKAGES}.`);
  }
}

function choose(
  declared: [string, string][],
  supplied: ReadonlyMap<string, string>,
  replacesAll: (name: string) => boolean,
): Wanted {
  // An alias counts only where it is the template's own, and then by the range at its end.
  const isSupplied = (name: string, range: string) =>
    semver.satisfies(supplied.get(name) ?? "", range.replace(/^npm:.+@/, ""));
  checkCount(declared.length);
  const allowed = declared
    .filter(([name, range]) => isRegistryVersion(name, range))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const ownSet = allowed.some(([name, range]) => replacesAll(name) && !isSupplied(name, range));
  return {
    extra: Object.fromEntries(allowed.filter(([name, range]) => ownSet || !isSupplied(name, range))),
    refused: declared
      .filter((entry) => !allowed.includes(entry) && !isSupplied(...entry))
      .map(([name]) => name),
  };
}

export function refusal(name: string): string {
  return `package.json gets "${name}" from git, a URL, a path or an alias. Only registry versions are installed.`;
}
