import { serveJobs } from "../../platform/processes/jobs.ts";
import type { Findings, SourceFault } from "../builder.ts";
import { nearestName } from "../source-text.ts";
import { Barrels } from "./barrels.ts";
import { bundleApp } from "./bundle.ts";
import { appScripts, outlineSources, type PackageImport } from "./outline.ts";
import { readPage, writePage } from "./page.ts";
import { bundleForProduction } from "./production.ts";
import type { BuiltFiles } from "./site.ts";
import { packageName, Sources } from "./sources.ts";
import type { VendorRequest } from "./vendor-request.ts";
import { bundleVendors, type VendorBundle, VendorError, type Vendors } from "./vendors.ts";

export type BuildJob = VendorRequest & { files: Map<string, Uint8Array> };
export type BuildResult = Findings & { vendorFolder: string; built?: BuiltFiles };

const WARM_UP_ROUNDS = 4;
const barrels = new Barrels();

/** Bundles the imported packages. One that can't be bundled becomes a fault, and the rest go on without it. */
async function vendorsFor(
  job: BuildJob,
  imports: PackageImport[],
  faults: SourceFault[],
): Promise<VendorBundle> {
  try {
    return await bundleVendors({
      ...job,
      specifiers: [...job.specifiers, ...imports.map(({ specifier }) => specifier)],
    });
  } catch (error) {
    const added = imports.filter(({ specifier }) => !job.specifiers.includes(specifier));
    if (!(error instanceof VendorError) || added.length === 0) {
      throw error;
    }
    const named = added.filter(({ specifier }) =>
      [specifier, packageName(specifier)].includes(error.specifier ?? ""),
    );
    const culprits = named.length > 0 ? named : added;
    faults.push(...culprits.map(({ file, line }) => ({ file, line, message: error.message })));
    return vendorsFor(
      job,
      imports.filter((entry) => !culprits.includes(entry)),
      faults,
    );
  }
}

function missingExports({ specifier, names, file, line }: PackageImport, vendors: Vendors): SourceFault[] {
  const exported = vendors[specifier]?.exports;
  return names
    .filter((name) => exported && !exported.includes(name))
    .map((name) => {
      const nearest = name === "default" ? undefined : nearestName(name, exported ?? []);
      const advice = nearest ? `Did you mean "${nearest}"?` : "Use a name that it does export.";
      return { file, line, message: `"${specifier}" has no export "${name}". ${advice}` };
    });
}

async function build(job: BuildJob): Promise<BuildResult> {
  const sources = new Sources(job.files, job.install);
  const page = readPage(sources);
  const read = outlineSources(sources, page.entries);
  const { importFaults, symbols, routes, packageImports, syntaxFaults } = read;
  const { dir, vendors } = await vendorsFor(job, packageImports, importFaults);
  importFaults.push(...packageImports.flatMap((entry) => missingExports(entry, vendors)));
  const narrowed = barrels.narrowed(sources, packageImports);
  const bundle = await bundleApp({
    sources,
    entries: page.entries,
    outline: read,
    vendors,
    narrowed,
    mode: job.mode,
  });

  // A broken file that nothing loads fails the gates, and doesn't keep a person from seeing the app.
  const blocked = [...importFaults, ...syntaxFaults].some(({ file = "" }) => bundle.loaded.has(file));
  const output = blocked || page.faults.length > 0 ? undefined : bundle.output;
  return {
    outline: { importFaults, symbols, routes },
    isTooDeep: read.isTooDeep,
    faults: [...page.faults, ...syntaxFaults, ...bundle.faults],
    vendorFolder: dir,
    built: output && { ...output, html: writePage(page.html, bundle.vendors), assets: bundle.assets },
  };
}

/** Rejects if a package can't run in a browser. One with no main entry, such as a stylesheet, is fine. */
async function tryPackages({ names, ...request }: VendorRequest & { names: string[] }): Promise<void> {
  const sources = new Sources(new Map(), request.install);
  const mains = names.filter(
    (name) => !name.startsWith("@types/") && sources.resolve(name, "").kind === "package",
  );
  try {
    await bundleVendors({ ...request, specifiers: [...request.specifiers, ...mains] });
  } catch (error) {
    if (!(error instanceof VendorError && error.isMissingEntry && mains.includes(error.specifier ?? ""))) {
      throw error;
    }
    await tryPackages({ ...request, names: mains.filter((name) => name !== error.specifier) });
  }
}

/** Builds the template a few times with all its files loaded, which takes a real build's paths. */
async function warmUp(job: BuildJob): Promise<void> {
  const tags = appScripts(job.files.keys()).map((path) => `<script type="module" src="/${path}"></script>`);
  const files = new Map(job.files).set("index.html", Buffer.from(tags.join("")));
  for (let round = 0; round < WARM_UP_ROUNDS; round += 1) {
    await build({ ...job, files });
  }
}

const jobs = { build, warmUp, tryPackages, bundleForProduction };
export type BundlerJobs = typeof jobs;
serveJobs(jobs);
