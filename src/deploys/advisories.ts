import { execFile } from "node:child_process";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import semver from "semver";
import { z } from "zod";
import type { Advisories } from "../api/deploys.ts";
import { tempFolder } from "../platform/sandbox/owned-folders.ts";
import { isRegistryVersion, readManifest } from "../preview/packages/wanted.ts";
import type { Tree } from "../projects/tree.ts";

const DEADLINE_MS = 30_000;
const SEVERITIES = ["critical", "high", "moderate", "low", "info"];
const PLACE =
  /^node_modules\/(@[\w-][\w.-]*\/)?[\w-][\w.-]*(\/node_modules\/(@[\w-][\w.-]*\/)?[\w-][\w.-]*)*$/;

const lockSchema = z.object({
  packages: z.record(z.string(), z.object({ version: z.string().optional(), dev: z.boolean().optional() })),
});
const advisorySchema = z.object({
  name: z.string(),
  severity: z.string(),
  title: z.string(),
  url: z.string(),
});
const auditSchema = z.object({
  vulnerabilities: z.record(z.string(), z.object({ via: z.array(z.unknown()) })),
});

function parsed(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

/** Versions by place in node_modules. A package that the lockfile lacks counts as the lowest version of its range. */
function shippedPackages(tree: Tree): Record<string, { version: string }> {
  const locked = Object.entries(
    lockSchema.safeParse(parsed(tree.text("package-lock.json"))).data?.packages ?? {},
  );
  const declared = Object.entries(readManifest(tree).dependencies)
    .filter(([name, range]) => isRegistryVersion(name, range) && semver.validRange(range))
    .map(([name, range]) => [`node_modules/${name}`, semver.minVersion(range)?.version]);
  const versions = [
    ...declared,
    ...locked.flatMap(([place, { version, dev }]) => (dev ? [] : [[place, version]])),
  ];
  return Object.fromEntries(
    versions.flatMap(([place = "", version]) =>
      PLACE.test(place) && version && semver.valid(version) ? [[place, { version }]] : [],
    ),
  );
}

/** npm sees names and versions alone, so no address in the project's own lockfile is ever fetched. */
async function audit(packages: object, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<unknown> {
  const cwd = tempFolder();
  const flags = [
    "--json",
    "--package-lock-only",
    "--fetch-retries=0",
    "--no-update-notifier",
    "--prefix",
    cwd,
  ];
  try {
    await writeFile(join(cwd, "package.json"), "{}");
    await writeFile(
      join(cwd, "package-lock.json"),
      JSON.stringify({ lockfileVersion: 3, packages: { "": {}, ...packages } }),
    );
    const options = { cwd, env, signal, timeout: DEADLINE_MS, maxBuffer: 2 ** 24 };
    // It exits with 1 when it finds something, so only its output tells.
    return await new Promise((resolve) =>
      execFile("npm", ["audit", ...flags], options, (_error, stdout) => resolve(parsed(stdout))),
    );
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** What the operator's npm registry knows against the packages that the app ships, gravest first. */
export async function advisoriesOf(
  tree: Tree,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<Advisories> {
  const report = auditSchema.safeParse(await audit(shippedPackages(tree), env, signal)).data;
  if (!report) {
    return { advisories: [], notChecked: "The npm registry gave no list of advisories." };
  }
  const advisories = Object.values(report.vulnerabilities)
    .flatMap(({ via }) => via.flatMap((cause) => advisorySchema.safeParse(cause).data ?? []))
    .map(({ name, ...advisory }) => ({ package: name, ...advisory }))
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { advisories };
}
