// The fast path imitates one set-up: Vite with React and Tailwind 4. Whatever goes beyond it is a reason.
import semver from "semver";
import { cameFromTemplate } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import type { App } from "../app.ts";
import { readManifest } from "../packages/wanted.ts";

export const VITE_CONFIG = /^vite\.config\.[cm]?[jt]s$/;

const POSTCSS_CONFIG = /^(postcss\.config\.|\.postcssrc)/;
const COMMENT_OR_STRING = /\/\*[\s\S]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/g;
const IMPORTED = /\b(?:from|import|require)\s*\(?\s*["']([^"']+)["']/g;
const OPTION = /[{,]\s*["']?([^\s"'{},:()]+)["']?\s*(?::|\([^()]*\)\s*\{)/g;
const IMITATED_IMPORT =
  /^(vite|vitest\/config|@vitejs\/plugin-react(-swc)?|@tailwindcss\/(vite|postcss)|lovable-tagger|(node:)?(path|url))$/;
/** Those that the fast path imitates, and those that only the dev server reads. */
const IMITATED_OPTION =
  /^(plugins|resolve|alias|@|dedupe|esbuild|jsx|server|preview|host|port|strictPort|open|hmr|overlay|allowedHosts|optimizeDeps|include|exclude|@tailwindcss\/postcss|tailwindcss|autoprefixer)$/;
const SOURCE_FEATURES: [reason: string, file: RegExp, text: RegExp][] = [
  ["Sass, Less or Stylus", /\.(s[ac]ss|less|styl)$/, /^/],
  ["Tailwind 3", /\.css$/, /^\s*@tailwind\s+base/m],
  ["Tailwind plugins", /\.css$/, /^\s*@(plugin|config)\s/m],
  ["bundled workers", /^src\/.*\.[jt]sx?$/, /\?(shared)?worker\b|new (Shared)?Worker\(\s*new URL/],
  [
    "scripts inside index.html",
    /^index\.html$/,
    /<script(?![^>]*\ssrc\s*=)[^>]*type\s*=\s*["']?module|%VITE_\w+%/i,
  ],
];

function beyondImitation(tree: Tree, path: string): string[] {
  const code = (tree.text(path) ?? "").replace(COMMENT_OR_STRING, (token) =>
    token.startsWith("/") ? "" : token,
  );
  const named = (pattern: RegExp) => [...code.matchAll(pattern)].map(([, name = ""]) => name);
  const imports = named(IMPORTED).filter((name) => !IMITATED_IMPORT.test(name));
  const hasOptions = named(OPTION).some((name) => !IMITATED_OPTION.test(name));
  return imports.length === 0 && hasOptions ? [`the settings in ${path}`] : imports;
}

function isBelow(major: number, range: string | undefined): boolean {
  return Boolean(range && semver.validRange(range) && !semver.intersects(range, `>=${major}`));
}

/** What a Vite app uses that only its own tools build exactly. Nothing of it is run or parsed for this. */
export function reasonsForOwnTools({ template, tree }: Pick<App, "template" | "tree">): string[] {
  const { dependencies, devDependencies } = readManifest(tree);
  const packages = { ...devDependencies, ...dependencies };
  const paths = [...tree.files.keys()];
  const configs = paths.filter(
    (path) =>
      (VITE_CONFIG.test(path) || POSTCSS_CONFIG.test(path)) && tree.text(path) !== template.tree.text(path),
  );
  // In the template's own apps, an agent is told to do without these.
  const features = (cameFromTemplate(template, tree) ? [] : SOURCE_FEATURES).filter(([, file, text]) =>
    paths.some((path) => file.test(path) && !path.startsWith("public/") && text.test(tree.text(path) ?? "")),
  );
  const reasons = [
    ...(isBelow(4, packages.tailwindcss) ? ["Tailwind 3"] : []),
    ...("react" in packages ? [] : ["a set-up without React"]),
    ...features.map(([reason]) => reason),
    ...configs.flatMap((path) => beyondImitation(tree, path)),
  ];
  return "vite" in packages ? [...new Set(reasons)] : [];
}
