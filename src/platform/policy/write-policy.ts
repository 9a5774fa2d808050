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

/** The name by which an import finds a file. */
export function moduleName(path: string): string {
  return fold(path).replace(/\.([cm]?[jt]sx?|json)$/, "");
}

export function describeBytes(bytes: number): string {
  return bytes >= 2 ** 20 ? `${Number((bytes / 2 ** 20).toFixed(1))} MiB` : `${Math.ceil(bytes / 1024)} KiB`;
}

/** Decides which paths of one template's projects may be read and written, and how large they may get. */
export class WritePolicy {
  readonly limits: Policy["files"];
  readonly isHidden: Matcher;
  readonly #rules: { covers: Matcher; instead: string }[];
  readonly #namesProtectedModule: Matcher;
  readonly #reservedFolders: Set<string>;

  constructor(files: Policy["files"], templateProtected: string[]) {
    const scaffold = {
      paths: templateProtected,
      instead: "It is part of the scaffold. Put your code in the app's own files.",
    };
    const rules = [...files.protected, scaffold];
    this.limits = files;
    this.isHidden = covering(files.hidden);
    this.#rules = rules.map(({ paths, instead }) => ({ covers: covering(paths), instead }));
    const modules = rules.flatMap(({ paths }) => paths.filter((glob) => MODULE_EXTENSION.test(glob)));
    this.#namesProtectedModule = picomatch(modules.map(moduleName), { dot: true });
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

  /** The protected module among `files` that imports could miss by finding `path` first. A folder never comes first. */
  shadowedBy(files: Files, path: string): string | undefined {
    const name = moduleName(path);
    const isShadowed = (file: string) => file !== path && moduleName(file) === name && !this.isWritable(file);
    return this.#namesProtectedModule(name) ? [...files.keys()].find(isShadowed) : undefined;
  }

  /** Refuses a file that shadows a protected one, or would be one with another file or folder on some file system. */
  checkNoClash(files: Files, path: string): void {
    const shadowed = this.shadowedBy(files, path);
    if (shadowed) {
      throw new Refusal(
        `${path} is protected: imports would find it in place of the protected file ${shadowed}. Use another name.`,
      );
    }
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
