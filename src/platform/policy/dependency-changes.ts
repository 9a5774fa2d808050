import { isDeepStrictEqual } from "node:util";
import semver from "semver";
import { z } from "zod";
import { Refusal } from "../errors.ts";
import { packageFault } from "./package-policy.ts";
import type { Policy } from "./policy.ts";

const ranges = z.record(z.string(), z.string()).default({});
const manifestSchema = z.looseObject({ dependencies: ranges, devDependencies: ranges });

/** A package.json's packages with their ranges, and everything else in it. */
export function readManifest(text: string): {
  packages: Record<string, string>;
  all: [string, string][];
  rest: object;
} {
  try {
    const { dependencies, devDependencies, ...rest } = manifestSchema.parse(JSON.parse(text));
    const all = [...Object.entries(devDependencies), ...Object.entries(dependencies)];
    return { packages: Object.fromEntries(all), all, rest };
  } catch {
    throw new Refusal("package.json is not valid JSON with version ranges as text.");
  }
}

/** The packages that a command added to package.json or changed there. Refuses any other change to it. */
export function changedDependencies(before: string, after: string, lists: Policy["packages"]): string[] {
  const [old, now] = [readManifest(before), readManifest(after)];
  if (!isDeepStrictEqual(old.rest, now.rest)) {
    throw new Refusal("Only its dependencies may change.");
  }
  const changed = now.all.filter(([name, range]) => old.packages[name] !== range);
  for (const [name, range] of changed) {
    const fault =
      packageFault(name, lists) ??
      (semver.validRange(range) ? undefined : "must be a version from the registry");
    if (fault) {
      throw new Refusal(`"${name}" ${fault}.`);
    }
  }
  return changed.map(([name]) => name);
}
