import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { type BuildFailure, build, type Loader, type Message, type OnLoadResult, type Plugin } from "esbuild";
import type { BuildMode, SourceFault } from "../builder.ts";
import { nearestName } from "../source-text.ts";
import type { SourceOutline } from "./outline.ts";
import { SCRIPT, type Sources } from "./sources.ts";
import { Styles, type UseAsset } from "./styles.ts";
import { assetUrl } from "./urls.ts";
import type { VendorModule, Vendors } from "./vendors.ts";

const JSX_RUNTIME = readFileSync(new URL("./jsx-runtime.txt", import.meta.url), "utf8");
const NEEDS_A_PLUGIN = /\.(s[ac]ss|less|styl|vue|svelte|mdx|cjs)$/;

export type Bundle = {
  faults: SourceFault[];
  /** The project's files that the app loads. */
  loaded: Set<string>;
  vendors: VendorModule[];
  assets: string[];
  output?: { script: string; style: string; sourceMap: string };
};

type BundleInput = {
  sources: Sources;
  entries: string[];
  outline: SourceOutline;
  vendors: Vendors;
  /** Source text to use in place of a package's bundle. */
  narrowed: ReadonlyMap<string, string>;
  mode: BuildMode;
};

function scriptLoader(path: string): Loader {
  if (path.endsWith("ts")) {
    return "ts";
  }
  return path.endsWith(".tsx") ? "tsx" : "jsx";
}

function withoutNamespace(text: string): string {
  return text.replace(/(^|")app:/g, "$1");
}

export function toFault({ text, location }: Message, outline: SourceOutline): SourceFault {
  const fault = {
    message: withoutNamespace(text),
    file: location ? withoutNamespace(location.file) : undefined,
    line: location?.line,
  };
  const [, file, name] = /^No matching export in "(.+)" for import "(.+)"/.exec(fault.message) ?? [];
  if (file && name) {
    const exported =
      outline.symbols.get(`${file}#*`)?.uses.map((id) => id.slice(`${file}#export `.length)) ?? [];
    const nearest = nearestName(name, exported);
    const advice = nearest
      ? `Did you mean "${nearest}"?`
      : `It exports: ${exported.join(", ") || "nothing"}.`;
    fault.message = `${file} has no export "${name}". ${advice}`;
  }
  return fault;
}

type Loading = { sources: Sources; outline: SourceOutline; styles: Styles; useAsset: UseAsset };

export async function loadSource(
  { sources, outline, styles, useAsset }: Loading,
  path: string,
  query: string,
): Promise<OnLoadResult> {
  if (/\braw\b/.test(query)) {
    return { contents: sources.text(path), loader: "text" };
  }
  if (NEEDS_A_PLUGIN.test(path) || query === "?react") {
    return {
      errors: [{ text: `${path}${query} needs a Vite plugin, and previews run none. Use CSS, TS or JS.` }],
    };
  }
  if (path.endsWith(".css") && query !== "?url") {
    const loader = path.endsWith(".module.css") ? "local-css" : "css";
    return { contents: await styles.compile(path), loader: query === "?inline" ? "text" : loader };
  }
  if (SCRIPT.test(path) && !query) {
    // A file that didn't parse is already reported. As CommonJS, it satisfies any import of it.
    return { contents: outline.scripts.get(path) ?? "module.exports = {}", loader: scriptLoader(path) };
  }
  if (path.endsWith(".json") && !query) {
    return { contents: sources.text(path), loader: "json" };
  }
  return { contents: useAsset(path), loader: "text" };
}

/** Bundles the app's own code. The plugin answers every import, so esbuild never looks at the disk. */
export async function bundleApp({
  sources,
  entries,
  outline,
  vendors,
  narrowed,
  mode,
}: BundleInput): Promise<Bundle> {
  const loaded = new Set<string>();
  const assets = new Set<string>();
  const used = new Set<VendorModule>();
  const styles = new Styles(sources, useAsset);

  function useAsset(path: string): string {
    assets.add(path);
    return assetUrl(path);
  }

  function load(path: string, query: string): Promise<OnLoadResult> {
    loaded.add(path);
    return loadSource({ sources, outline, styles, useAsset }, path, query);
  }

  const plugin: Plugin = {
    name: "sources",
    setup(bundler) {
      bundler.onResolve({ filter: /^/ }, ({ path, importer, namespace, kind }) => {
        if (kind === "entry-point" || path === "react/jsx-dev-runtime") {
          return { path, namespace: "stagewright" };
        }
        if (namespace === "commonjs" || kind === "url-token" || kind === "import-rule") {
          return { path, external: true };
        }
        if (narrowed.has(path)) {
          return { path, namespace: "narrowed" };
        }
        if ((namespace === "narrowed" || namespace === "package") && /^[./]/.test(path)) {
          return { path: sources.localPath(path, importer), namespace: "package" };
        }
        const target = sources.resolve(path, importer, kind === "composes-from" ? "style" : "script");
        if (target.kind === "file") {
          return { path: target.path, suffix: target.query && `?${target.query}`, namespace: "app" };
        }
        const vendor = target.kind === "package" ? vendors[target.specifier] : undefined;
        if (vendor) {
          used.add(vendor);
          return vendor.exports
            ? { path: vendor.url, external: true }
            : { path: vendor.url, namespace: "commonjs" };
        }
        if (kind === "require-call") {
          return { errors: [{ text: `require("${path}") doesn't work in a browser. Use an import.` }] };
        }
        // The outline has reported it.
        return { path, external: true };
      });
      bundler.onLoad({ filter: /^/, namespace: "app" }, ({ path, suffix }) => load(path, suffix));
      bundler.onLoad({ filter: /^/, namespace: "narrowed" }, ({ path }) => ({
        contents: narrowed.get(path),
      }));
      bundler.onLoad({ filter: /^/, namespace: "package" }, ({ path }) => ({
        contents: sources.text(path) ?? "",
      }));
      bundler.onLoad({ filter: /^/, namespace: "commonjs" }, ({ path }) => ({
        contents: `import exported from ${JSON.stringify(path)}; module.exports = exported;`,
      }));
      bundler.onLoad({ filter: /^/, namespace: "stagewright" }, ({ path }) => ({
        contents:
          path === "entries"
            ? entries.map((entry) => `import ${JSON.stringify(`/${entry}`)};`).join("\n")
            : JSX_RUNTIME,
      }));
    },
  };

  const faults: SourceFault[] = [];
  const result = await build({
    entryPoints: [{ in: "entries", out: "app" }],
    outdir: "/",
    write: false,
    bundle: true,
    format: "esm",
    jsx: "automatic",
    jsxDev: true,
    sourcemap: "external",
    sourcesContent: false,
    define: {
      "import.meta.env": "globalThis.__stagewrightEnv",
      "import.meta.hot": "undefined",
      "process.env.NODE_ENV": JSON.stringify(mode),
    },
    tsconfigRaw: {},
    logLevel: "silent",
    logLimit: 0,
    plugins: [plugin],
  }).catch((failure: BuildFailure) => {
    if (!failure.errors) {
      throw failure;
    }
    faults.push(...failure.errors.map((error) => toFault(error, outline)));
  });

  const file = (name: string) =>
    result?.outputFiles.find(({ path }) => posix.basename(path.replaceAll("\\", "/")) === name)?.text ?? "";
  faults.push(...styles.faults);
  const output =
    faults.length > 0
      ? undefined
      : { script: file("app.js"), style: file("app.css"), sourceMap: file("app.js.map") };
  return { faults, loaded, vendors: [...used], assets: [...assets], output };
}
