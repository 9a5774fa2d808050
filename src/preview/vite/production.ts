import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { type BuildFailure, build, type Plugin } from "esbuild";
import { buildFailure } from "../builder.ts";
import type { Install } from "../packages/installs.ts";
import { loadSource, toFault } from "./bundle.ts";
import { outlineSources } from "./outline.ts";
import { readPage, withHeadTags } from "./page.ts";
import { PACKAGE_FILES, packageFile, Sources } from "./sources.ts";
import { Styles } from "./styles.ts";
import { assetUrl } from "./urls.ts";
import { ASSET_LOADERS, confine } from "./vendors.ts";

const ENTRIES = "stagewright:entries";
const ENV = "stagewright:env";
const PUBLIC = "public/";

export type ProductionJob = {
  files: Map<string, Uint8Array>;
  install: Install;
  env: Record<string, string>;
  /** Points at the app's own origin unless `env` sets it. */
  urlVariable: string;
};

function envModule({ env, urlVariable }: ProductionJob): string {
  const values = { MODE: "production", PROD: true, DEV: false, SSR: false, BASE_URL: "/", ...env };
  const ownBackend = env[urlVariable] ? "" : `${JSON.stringify(urlVariable)}: location.origin + "/_supabase"`;
  return `export const __appEnv = { ...${JSON.stringify(values)}, ${ownBackend} };`;
}

function hashedName(path: string, bytes: Uint8Array): string {
  const { name, ext } = posix.parse(path);
  const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 8).toUpperCase();
  return `assets/${name.replace(/[^\w-]+/g, "-")}-${hash}${ext.replace(/[^\w.]/g, "")}`;
}

/** Unlike a preview, this bundles the packages with the app, which drops what the app doesn't use. */
export async function bundleForProduction(job: ProductionJob): Promise<Map<string, Uint8Array>> {
  const { install } = job;
  const sources = new Sources(job.files, install);
  const page = readPage(sources);
  const outline = outlineSources(sources, page.entries);
  const published = [...job.files].filter(([path]) => path.startsWith(PUBLIC) && !/\/\.git/i.test(path));
  const output = new Map(published.map(([path, bytes]) => [path.slice(PUBLIC.length), bytes]));
  const styles = new Styles(sources, useAsset);

  function useAsset(path: string): string {
    if (path.startsWith(PUBLIC)) {
      return assetUrl(path);
    }
    const location = path.startsWith(PACKAGE_FILES) && packageFile(install, path);
    const bytes = location ? readFileSync(location) : (job.files.get(path) as Uint8Array);
    const name = hashedName(path, bytes);
    output.set(name, bytes);
    return `/${name}`;
  }

  const plugin: Plugin = {
    name: "sources",
    setup(bundler) {
      bundler.onResolve({ filter: /^stagewright:(entries|env)$/ }, ({ path }) => ({
        path,
        namespace: "own",
      }));
      for (const namespace of ["app", "own"]) {
        bundler.onResolve({ filter: /^/, namespace }, ({ path, importer, kind }) => {
          if (kind === "url-token" || kind === "import-rule") {
            return { path, external: true };
          }
          const target = sources.resolve(path, importer, kind === "composes-from" ? "style" : "script");
          if (target.kind === "file") {
            return { path: target.path, suffix: target.query && `?${target.query}`, namespace: "app" };
          }
          return target.kind === "package"
            ? bundler.resolve(target.specifier, { kind, resolveDir: install.dirs[0] })
            : { path, external: true };
        });
      }
      bundler.onLoad({ filter: /^/, namespace: "app" }, ({ path, suffix }) =>
        loadSource({ sources, outline, styles, useAsset }, path, suffix),
      );
      const imports = page.entries.map((entry) => `import ${JSON.stringify(`/${entry}`)};`).join("\n");
      bundler.onLoad({ filter: /^/, namespace: "own" }, ({ path }) => ({
        contents: path === ENV ? envModule(job) : imports,
      }));
    },
  };

  const { outputFiles, metafile } = await build({
    absWorkingDir: install.dirs[0],
    entryPoints: [{ in: ENTRIES, out: "app" }],
    inject: [ENV],
    outdir: join(install.dirs[0], "assets"),
    publicPath: "/assets/",
    entryNames: "[name]-[hash]",
    chunkNames: "chunk-[hash]",
    write: false,
    bundle: true,
    splitting: true,
    minify: true,
    sourcemap: "external",
    sourcesContent: false,
    format: "esm",
    jsx: "automatic",
    conditions: ["module", "production"],
    define: {
      "import.meta.env": "__appEnv",
      "import.meta.hot": "undefined",
      "process.env.NODE_ENV": '"production"',
      global: "globalThis",
    },
    loader: ASSET_LOADERS,
    tsconfigRaw: {},
    metafile: true,
    logLevel: "silent",
    plugins: [plugin, confine(install)],
  }).catch((failure: BuildFailure) => {
    throw failure.errors ? buildFailure(failure.errors.map((error) => toFault(error, outline))) : failure;
  });

  for (const { path, contents } of outputFiles) {
    output.set(`assets/${basename(path)}`, contents);
  }
  const [script, entry] =
    Object.entries(metafile.outputs).find(([, file]) => file.entryPoint?.endsWith(ENTRIES)) ?? [];
  const chunks =
    entry?.imports.filter(({ kind, external }) => kind === "import-statement" && !external) ?? [];
  const tags = [
    ...chunks.map(({ path }) => `<link rel="modulepreload" href="/assets/${basename(path)}">`),
    ...(entry?.cssBundle ? [`<link rel="stylesheet" href="/${entry.cssBundle}">`] : []),
    `<script type="module" src="/${script}"></script>`,
  ];
  return output.set("index.html", Buffer.from(withHeadTags(page.html, tags.join("\n"))));
}
