import { chmod, lstat, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Refusal } from "../../platform/errors.ts";
import { pathAndParents } from "../../platform/policy/path-spelling.ts";
import type { WritePolicy } from "../../platform/policy/write-policy.ts";
import { Tree } from "../tree.ts";

export type FoundChanges = {
  /** `null` is a deletion. */
  changes: Map<string, Buffer | null>;
  /** Links, devices and protected folders, which were removed unread. */
  removed: string[];
};

/**
 * A copy of a stage for commands to work in. They never touch the stage itself, so a command that
 * is cut off leaves nothing there. Use it only while no command is running.
 */
export class WorkingCopy {
  readonly dir: string;
  readonly #policy: WritePolicy;
  readonly #scratchFolders: string[];
  #onDisk = new Tree();

  constructor(dir: string, policy: WritePolicy, scratchFolders: string[]) {
    this.dir = dir;
    this.#policy = policy;
    this.#scratchFolders = scratchFolders;
  }

  /** Makes the folder hold this tree, without its hidden files. Scratch folders stay as they are. */
  async mirror(tree: Tree): Promise<void> {
    const wanted = new Tree([...tree.files].filter(([path]) => !this.#policy.isHidden(path)));
    const changes = wanted.changesSince(this.#onDisk);
    await mkdir(this.dir, { recursive: true });
    for (const { path } of changes) {
      await this.#clearWayFor(path);
    }
    for (const { path } of changes.filter((change) => change.status !== "deleted")) {
      await mkdir(dirname(join(this.dir, path)), { recursive: true });
      const bytes = wanted.files.get(path) as Buffer;
      await writeFile(join(this.dir, path), bytes, {
        flag: "wx",
        mode: bytes.indexOf("#!") === 0 ? 0o755 : 0o644,
      });
    }
    this.#onDisk = wanted;
  }

  /** What differs from the tree that was last mirrored. */
  async findChanges(): Promise<FoundChanges> {
    const before = this.#onDisk;
    const removed: string[] = [];
    try {
      this.#onDisk = await this.#scan(removed);
    } catch (error) {
      this.#onDisk = new Tree();
      await rm(this.dir, { recursive: true, force: true });
      throw error;
    }
    const changes = this.#onDisk
      .changesSince(before)
      .map(({ path }) => [path, this.#onDisk.files.get(path) ?? null] as const);
    return { changes: new Map(changes), removed };
  }

  /** Removes the path, or the link or file that stands where one of its folders should be. */
  async #clearWayFor(path: string): Promise<void> {
    for (const part of pathAndParents(path)) {
      const isFolder = await lstat(join(this.dir, part)).then(
        (found) => found.isDirectory(),
        () => false,
      );
      if (part === path || !isFolder) {
        return rm(join(this.dir, part), { recursive: true, force: true });
      }
    }
  }

  async #scan(removed: string[]): Promise<Tree> {
    const { maxFiles, maxStageBytes } = this.#policy.limits;
    const knownFolders = new Set(
      [...this.#onDisk.files.keys()].flatMap((path) => pathAndParents(path).slice(0, -1)),
    );
    const files: [string, Buffer][] = [];
    let bytes = 0;
    let entries = 0;

    const visit = async (prefix: string): Promise<void> => {
      await chmod(join(this.dir, prefix), 0o755);
      for (const name of await readdir(join(this.dir, prefix))) {
        const path = prefix + name;
        const found = await lstat(join(this.dir, path));
        const isNewFolder = found.isDirectory() && !knownFolders.has(path);
        bytes += found.isFile() ? found.size : 0;
        entries += 1;
        if (bytes > maxStageBytes || entries > maxFiles * 2) {
          throw new Refusal("it left more files or bytes than a project may hold");
        }
        if (found.isFile()) {
          files.push([path, await readFile(join(this.dir, path))]);
        } else if (isNewFolder && this.#scratchFolders.includes(name)) {
          // Left in place for later commands, and never part of the project.
        } else if (found.isDirectory() && !(isNewFolder && this.#policy.isHidden(path))) {
          await visit(`${path}/`);
        } else {
          removed.push(path);
          await rm(join(this.dir, path), { recursive: true, force: true });
        }
      }
    };
    await visit("");
    return new Tree(files);
  }
}
