import { Refusal } from "../errors.ts";
import { fold, pathAndParents } from "./path-spelling.ts";
import { moduleName } from "./write-policy.ts";

/** The files and folders that the owner keeps from agents. Names are literal: Next's have brackets. */
export class Locks {
  readonly paths: string[];
  readonly #byName: Map<string, string>;
  readonly #byModule: Map<string, string>;

  constructor(paths: string[]) {
    this.paths = paths;
    this.#byName = new Map(paths.map((path) => [fold(path), path]));
    // An import finds Price.ts before Price.tsx, and lib.ts before lib/index.ts.
    this.#byModule = new Map(paths.map((path) => [moduleName(path).replace(/\/index$/, ""), path]));
  }

  /** `isNew`: the file isn't in the project yet, so it may come to stand in for a locked one. */
  holding(path: string, isNew: boolean): string | undefined {
    const above = pathAndParents(fold(path)).find((part) => this.#byName.has(part));
    const isModule = moduleName(path) !== fold(path);
    return above
      ? this.#byName.get(above)
      : isNew && isModule
        ? this.#byModule.get(moduleName(path))
        : undefined;
  }

  check(path: string, isNew: boolean): void {
    const lock = this.holding(path, isNew);
    if (lock) {
      const what =
        lock === path
          ? `${path} is protected: the owner has locked it`
          : `${path} is protected: the owner has locked ${lock}`;
      throw new Refusal(
        `${what}. Leave it as it is, and don't replace it by another file. If the request needs it changed, say so, and the owner can unlock it.`,
      );
    }
  }
}
