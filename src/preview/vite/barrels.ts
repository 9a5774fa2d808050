import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import { parseSync } from "oxc-parser";
import type { PackageImport } from "./outline.ts";
import { PACKAGE_FILES, type Sources } from "./sources.ts";

/** Packages that re-export thousands of small files, of which an app uses a few. */
const BARRELS = ["lucide-react"];

/** For each exported name, a statement that exports it from the file that defines it. */
type Barrel = Map<string, string>;

export class Barrels {
  readonly #read = new LRUCache<string, Barrel>({ max: 4 });

  /** Stand-ins that export only what the app imports, by package. They spare each page a megabyte. */
  narrowed(sources: Sources, imports: PackageImport[]): Map<string, string> {
    const narrowed = new Map<string, string>();
    for (const name of BARRELS) {
      const own = imports.filter(({ specifier }) => specifier === name);
      const barrel = own.length > 0 ? this.#barrel(sources, name) : undefined;
      if (
        barrel &&
        own.every(({ names, mentioned }) => mentioned && names.every((used) => barrel.has(used)))
      ) {
        const wanted = new Set(own.flatMap(({ mentioned }) => mentioned ?? []));
        narrowed.set(name, [...wanted].map((exported) => barrel.get(exported) ?? "").join("\n"));
      }
    }
    return narrowed;
  }

  #barrel(sources: Sources, name: string): Barrel {
    const key = `${sources.install.dirs[0]} ${sources.install.edition} ${name}`;
    const barrel = this.#read.get(key) ?? readBarrel(sources, PACKAGE_FILES + name);
    this.#read.set(key, barrel);
    return barrel;
  }
}

function readBarrel(sources: Sources, root: string): Barrel {
  const main = posix.join(root, String(JSON.parse(sources.text(`${root}/package.json`) ?? "{}").module));
  const { staticExports } = parseSync("barrel.mjs", sources.text(main) ?? "").module;
  const barrel: Barrel = new Map();
  for (const { moduleRequest, importName, exportName } of staticExports.flatMap(({ entries }) => entries)) {
    if (moduleRequest && importName.name && exportName.name) {
      const file = JSON.stringify(`/${posix.join(posix.dirname(main), moduleRequest.value)}`);
      barrel.set(exportName.name, `export { ${importName.name} as ${exportName.name} } from ${file};`);
    }
  }
  return barrel;
}
