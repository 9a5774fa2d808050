// Most of a Rollup build goes to packages, which an edit doesn't change. So a preview gets them as Vite's dev
// server does: bundled apart, once, by Vite's own esbuild. Whatever that can't do exactly is left to Rollup.
import { createRequire, isBuiltin } from "node:module";

const FILE = "assets/stagewright-packages.js";
const SHIM = "\0stagewright-package:";
/** A package with more exports is a collection, such as of icons, and costs every page load if it comes whole. */
const MANY_EXPORTS = 200;
const LEAVES_PACKAGES_ALONE =
  /^(vite:(?!svelte)|@tailwindcss\/|vite-tsconfig-paths$|vite-plugin-pwa|tanstack|stagewright|alias$|commonjs(--resolver)?$)/;

const leavesPackagesAlone = ({ name, resolveId, load, transform }) =>
  LEAVES_PACKAGES_ALONE.test(name) || !(resolveId || load || transform);

/** The app must be built again with its packages in. */
export class NeedsRollup extends Error {}

/** By specifier: the names that it exports, or null if it is CommonJS. */
const exportsOf = new Map();
let bundled = { key: "", text: "" };

const nameFor = (specifier) => `p${Buffer.from(specifier).toString("hex")}`;

function bundle(config, options) {
  const esbuild = createRequire(import.meta.resolve("vite"))("esbuild");
  const defined = Object.entries(config.define ?? {}).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  const asImported = {
    name: "as-imported",
    setup(build) {
      const how = { kind: "import-statement", resolveDir: config.root };
      build.onResolve({ filter: /^import:/ }, ({ path }) => build.resolve(path.slice("import:".length), how));
      // As in Vite, a module of Node's that no package stands in for is empty.
      build.onResolve(
        { filter: /^(node:)?[a-z_]+(\/promises)?$/ },
        async ({ path, pluginData, kind, resolveDir }) => {
          const isMissing =
            isBuiltin(path) &&
            !pluginData &&
            (await build.resolve(path, { kind, resolveDir, pluginData: true })).errors.length > 0;
          return isMissing ? { path, namespace: "empty" } : undefined;
        },
      );
      build.onResolve({ filter: /^export / }, ({ path }) => ({ path, namespace: "part" }));
      build.onLoad({ filter: /^/, namespace: "part" }, ({ path }) => ({ contents: path }));
      build.onLoad({ filter: /^/, namespace: "empty" }, () => ({ contents: "module.exports = {};" }));
    },
  };
  return esbuild.build({
    bundle: true,
    write: false,
    format: "esm",
    outdir: ".stagewright/unused",
    logLevel: "silent",
    mainFields: ["browser", "module", "jsnext:main", "jsnext", "main"],
    conditions: ["module", config.isProduction ? "production" : "development"],
    define: {
      "process.env": "{}",
      "process.env.NODE_ENV": JSON.stringify(process.env.NODE_ENV),
      "import.meta.env": JSON.stringify(config.env),
      ...Object.fromEntries(defined),
    },
    plugins: [asImported],
    ...options,
  });
}

async function learnExports(config, specifiers) {
  const entryPoints = Object.fromEntries(
    specifiers.map((specifier, index) => [index, `import:${specifier}`]),
  );
  const { metafile } = await bundle(config, { entryPoints, splitting: true, metafile: true });
  specifiers.forEach((specifier, index) => {
    const { exports, entryPoint } = metafile.outputs[`.stagewright/unused/${index}.js`];
    exportsOf.set(specifier, metafile.inputs[entryPoint].format === "esm" ? new Set(exports) : null);
  });
}

/** What to require for a package: all of it, or a module that passes on the names that the app takes. */
function entryFor(specifier, { names, isWhole }) {
  const whole = `import:${specifier}`;
  return isWhole || (exportsOf.get(specifier)?.size ?? 0) <= MANY_EXPORTS
    ? whole
    : `export { ${[...new Set(names)].sort()} } from ${JSON.stringify(whole)}`;
}

/** One file, in which each package runs when it is first imported. */
async function bundlePackages(config, taken) {
  const unknown = [...taken.keys()].filter((specifier) => !exportsOf.has(specifier));
  await (unknown.length > 0 && learnExports(config, unknown));
  const lines = [...taken].map(
    ([one, use]) => `export const ${nameFor(one)} = () => require(${JSON.stringify(entryFor(one, use))});`,
  );
  const key = JSON.stringify([lines, config.env]);
  if (bundled.key !== key) {
    const { outputFiles } = await bundle(config, {
      stdin: { contents: lines.join("\n") },
      minify: config.isProduction,
    });
    const hasAssets = outputFiles.length > 1 || /new URL\([^()]*import\.meta\.url/.test(outputFiles[0].text);
    bundled = { key, text: hasAssets ? undefined : outputFiles[0].text };
  }
  return bundled.text;
}

/** The specifiers that the app imports, each with the names that it takes. `isWhole`: it may take others too. */
function namesTaken(context, specifiers) {
  const taken = new Map([...specifiers].sort().map((one) => [one, { names: [], isWhole: false }]));
  for (const id of context.getModuleIds()) {
    const rest = (context.getModuleInfo(id).code ?? "").replace(
      /^import\s*(\w+)?[\s,]*(?:\{([\w$\s,]*)\})?\s*from\s*["']([^"']+)["']/gm,
      (_, main, list = "", specifier) => {
        taken
          .get(specifier)
          ?.names.push(...(main ? ["default"] : []), ...(list.match(/(?<=(^|,)\s*)[\w$]+/g) ?? []));
        return "";
      },
    );
    for (const [specifier, use] of taken) {
      use.isWhole ||= [...`"'\``].some((quote) => rest.includes(quote + specifier + quote));
    }
  }
  return taken;
}

export function packagesApart() {
  const specifiers = new Set();
  let config;
  let isPlain;
  return {
    name: "stagewright:packages-apart",
    enforce: "pre",
    configResolved(resolved) {
      config = resolved;
      const swapsAPackage = ({ find, replacement }) =>
        !/vite\\?\/(env|client)/.test(find) && !/^[./](?!.*node_modules)/.test(replacement);
      isPlain = config.plugins.every(leavesPackagesAlone) && !config.resolve.alias.some(swapsAPackage);
    },
    async resolveId(source, importer, options) {
      if (source === `/${FILE}`) {
        return { id: source, external: "absolute" };
      }
      if (!isPlain || !/^[\w@][^:?]*$/.test(source) || importer?.includes("/node_modules/")) {
        return null;
      }
      const found =
        specifiers.has(source) || (await this.resolve(source, importer, { ...options, skipSelf: true }));
      if (found === true || /\/node_modules\/.*\.[cm]?js$/.test(found?.id)) {
        specifiers.add(source);
        return SHIM + nameFor(source);
      }
      return found;
    },
    load(id) {
      const code = `import { ${id.slice(SHIM.length)} as load } from "/${FILE}";
        export const __exported = load();
        export default __exported?.__esModule ? __exported.default : __exported;`;
      return id.startsWith(SHIM) ? { code, syntheticNamedExports: "__exported" } : null;
    },
    async generateBundle() {
      if (specifiers.size === 0) {
        return;
      }
      const taken = namesTaken(this, specifiers);
      const source = await bundlePackages(config, taken).catch(() => undefined);
      const isMissing = ([specifier, { names }]) =>
        names.some((name) => exportsOf.get(specifier)?.has(name) === false);
      if (!source || [...taken].some(isMissing)) {
        throw new NeedsRollup();
      }
      this.emitFile({ type: "asset", fileName: FILE, source });
    },
  };
}
