import { createHash } from "node:crypto";
import { textOf } from "../platform/text.ts";

export type FileChange = { path: string; status: "added" | "modified" | "deleted" };

/**
 * An immutable set of files, from a commit or from a stage. The gates check a Tree and the same Tree
 * is committed, so nothing can change between the two. Paths are relative, with forward slashes.
 */
export class Tree {
  readonly files: ReadonlyMap<string, Buffer>;
  #id: string | undefined;

  constructor(files: Iterable<readonly [string, Buffer]> = []) {
    this.files = new Map([...new Map(files)].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** Equal for equal paths and contents, so a commit finds the build that its gates made. */
  get id(): string {
    if (this.#id === undefined) {
      const hash = createHash("sha256");
      for (const [path, bytes] of this.files) {
        hash.update(`${path}\0${bytes.length}\0`).update(bytes);
      }
      this.#id = hash.digest("hex");
    }
    return this.#id;
  }

  get size(): number {
    return [...this.files.values()].reduce((total, bytes) => total + bytes.length, 0);
  }

  /** The file's text in whichever encoding it was saved, without a byte order mark. */
  text(path: string): string | undefined {
    const bytes = this.files.get(path);
    return bytes && textOf(bytes);
  }

  /** A copy with these files replaced; `null` removes one. */
  with(changes: Record<string, string | Buffer | null>): Tree {
    const files = new Map(this.files);
    for (const [path, content] of Object.entries(changes)) {
      if (content === null) {
        files.delete(path);
      } else {
        files.set(path, typeof content === "string" ? Buffer.from(content) : content);
      }
    }
    return new Tree(files);
  }

  changesSince(base: Tree): FileChange[] {
    const changes: FileChange[] = [];
    for (const [path, bytes] of this.files) {
      const before = base.files.get(path);
      if (!before?.equals(bytes)) {
        changes.push({ path, status: before ? "modified" : "added" });
      }
    }
    for (const path of base.files.keys()) {
      if (!this.files.has(path)) {
        changes.push({ path, status: "deleted" });
      }
    }
    return changes;
  }
}
