import { randomUUID } from "node:crypto";
import { lstat, mkdir, readdir, readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { closest } from "fastest-levenshtein";
import { Refusal, undefinedIfMissing } from "../../platform/errors.ts";
import { Locks } from "../../platform/policy/locks.ts";
import { pathAndParents, unstorableFault } from "../../platform/policy/path-spelling.ts";
import { checkConfigChange } from "../../platform/policy/supabase-config.ts";
import { describeBytes, type WritePolicy } from "../../platform/policy/write-policy.ts";
import { Tree } from "../tree.ts";

type StageOptions = {
  /** A folder for this stage alone. It is emptied first, and removed by `remove`. */
  dir: string;
  tree: Tree;
  policy: WritePolicy;
  /** Symbolic links and submodules of the repository. They stay in git and never reach the stage. */
  links?: string[];
};

function checkStorable(tree: Tree): void {
  const fault = unstorableFault(tree.files.keys());
  if (fault) {
    throw new Refusal(fault);
  }
}

/**
 * A run's private copy of a project. Reads come from memory, so no path can lead them elsewhere.
 * Writes pass the policy and then go to disk too, where they outlive a crash.
 */
export class Stage {
  readonly policy: WritePolicy;
  /** The folder that holds the project's files. */
  readonly root: string;
  /** Made by an agent and still empty. Git keeps no empty folder. */
  readonly emptyFolders = new Set<string>();
  /** Kept up to date by the run, since the owner can change them at any time. */
  locks = new Locks([]);
  readonly #links: Set<string>;
  readonly #writtenByService = new Map<string, Buffer | undefined>();
  #tree = new Tree();
  #isClosed = false;

  private constructor(root: string, policy: WritePolicy, links: string[]) {
    this.root = root;
    this.policy = policy;
    this.#links = new Set(links);
  }

  static async open({ dir, tree, policy, links = [] }: StageOptions): Promise<Stage> {
    checkStorable(tree);
    await rm(dir, { recursive: true, force: true });
    await mkdir(join(dir, "files"), { recursive: true });
    const stage = new Stage(await realpath(join(dir, "files")), policy, links);
    // Hidden files stay off the disk, where a command could read them.
    const visible = [...tree.files].filter(([path]) => !policy.isHidden(path));
    const folders = new Set(visible.map(([path]) => dirname(join(stage.root, path))));
    await Promise.all([...folders].map((folder) => mkdir(folder, { recursive: true })));
    await Promise.all(visible.map(([path, bytes]) => writeFile(join(stage.root, path), bytes)));
    await writeFile(join(dir, "ready"), "");
    stage.#tree = tree;
    return stage;
  }

  /** The files that a dead process left in `dir`, unless it died before the stage was whole. */
  static async salvage(dir: string): Promise<Tree | undefined> {
    const isWhole = await lstat(join(dir, "ready")).catch(undefinedIfMissing);
    return isWhole && new Tree(await readFolder(join(dir, "files")));
  }

  /** Files from elsewhere, for the reading tools alone. */
  static readOnly(tree: Tree, policy: WritePolicy): Stage {
    const stage = new Stage("", policy, []);
    stage.#tree = tree;
    stage.#isClosed = true;
    return stage;
  }

  get tree(): Tree {
    return this.#tree;
  }

  /** The readable files at or under a path. */
  list(spelled = ""): string[] {
    const under = this.#resolve(this.policy.readablePath(spelled));
    const paths = [...this.#tree.files.keys()].filter(
      (path) =>
        (under === "" || path === under || path.startsWith(`${under}/`)) && !this.policy.isHidden(path),
    );
    if (paths.length === 0 && under !== "") {
      throw new Refusal(`${under} doesn't exist. Leave out \`path\` to search the whole project.`);
    }
    return paths;
  }

  read(spelled: string): { path: string; bytes: Buffer } {
    const path = this.#resolve(this.policy.readablePath(spelled));
    const bytes = this.#tree.files.get(path);
    if (bytes) {
      return { path, bytes };
    }
    const all = this.list();
    if (path === "" || all.some((file) => file.startsWith(`${path}/`))) {
      throw new Refusal(`${path || "The root"} is a folder. List its files with Glob.`);
    }
    throw new Refusal(`${path} doesn't exist. The nearest file is ${closest(path, all)}.`);
  }

  /** Checks that an agent may write the path, and gives what is there now. */
  target(spelled: string): { path: string; bytes: Buffer | undefined } {
    const path = this.#resolve(this.policy.writablePath(spelled));
    this.checkUnlocked([path]);
    this.policy.checkNoClash(this.#tree.files, path);
    return { path, bytes: this.#tree.files.get(path) };
  }

  checkUnlocked(paths: string[]): void {
    for (const path of paths) {
      this.locks.check(path, !this.#tree.files.has(path));
    }
  }

  async write(spelled: string, content: string | Buffer): Promise<void> {
    await this.change({ [spelled]: content });
  }

  /** An agent's changes, all or none. `null` removes a file. */
  async change(changes: Record<string, string | Buffer | null>): Promise<void> {
    const checked = Object.entries(changes).map(([spelled, content]) => [
      this.checkedPath(spelled, content),
      content,
    ]);
    await this.#become(this.#tree.with(Object.fromEntries(checked)));
  }

  /** The plain path, if an agent may put this content there. */
  checkedPath(spelled: string, content: string | Buffer | null): string {
    const { path, bytes } = this.target(spelled);
    checkConfigChange(path, bytes, content);
    const { maxWriteBytes } = this.policy.limits;
    if (typeof content === "string" && Buffer.byteLength(content) > maxWriteBytes) {
      throw new Refusal(
        `${path} would be over the limit of ${describeBytes(maxWriteBytes)}. Split the file.`,
      );
    }
    return path;
  }

  /** For the service's own changes to protected files, such as `package.json` and migrations. */
  async writeAsService(changes: Record<string, string | Buffer | null>): Promise<void> {
    await this.replaceAsService(this.#tree.with(changes));
  }

  async replaceAsService(tree: Tree): Promise<void> {
    checkStorable(tree);
    const changes = tree.changesSince(this.#tree);
    await this.#become(tree);
    for (const { path } of changes) {
      this.#writtenByService.set(path, tree.files.get(path));
    }
  }

  /** The second look before a commit: every change is the service's own or passes the policy. */
  checkChanges(tree: Tree, base: Tree): void {
    for (const { path } of tree.changesSince(base)) {
      const ours = this.#writtenByService.get(path);
      const bytes = tree.files.get(path);
      const isOurs = bytes ? ours?.equals(bytes) : this.#writtenByService.has(path);
      if (!isOurs) {
        this.policy.writablePath(path);
      }
    }
  }

  async remove(): Promise<void> {
    this.#isClosed = true;
    await rm(dirname(this.root), { recursive: true, force: true, maxRetries: 3 });
  }

  /** Finds a file that was stored in another Unicode form, as macOS stores accents. */
  #resolve(path: string): string {
    const link = pathAndParents(path).find((part) => this.#links.has(part));
    if (link) {
      throw new Refusal(
        `${link} is a symbolic link or a submodule, which tools don't follow. Use another path.`,
      );
    }
    if (this.#tree.files.has(path)) {
      return path;
    }
    return [...this.#tree.files.keys()].find((file) => file.normalize("NFC") === path) ?? path;
  }

  async #become(tree: Tree): Promise<void> {
    this.policy.checkSize(tree.files);
    const changes = tree.changesSince(this.#tree).filter(({ path }) => !this.policy.isHidden(path));
    // Deletions go first, because a deleted file's name may come back as a folder.
    changes.sort((a, b) => Number(b.status === "deleted") - Number(a.status === "deleted"));
    for (const { path } of changes) {
      await this.#store(path, tree.files.get(path));
    }
    this.#tree = tree;
  }

  async #store(path: string, bytes: Buffer | undefined): Promise<void> {
    for (const part of pathAndParents(path)) {
      const found = await lstat(join(this.root, part)).catch(undefinedIfMissing);
      if (found?.isSymbolicLink()) {
        throw new Refusal(`${part} is a symbolic link, which tools don't follow. Use another path.`);
      }
    }
    if (this.#isClosed) {
      throw new Refusal("The run has ended.");
    }
    const location = join(this.root, path);
    if (bytes && !this.#tree.files.has(path)) {
      // The folder of files that were deleted may still be there, under this name.
      await rm(location, { recursive: true, force: true });
    }
    await (bytes ? this.#replaceFile(location, bytes) : rm(location, { force: true }));
  }

  async #replaceFile(location: string, bytes: Buffer): Promise<void> {
    const partial = join(dirname(this.root), randomUUID());
    await mkdir(dirname(location), { recursive: true });
    await writeFile(partial, bytes);
    await rename(partial, location);
  }
}

async function readFolder(root: string, prefix = ""): Promise<[string, Buffer][]> {
  const files: [string, Buffer][] = [];
  for (const entry of await readdir(join(root, prefix), { withFileTypes: true })) {
    const path = prefix + entry.name;
    if (entry.isDirectory()) {
      files.push(...(await readFolder(root, `${path}/`)));
    } else if (entry.isFile()) {
      files.push([path, await readFile(join(root, path))]);
    }
  }
  return files;
}
