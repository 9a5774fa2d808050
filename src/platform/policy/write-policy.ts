import picomatch from "picomatch";
import { Refusal } from "../errors.ts";
import { fold, pathAndParents, plainPath } from "./path-spelling.ts";
import type { Policy } from "./policy.ts";

type Files = ReadonlyMap<string, { length: number }>;
type Matcher = (path: string) => boolean;

const MODULE_EXTENSION = /\.[cm]?[jt]sx?$/;

/** A glob covers what it names and everything beneath, in any letter case or Unicode form. */
export function covering(globs: string[]): Matcher {
  const matches = picomatch(globs.map(fold), { dot: true });
  return (path) => pathAndParents(fold(path)).some((part) => matches(part));
}

/**
 * The paths that an import of one of these modules may find in its place: the same name with another
 * extension, or with none. A folder of that name is never tried first, so it stays free.
 */
function shadowing(globs: string[]): Matcher {
  const stems = globs
    .filter((glob) => MODULE_EXTENSION.test(glob))
    .map((glob) => glob.replace(MODULE_EXTENSION, ""));
  const matches = picomatch(stems.map(fold), { dot: true });
  return (path) =>
    matches(
      fold(path)
        .replace(MODULE_EXTENSION, "")
        .replace(/\.json$/, ""),
    );
}

export function describeBytes(bytes: number): string {
  return bytes >= 2 ** 20 ? `${Number((bytes / 2 ** 20).toFixed(1))} MiB` : `${Math.ceil(bytes / 1024)} KiB`;
}

/** Decides which paths of one template's projects may be read and written, and how large they may get. */
export class WritePolicy {
  readonly limits: Policy["files"];
  readonly isHidden: Matcher;
  readonly #rules: { covers: Matcher; instead: string }[];
  readonly #reservedFolders: Set<string>;

  constructor(files: Policy["files"], templateProtected: string[]) {
    const scaffold = {
      paths: templateProtected,
      instead: "It is part of the scaffold. Put your code in the app's own files.",
    };
    const rules = [...files.protected, scaffold];
    this.limits = files;
    this.isHidden = covering(files.hidden);
    this.#rules = [
      ...rules.map(({ paths, instead }) => ({ covers: covering(paths), instead })),
      ...rules.map(({ paths }) => ({
        covers: shadowing(paths),
        instead: "Imports would find it in place of the protected file of the same name. Use another name.",
      })),
    ];
    this.#reservedFolders = new Set(
      rules.flatMap(({ paths }) => paths.flatMap((glob) => pathAndParents(fold(glob)).slice(0, -1))),
    );
  }

  readablePath(spelled: string): string {
    const path = plainPath(spelled);
    if (path !== "" && this.isHidden(path)) {
      throw new Refusal(
        `${path} is protected: it may hold secrets, so it can't be read or written. The app's settings are already wired in.`,
      );
    }
    return path;
  }

  writablePath(spelled: string): string {
    const path = this.readablePath(spelled);
    if (path === "" || spelled.endsWith("/") || this.#reservedFolders.has(fold(path))) {
      throw new Refusal(`${JSON.stringify(spelled)} is a folder. Name a file, such as src/App.tsx.`);
    }
    const rule = this.#rules.find(({ covers }) => covers(path));
    if (rule) {
      throw new Refusal(`${path} is protected and can't be changed. ${rule.instead}`);
    }
    return path;
  }

  isWritable(path: string): boolean {
    return !this.isHidden(path) && !this.#rules.some(({ covers }) => covers(path));
  }

  /** Refuses a new file that would be one with an existing file or folder on some file system. */
  checkNoClash(files: Files, path: string): void {
    if (files.has(path)) {
      return;
    }
    const wanted = new Map(pathAndParents(path).map((part) => [fold(part), part]));
    for (const file of files.keys()) {
      for (const existing of pathAndParents(file)) {
        const spelled = wanted.get(fold(existing));
        if (spelled === undefined) {
          break;
        }
        if (spelled !== existing) {
          throw new Refusal(`${existing} exists, and ${spelled} differs only in spelling. Use ${existing}.`);
        }
        if (existing === file || spelled === path) {
          const kind = existing === file ? "a file, not a folder" : "a folder, not a file";
          throw new Refusal(`${existing} is ${kind}. Choose another path.`);
        }
      }
    }
  }

  checkSize(files: Files): void {
    const { maxFiles, maxFileBytes, maxStageBytes } = this.limits;
    if (files.size > maxFiles) {
      throw new Refusal(`A project may have at most ${maxFiles} files. Use fewer.`);
    }
    let total = 0;
    for (const [path, bytes] of files) {
      total += bytes.length;
      if (bytes.length > maxFileBytes) {
        throw new Refusal(
          `${path} is over the limit of ${describeBytes(maxFileBytes)} for a file. Shrink it.`,
        );
      }
    }
    if (total > maxStageBytes) {
      throw new Refusal(
        `A project may hold at most ${describeBytes(maxStageBytes)}. Make its files smaller.`,
      );
    }
  }
}
