import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import semver from "semver";
import { z } from "zod";
import { PreviewError } from "../../platform/errors.ts";
import { NPM_LOCKFILE, type NpmLockfile } from "./lockfiles.ts";
import { npm } from "./npm.ts";
import type { Ranges } from "./wanted.ts";

const MAX_LOOKED_UP = 8;

const releasesSchema = z.array(
  z
    .object({ version: z.string(), peerDependencies: z.record(z.string(), z.string()).default({}) })
    .optional()
    .catch(undefined),
);

export type NpmOptions = Parameters<typeof npm>[1];
type Manifest = {
  dependencies: Ranges;
  devDependencies?: Ranges;
  overrides: Ranges;
  name?: string;
  version?: string;
};

/** A moment when a package's newest release was the last whose peer ranges take the app's other packages. */
async function lastFit(
  name: string,
  range: string,
  fits: (peers: Ranges) => boolean,
  options: NpmOptions,
): Promise<number | undefined> {
  const view = async (...args: string[]) =>
    JSON.parse((await npm(["view", "--json", ...args], options)) || "[]");
  const releases = releasesSchema.parse(
    [await view(`${name}@${range}`, "version", "peerDependencies")].flat(),
  );
  const fitting = releases.flatMap((release) =>
    release && fits(release.peerDependencies) ? [release.version] : [],
  );
  const [newest] = semver.rsort(fitting);
  const [published = {}] = newest ? [await view(name, "time")].flat() : [];
  const from = Date.parse(published[newest ?? ""]);
  const later = Object.entries<string>(published).filter(
    ([version, at]) => semver.valid(version) && Date.parse(at) > from,
  );
  // Packages that belong together come out minutes apart, so the middle between two releases is the safest.
  const middle = (from + Math.min(...later.map(([, at]) => Date.parse(at)))) / 2;
  return Number.isFinite(middle) ? middle : undefined;
}

/** When the packages last fitted each other, if their newest versions don't and older ones did. */
async function lastAgreement(
  ranges: Ranges,
  { packages }: NpmLockfile,
  options: NpmOptions,
): Promise<Date | undefined> {
  const entryOf = (name: string) => packages[`node_modules/${name}`];
  const fits = (peers: Ranges = {}) =>
    Object.entries(peers).every(
      ([peer, range]) =>
        !(peer in ranges) ||
        semver.satisfies(entryOf(peer)?.version ?? "", range, { includePrerelease: true }),
    );
  const unfit = Object.entries(ranges).filter(
    ([name, range]) => !semver.valid(range) && !fits(entryOf(name)?.peerDependencies),
  );
  const moments = await Promise.all(
    unfit.slice(0, MAX_LOOKED_UP).map(([name, range]) => lastFit(name, range, fits, options)),
  );
  const earliest = Math.min(...moments.filter((moment) => moment !== undefined));
  return Number.isFinite(earliest) ? new Date(earliest) : undefined;
}

function orElse<Result>(fallback: () => Promise<Result>): (error: unknown) => Promise<Result> {
  return (error) => (error instanceof PreviewError ? fallback() : Promise.reject(error));
}

/**
 * Writes package.json and a lockfile that fits it into the folder, keeping what `locked` has. With no lockfile,
 * ranges drift apart over time, such as a plugin that now wants a newer Vite. Then it goes back to when they agreed.
 */
export async function resolveVersions(
  manifest: Manifest,
  locked: NpmLockfile | undefined,
  options: NpmOptions,
): Promise<NpmLockfile> {
  const path = join(options.dir, NPM_LOCKFILE);
  const keep = (lockfile?: NpmLockfile) =>
    lockfile ? writeFile(path, JSON.stringify(lockfile)) : rm(path, { force: true });
  async function resolve(...flags: string[]): Promise<NpmLockfile> {
    await keep(locked);
    // Exports often have peer ranges that only npm minds. Unlike --legacy-peer-deps, --force still adds the peers.
    await npm(["install", "--package-lock-only", "--force", ...flags], options);
    return JSON.parse(await readFile(path, "utf8"));
  }
  await writeFile(
    join(options.dir, "package.json"),
    JSON.stringify({ ...manifest, name: manifest.name ?? "app" }),
  );
  const newest = await resolve();
  const ranges = { ...manifest.devDependencies, ...manifest.dependencies };
  const before = locked
    ? undefined
    : await lastAgreement(ranges, newest, options).catch(orElse(async () => undefined));
  return before
    ? resolve(`--before=${before.toISOString()}`).catch(orElse(() => keep(newest).then(() => newest)))
    : newest;
}
