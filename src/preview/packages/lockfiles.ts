// What an app's lockfile says, whichever package manager wrote it.
import { parse as parseJsonc } from "jsonc-parser";
import semver from "semver";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import type { Tree } from "../../projects/tree.ts";
import { isRegistryVersion, type Ranges, splitAlias } from "./wanted.ts";

export const NPM_LOCKFILE = "package-lock.json";
export const OTHER_LOCKFILES = ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

const INSTALLED_PATH = /^(node_modules\/(@[\w.~-]+\/)?[\w~-][\w.~-]*(\/|$))+$/;
const PUBLIC_REGISTRY = "https://registry.npmjs.org/";
const REGISTRY_FILE = /^https?:\/\/.+\/-\/.+\.tgz$/;

const entrySchema = z.looseObject({
  version: z.string().optional(),
  resolved: z.string().optional(),
  peerDependencies: z.record(z.string(), z.string()).optional(),
  optionalDependencies: z.record(z.string(), z.string()).optional(),
});
const npmSchema = z.looseObject({ packages: z.record(z.string(), entrySchema) });
const pinsSchema = z.record(z.string(), z.object({ version: z.string() })).default({});
const importerSchema = z.object({ dependencies: pinsSchema, devDependencies: pinsSchema });
const pnpmSchema = z.union([z.object({ importers: z.object({ ".": importerSchema }) }), importerSchema]);
const bunSchema = z.object({ packages: z.record(z.string(), z.tuple([z.string()], z.unknown())) });

export type NpmLockfile = z.infer<typeof npmSchema>;

/** A lockfile that can't be read locks nothing, as for npm. */
function read<Data>(schema: z.ZodType<Data>, parse: (text: string) => unknown, text = ""): Data | undefined {
  try {
    return schema.parse(parse(text));
  } catch {
    return undefined;
  }
}

export function readNpmLockfile(text: string | undefined): NpmLockfile | undefined {
  return read(npmSchema, JSON.parse, text);
}

/** Those that lock nothing: cut off, left with conflict markers, or of a form that is too old. */
export function unreadableLockfiles(tree: Tree): string[] {
  const isRead: Record<string, (text: string) => unknown> = {
    [NPM_LOCKFILE]: readNpmLockfile,
    "pnpm-lock.yaml": (text) => read(pnpmSchema, parseYaml, text.split(/^packages:/m)[0]),
    "bun.lock": (text) => read(bunSchema, parseJsonc, text),
    "yarn.lock": () => yarnVersions(tree).length,
  };
  return Object.entries(isRead).flatMap(([path, reads]) => {
    const text = tree.text(path);
    return text !== undefined && (/^<{7} /m.test(text) || !reads(text)) ? path : [];
  });
}

/** The lockfile with no address but the public registry's, for which npm takes the operator's. It asks no other host. */
export function registryLockfile(tree: Tree): NpmLockfile | undefined {
  const { packages } = readNpmLockfile(tree.text(NPM_LOCKFILE)) ?? {};
  const names = new Set(Object.keys(packages ?? {}).map((path) => path.split("node_modules/").at(-1)));
  const entries = Object.entries(packages ?? {}).flatMap(([path, { resolved, ...entry }]) => {
    const isFromRegistry = semver.valid(entry.version) && (!resolved || REGISTRY_FILE.test(resolved));
    // A lockfile from another system may lack this one's native parts, and npm wouldn't add them.
    const natives = Object.keys(entry.optionalDependencies ?? {}).filter((name) =>
      /linux-x64|darwin-arm64/.test(name),
    );
    const isWhole = natives.every((name) => names.has(name));
    // An address spares npm a request for each package.
    const kept = { ...entry, ...(resolved?.startsWith(PUBLIC_REGISTRY) && { resolved }) };
    return INSTALLED_PATH.test(path) && isFromRegistry && isWhole ? [[path, kept] as const] : [];
  });
  return packages && { lockfileVersion: 3, packages: Object.fromEntries(entries) };
}

function pnpmVersions(tree: Tree): [string, string][] {
  // The rest, which is most of the file, is about indirect dependencies.
  const lock = read(pnpmSchema, parseYaml, tree.text("pnpm-lock.yaml")?.split(/^packages:/m)[0]);
  const own = lock && ("importers" in lock ? lock.importers["."] : lock);
  const pins = Object.entries({ ...own?.devDependencies, ...own?.dependencies });
  return pins.map(([name, { version }]) => [name, version.replace(/\(.*/, "")]);
}

function bunVersions(tree: Tree): [string, string][] {
  const packages = Object.entries(read(bunSchema, parseJsonc, tree.text("bun.lock"))?.packages ?? {});
  return packages.map(([name, [id]]) => [name, id.slice(name.length + 1)]);
}

function yarnVersions(tree: Tree): [string, string][] {
  const entries = (tree.text("yarn.lock") ?? "").matchAll(/^"?(@?[^@\s"]+)@.*\r?\n +version:? "?([^"\s]+)/gm);
  return [...entries].map(([, name = "", version = ""]) => [name, version]);
}

/**
 * Overrides that keep indirect dependencies at the versions that pnpm, Bun or Yarn chose. npm applies one only to a
 * range that its key's version is in, and takes the first that fits.
 */
export function indirectPins(direct: Ranges, tree: Tree): Ranges {
  const inPnpm = (tree.text("pnpm-lock.yaml") ?? "").matchAll(/^ {2}['"/]?(@?[^@\s]+)@(\d[^\s:'"(]*)/gm);
  const locked = [
    ...[...inPnpm].map(([, name = "", version = ""]) => [name, version] as const),
    ...bunVersions(tree),
    ...yarnVersions(tree),
  ].filter(
    ([name, version]) => !(name in direct) && semver.valid(version) && isRegistryVersion(name, version),
  );
  locked.sort(([, a], [, b]) => semver.rcompare(a, b));
  return Object.fromEntries(locked.map(([name, version]) => [`${name}@${version}`, version]));
}

/** The ranges, narrowed to the versions that pnpm, Bun or Yarn chose. */
export function pinnedByOthers(ranges: Ranges, tree: Tree): Ranges {
  const locked = Map.groupBy(
    [pnpmVersions, bunVersions, yarnVersions].flatMap((of) => of(tree)),
    ([name]) => name,
  );
  const pinned = Object.entries(ranges).map(([name, range]) => {
    const versions = (locked.get(name) ?? []).map(([, version]) => version);
    return [name, semver.maxSatisfying(versions, range === "latest" ? "*" : range) ?? range];
  });
  return Object.fromEntries(pinned);
}

/** The ranges, with tags such as "latest" replaced by what npm locked. Without an address, npm looks a tag up anew. */
export function pinnedTags(ranges: Ranges, { packages }: NpmLockfile): Ranges {
  const pinned = Object.entries(ranges).map(([name, range]) => {
    const { aliased, version: wanted } = splitAlias(range);
    const alias = aliased ? `npm:${aliased}@` : "";
    const version = packages[`node_modules/${name}`]?.version;
    return [name, version && !semver.validRange(wanted) ? alias + version : range];
  });
  return Object.fromEntries(pinned);
}
