import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, posix, sep } from "node:path";
import { textOf } from "../../platform/text.ts";
import type { Recipe } from "../../projects/templates.ts";
import type { Install } from "../packages/installs.ts";
import { refusal } from "../packages/wanted.ts";
import { nearestName } from "../source-text.ts";
import { readTsconfigData } from "./tsconfig.ts";

export const SCRIPT = /\.m?[jt]sx?$/;
export const PACKAGE_FILES = "node_modules/";
// In the order in which Vite tries them.
const EXTENSIONS = [".mjs", ".js", ".mts", ".ts", ".jsx", ".tsx", ".json"];
const RENAMED: Record<string, string> = { "react-router-dom": "react-router" };

export type Resolution =
  | { kind: "file"; path: string; query: string }
  | { kind: "package"; specifier: string }
  | { kind: "url" }
  /** Node or the app's framework supplies it. */
  | { kind: "provided" }
  | { kind: "fault"; message: string };

export function packageName(specifier: string): string {
  return specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
}

/** A file in the installed packages. A link that leads out of them counts as missing. */
export function packageFile(install: Install, path: string): string | undefined {
  for (const dir of install.dirs) {
    const location = join(dir, path);
    if (existsSync(location) && statSync(location).isFile()) {
      const real = realpathSync.native(location);
      return real.startsWith(join(dir, "node_modules") + sep) ? real : undefined;
    }
  }
  return undefined;
}

function stylesheetExport(target: unknown): string | undefined {
  if (typeof target === "string") {
    return target.endsWith(".css") ? target : undefined;
  }
  const conditions = (target ?? {}) as Record<string, unknown>;
  const chosen = conditions.style ?? conditions.import ?? conditions.default;
  return chosen === undefined ? undefined : stylesheetExport(chosen);
}

/**
 * Everything that a build can read: the app's files, held in memory, and installed packages, which
 * appear under `node_modules/`. No specifier reaches the real file system by any other way.
 */
export class Sources {
  readonly files: ReadonlyMap<string, Uint8Array>;
  readonly install: Install;
  readonly #aliases: [string, string[]][];
  readonly #framework: Recipe["imports"] | undefined;
  readonly #resolved = new Map<string, Resolution>();

  /** `framework` is for an app that its own tools build, and that has a server. */
  constructor(files: ReadonlyMap<string, Uint8Array>, install: Install, framework?: Recipe["imports"]) {
    this.#framework = framework;
    this.files = files;
    this.install = install;
    const { paths } = readTsconfigData((path) => this.text(path));
    const given = Object.entries(framework?.aliases ?? {}).map(([alias, target]): [string, string[]] => [
      alias,
      [target],
    ]);
    this.#aliases = [...Object.entries(paths), ...given].sort(([a], [b]) => b.length - a.length);
  }

  isMarkup(path: string): boolean {
    return this.#framework?.markupFiles.some((extension) => path.endsWith(extension)) ?? false;
  }

  isModule(path: string): boolean {
    return SCRIPT.test(path) || this.isMarkup(path);
  }

  has(path: string): boolean {
    return path.startsWith(PACKAGE_FILES)
      ? packageFile(this.install, path) !== undefined
      : this.files.has(path);
  }

  text(path: string): string | undefined {
    const location = path.startsWith(PACKAGE_FILES) ? packageFile(this.install, path) : undefined;
    const bytes = location ? readFileSync(location) : this.files.get(path);
    return bytes && textOf(bytes);
  }

  /** In a stylesheet, a bare name may be a sibling file, and a package stands for its stylesheet. */
  resolve(written: string, importer: string, from: "script" | "style" = "script"): Resolution {
    const isRelative = from === "style" || written.startsWith(".");
    const key = `${from}\0${isRelative ? posix.dirname(importer) : ""}\0${written}`;
    const resolution = this.#resolved.get(key) ?? this.#resolve(written, importer, from);
    this.#resolved.set(key, resolution);
    return resolution;
  }

