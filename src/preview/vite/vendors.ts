import { readFile, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { basename, join, sep } from "node:path";
import { type BuildFailure, build, type Message, type Metafile, type Plugin } from "esbuild";
import { PreviewError } from "../../platform/errors.ts";
import { ensureEntry } from "../cache/entries.ts";
import type { Install } from "../packages/installs.ts";
import { VENDOR_URL } from "./urls.ts";
import { type VendorRequest, vendorFolder } from "./vendor-request.ts";

const INDEX = "index.json";
const ASSETS = [".png", ".jpg", ".gif", ".svg", ".webp", ".woff", ".woff2", ".ttf", ".eot", ".wasm"];
export const ASSET_LOADERS = Object.fromEntries(ASSETS.map((extension) => [extension, "file" as const]));

export type VendorModule = {
  url: string;
  /** Missing for CommonJS, whose exports are only known by running it. */
  exports?: string[];
  /** The chunks that it imports, to be fetched beside it. */
  chunks: string[];
  stylesheet?: string;
};

export type Vendors = Record<string, VendorModule>;

export type VendorBundle = { dir: string; vendors: Vendors };

export class VendorError extends PreviewError {
  /** The package or entry at fault. */
  readonly specifier: string | undefined;
  readonly isMissingEntry: boolean;

  constructor(error: Message) {
    const missing = /^Could not resolve "(.+)"/.exec(error.text)?.[1];
    const owner = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(error.location?.file ?? "")?.[1];
    if (owner && (isBuiltin(missing ?? "") || error.text.includes('".node"'))) {
      const need = missing ? `Node's "${missing}" module` : "a native add-on";
      super(
        `The package "${owner}" can't run in a browser: it needs ${need}. Use a package made for browsers.`,
      );
    } else if (owner) {
      super(`The package "${owner}" can't be bundled for a browser: ${error.text}`);
    } else {
      super(missing ? `Can't resolve "${missing}": its package has no such entry for browsers.` : error.text);
    }
    this.specifier = owner ?? missing;
    this.isMissingEntry = !owner && missing !== undefined;
  }
}

export function confine(install: Install): Plugin {
  const roots = install.dirs.map((dir) => join(dir, "node_modules") + sep);
  return {
    name: "confine",
    setup(bundler) {
      // Hooks break when a package brings a React of its own, so every import of it goes to the app's.
      bundler.onResolve({ filter: /^react(-dom)?(\/|$)/ }, ({ path, kind, pluginData }) =>
        pluginData
          ? undefined
          : bundler.resolve(path, { kind, resolveDir: install.dirs[0], pluginData: true }),
      );
      bundler.onLoad({ filter: /./, namespace: "file" }, ({ path }) =>
        roots.some((root) => path.startsWith(root))
          ? undefined
          : { errors: [{ text: "it imports a file outside the installed packages" }] },
      );
    },
  };
}

function describe(metafile: Metafile, specifiers: string[], url: string): Vendors {
  const outputs = new Map(Object.entries(metafile.outputs).map(([path, output]) => [basename(path), output]));
  const vendors: Vendors = {};
  for (const [index, specifier] of specifiers.entries()) {
    const name = entryName(specifier, index);
    const output = outputs.get(`${name}.js`);
    const imports =
      output?.imports.filter(({ kind, external }) => kind === "import-statement" && !external) ?? [];
    vendors[specifier] = {
      url: `${url}${name}.js`,
      exports:
        metafile.inputs[output?.entryPoint ?? ""]?.format === "esm" || !output?.exports.includes("default")
          ? output?.exports
          : undefined,
      chunks: imports.map(({ path }) => url + basename(path)),
      stylesheet: output?.cssBundle && url + basename(output.cssBundle),
    };
  }
  return vendors;
}

function entryName(specifier: string, index: number): string {
  return `${specifier.replace(/\W+/g, "-").replace(/^-/, "").slice(0, 80)}-${index}`;
}

/** Bundles these package entries together, so that they share what they have in common, once for all apps. */
export async function bundleVendors(request: VendorRequest): Promise<VendorBundle> {
  const { install, mode } = request;
  const specifiers = [...new Set(request.specifiers)].sort();
  const dir = vendorFolder(request);
  const url = `${VENDOR_URL}${basename(dir)}/`;
  await ensureEntry(dir, async (draft) => {
    const { metafile } = await build({
      absWorkingDir: install.dirs[0],
      entryPoints: specifiers.map((specifier, index) => ({
        in: specifier,
        out: entryName(specifier, index),
      })),
      outdir: draft,
      publicPath: url,
      bundle: true,
      splitting: true,
      format: "esm",
      minify: mode === "production",
      conditions: ["module", mode],
      define: { "process.env.NODE_ENV": JSON.stringify(mode), global: "globalThis" },
      loader: ASSET_LOADERS,
      tsconfigRaw: {},
      metafile: true,
      logLevel: "silent",
      plugins: [confine(install)],
    }).catch((failure: BuildFailure) => {
      throw failure.errors?.[0] ? new VendorError(failure.errors[0]) : failure;
    });
    await writeFile(join(draft, INDEX), JSON.stringify(describe(metafile, specifiers, url)));
  });
  return { dir, vendors: JSON.parse(await readFile(join(dir, INDEX), "utf8")) };
}