  #resolve(written: string, importer: string, from: "script" | "style"): Resolution {
    if (/^(https?:|data:|\/\/)/i.test(written) || (from === "style" && written.startsWith("#"))) {
      return { kind: "url" };
    }
    const [, specifier = "", query = ""] = /^(.[^?#]*)\??([^#]*)/s.exec(written) ?? [];
    const provided = this.#framework?.provided;
    if (
      provided &&
      (isBuiltin(specifier) || provided.some((pattern) => new RegExp(pattern).test(specifier)))
    ) {
      return { kind: "provided" };
    }
    if (!provided && /\b(shared)?worker\b/.test(query)) {
      return fault(
        `"${written}": bundled workers are not supported. Put a plain script in public/ and use its URL.`,
      );
    }
    const local = this.localPath(specifier, importer);
    const sibling = from === "style" ? posix.join(posix.dirname(importer), specifier) : undefined;
    const inPublic = specifier.startsWith("/") ? `public/${local}` : undefined;
    for (const candidate of [local, inPublic, sibling]) {
      const path = candidate === undefined ? undefined : this.#find(candidate, from);
      if (path?.startsWith(PACKAGE_FILES) && SCRIPT.test(path) && !query) {
        return fault(`"${written}" reaches into node_modules. Import the package by its name.`);
      }
      if (path) {
        return { kind: "file", path, query };
      }
    }
    const isPackage = local === undefined || (/^[\w@][^/]/.test(specifier) && this.#isOnlyBaseUrl(specifier));
    return isPackage
      ? this.#resolvePackage(specifier, query, from)
      : fault(this.#explainMissing(written, local));
  }

  #alias(specifier: string): { pattern: string; path: string } | undefined {
    for (const [pattern, [target = ""]] of this.#aliases) {
      const [prefix = "", suffix] = pattern.split("*");
      const matches =
        suffix === undefined
          ? specifier === prefix
          : specifier.startsWith(prefix) && specifier.endsWith(suffix);
      if (matches) {
        const middle = specifier.slice(prefix.length, specifier.length - (suffix?.length ?? 0));
        return { pattern, path: posix.normalize(target.replace("*", () => middle)) };
      }
    }
    return undefined;
  }

  #isOnlyBaseUrl(specifier: string): boolean {
    return this.#alias(specifier)?.pattern === "*";
  }

  /** The path from the project's root that a relative, rooted or aliased specifier means. */
  localPath(specifier: string, importer: string): string | undefined {
    if (/^\.\.?(\/|$)/.test(specifier)) {
      return posix.join(posix.dirname(importer), specifier);
    }
    return specifier.startsWith("/") ? posix.join(".", specifier) : this.#alias(specifier)?.path;
  }

  #find(path: string, from: "script" | "style"): string | undefined {
    const extensions = from === "style" ? [".css"] : EXTENSIONS;
    const candidates = [
      path,
      path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"),
      path.replace(/\.js$/, ".tsx"),
      ...extensions.map((extension) => path + extension),
      ...extensions.map((extension) => posix.join(path, `index${extension}`)),
    ];
    return candidates.find((candidate) => this.has(candidate));
  }

  #explainMissing(written: string, path: string): string {
    if (path === ".." || path.startsWith("../")) {
      return `"${written}" is outside the project. Import only the project's own files and its packages.`;
    }
    const stem = (file: string) => posix.basename(file.replace(/\/index\.\w+$/, "")).replace(SCRIPT, "");
    const paths = [...this.files.keys()].filter((file) => file.includes("/"));
    const name = nearestName(stem(path), paths.map(stem));
    const namesakes = paths.filter((file) => stem(file) === name);
    const nearest = namesakes.find((file) => posix.dirname(file) === posix.dirname(path)) ?? namesakes[0];
    const caseOnly = nearest?.toLowerCase().startsWith(path.toLowerCase()) && !nearest.startsWith(path);
    const advice = nearest
      ? `Did you mean ${nearest}?${caseOnly ? " Letter case matters." : ""}`
      : "Create it, or fix the path.";
    return `Can't resolve "${written}": there is no ${path}. ${advice}`;
  }

  #resolvePackage(specifier: string, query: string, from: "script" | "style"): Resolution {
    const name = packageName(specifier);
    const { importable, refused } = this.install;
    if (refused.includes(name)) {
      return fault(refusal(name));
    }
    if (/(^|\/)\.\.(\/|$)|\\|\0/.test(specifier) || /^(?!node:)\w+:/.test(specifier)) {
      return fault(`"${specifier}" is neither a file of the project nor a package.`);
    }
    if (!importable.includes(name) && name !== "tailwindcss") {
      return fault(explainMissingPackage(specifier, importable));
    }
    const path = this.#packageAsset(name, specifier, from === "style" || query !== "");
    if (path) {
      return { kind: "file", path, query };
    }
    if (from === "style" || specifier.endsWith(".css")) {
      return fault(`The package "${name}" has no file "${specifier}".`);
    }
    return { kind: "package", specifier };
  }

  /** The stylesheet or other file that a package specifier names, unless it names code. */
  #packageAsset(name: string, specifier: string, anyFile: boolean): string | undefined {
    const root = PACKAGE_FILES + name;
    const manifest = JSON.parse(this.text(`${root}/package.json`) ?? "{}");
    const subpath = `.${specifier.slice(name.length)}`;
    const exported =
      manifest.exports?.[subpath] ?? (subpath === "." ? (manifest.exports ?? manifest.main) : undefined);
    const isCode = !anyFile && typeof exported === "object" && /\.[cm]?js"/.test(JSON.stringify(exported));
    const candidates = [
      isCode ? undefined : stylesheetExport(exported),
      anyFile && subpath === "." ? stylesheetExport(manifest.style) : undefined,
      anyFile || /\.(css|svg|png|jpe?g|gif|webp|woff2?)$/.test(subpath) ? subpath : undefined,
      anyFile ? `${subpath}.css` : undefined,
    ];
    return candidates.map((path) => path && posix.join(root, path)).find((path) => path && this.has(path));
  }
}

function fault(message: string): Resolution {
  return { kind: "fault", message };
}

function explainMissingPackage(specifier: string, importable: string[]): string {
  const name = packageName(specifier);
  if (isBuiltin(specifier)) {
    return `"${specifier}" is part of Node.js, and this app runs in a browser. Use a web API instead.`;
  }
  const missing = `The package "${name}" is not installed.`;
  if (Object.hasOwn(RENAMED, name)) {
    return `${missing} Import the same names from "${RENAMED[name]}".`;
  }
  const nearest = nearestName(
    name,
    importable.filter((other) => !name.includes(other)),
  );
  return `${missing} Add it with npm_install${nearest ? `, unless you meant "${nearest}"` : ""}.`;
}
