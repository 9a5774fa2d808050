import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, RequestError, undefinedIfMissing } from "../platform/errors.ts";
import type { Fence } from "../platform/store/database.ts";
import { GitError, type GitOptions, git, pipeThroughGit } from "./git.ts";
import { Tree } from "./tree.ts";

export const MAIN = "refs/heads/main";
const MAX_PACKS = 50;
const MAX_READ_BYTES = 256 * 2 ** 20;
const ADDRESS = "<stagewright@localhost>";

/** A commit's regular files, and what a Tree doesn't hold. */
export type Checkout = { tree: Tree; executables: Set<string>; links: string[] };

/** `isLink` covers symbolic links and submodules. */
export type TreeEntry = { path: string; blob: string; size: number; isLink: boolean; isExecutable: boolean };

export type NewCommit = {
  parent: string | null;
  tree: Tree;
  message: string;
  author?: string | null;
  fence?: Fence;
};

/** Object ids by full ref name. */
export type Refs = Record<string, string>;

/** All of a repository: its refs, and one pack of what they reach. */
export type Snapshot = { refs: Refs; pack: Buffer };

export type CheckoutCache = {
  get(key: string): Checkout | undefined;
  set(key: string, checkout: Checkout): unknown;
};

function dataCommand(bytes: Buffer): Buffer[] {
  return [Buffer.from(`data ${bytes.length}\n`), bytes, Buffer.from("\n")];
}

function quotedPath(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

export function gitIn(dir: string, args: string[], options: GitOptions = {}): Promise<string> {
  return git(args, { ...options, env: { ...options.env, GIT_DIR: dir } });
}

function pipeThrough(dir: string, args: string[], input: string | Buffer): Promise<Buffer> {
  return pipeThroughGit(args, { input, env: { GIT_DIR: dir } });
}

/** A ref's place may be a folder of other refs, or lie under one. */
function undefinedIfNoFile(error: unknown): undefined {
  return hasCode(error, "EISDIR", "ENOTDIR") ? undefined : undefinedIfMissing(error);
}

export async function refsIn(dir: string): Promise<Refs> {
  const listing = await gitIn(dir, ["for-each-ref", "--format=%(refname) %(objectname)"]);
  const lines = listing.split("\n").filter(Boolean);
  return Object.fromEntries(lines.map((line) => line.split(" ")));
}

/** One project's bare git repository. */
export class Repository {
  readonly dir: string;
  /** Called when main may have moved. */
  onCommit?: () => void;
  readonly #checkouts: CheckoutCache;

  constructor(dir: string, checkouts: CheckoutCache = new Map()) {
    this.dir = dir;
    this.#checkouts = checkouts;
  }

  /** For commands that only read. The others go through `change`. */
  async git(args: string[], options: GitOptions = {}): Promise<string> {
    await this.refresh();
    return gitIn(this.dir, args, options);
  }

  /** Brings `dir` up to date, where it is only a copy. */
  async refresh(): Promise<void> {}

  /** Runs git commands that add objects or move refs, in the folder that `work` is given. */
  change<Result>(work: (dir: string) => Promise<Result>, _fence?: Fence): Promise<Result> {
    return work(this.dir);
  }

  async create(): Promise<void> {
    await mkdir(this.dir, { recursive: true });
    await gitIn(this.dir, ["init", "--bare", "--template=", "--initial-branch=main"]);
  }

  /** Read from git's files, since every preview request and project listing asks. */
  async readRef(ref: string): Promise<string | null> {
    const loose = await readFile(join(this.dir, ref), "utf8").catch(undefinedIfNoFile);
    if (loose) {
      return loose.trim();
    }
    const packed = await readFile(join(this.dir, "packed-refs"), "utf8").catch(undefinedIfMissing);
    const line = packed?.split("\n").find((entry) => entry.endsWith(` ${ref}`));
    return line?.split(" ")[0] ?? null;
  }

  head(): Promise<string | null> {
    return this.readRef(MAIN);
  }

  /** The commit that a sha, branch or tag names, with `~n` or `^` if wanted. */
  async resolve(name: string): Promise<string | undefined> {
    if (!/^\w[\w./~^-]{0,200}$/.test(name)) {
      return undefined;
    }
    const commit = await this.#parseCommit(name);
    if (commit && /^[0-9a-f]{7,}$/.test(name) && !commit.startsWith(name)) {
      // git prefers a branch or tag to the short sha that it is named after.
      const [object] = (await this.git(["rev-parse", `--disambiguate=${name}`])).split("\n");
      return (object && (await this.#parseCommit(object))) || commit;
    }
    return commit;
  }

  async #parseCommit(name: string): Promise<string | undefined> {
    try {
      return (await this.git(["rev-parse", "--verify", `${name}^{commit}`])).trim();
    } catch (error) {
      if (error instanceof GitError) {
        return undefined;
      }
      throw error;
    }
  }

  async checkout(commit: string): Promise<Checkout> {
    const key = `${this.dir}:${commit}`;
    const checkout = this.#checkouts.get(key) ?? (await this.#readCheckout(commit));
    this.#checkouts.set(key, checkout);
    return checkout;
  }

  async tree(commit: string): Promise<Tree> {
    return (await this.checkout(commit)).tree;
  }

  /**
   * Stores a commit and moves `ref` to it, which git does only if the commit descends from where the
   * ref is. Links and file modes carry over from the parent.
   */
  async commitTo(ref: string, { parent, tree, message, author, fence }: NewCommit): Promise<string> {
    const before: Checkout = parent
      ? await this.checkout(parent)
      : { tree: new Tree(), executables: new Set(), links: [] };
    const script = [
      Buffer.from(`commit ${ref}\nmark :1\n`),
      Buffer.from(author ? `author ${author.replace(/[<>\p{Cc}]/gu, " ")} ${ADDRESS} now\n` : ""),
      Buffer.from(`committer Stagewright ${ADDRESS} now\n`),
      ...dataCommand(Buffer.from(`${message.replaceAll("\0", "")}\n`)),
      Buffer.from(parent ? `from ${parent}\n` : ""),
    ];
    const changes = tree.changesSince(before.tree);
    for (const { path } of changes.filter(({ status }) => status === "deleted")) {
      script.push(Buffer.from(`D ${quotedPath(path)}\n`));
    }
    for (const { path } of changes) {
      const bytes = tree.files.get(path);
      if (bytes) {
        const mode = before.executables.has(path) ? "100755" : "100644";
        script.push(Buffer.from(`M ${mode} inline ${quotedPath(path)}\n`), ...dataCommand(bytes));
      }
    }
    script.push(Buffer.from("\nget-mark :1\n"));

    const args = ["fast-import", "--quiet", "--date-format=now"];
    const output = await this.#write((dir) => pipeThrough(dir, args, Buffer.concat(script)), fence);
    const commit = output.toString().trim();
    this.#checkouts.set(`${this.dir}:${commit}`, { ...before, tree });
    // The commit is stored already, so a failure here must not look like its failure.
    await this.mergePacks().catch(console.error);
    return commit;
  }

  /** Adds one commit to main. Main only moves forward, so this gives nothing if it has left `parent`. */
  async commit(change: NewCommit): Promise<string | undefined> {
    try {
      const commit = await this.commitTo(MAIN, change);
      this.onCommit?.();
      return commit;
    } catch (error) {
      if (error instanceof GitError && (await this.head()) !== change.parent) {
        return undefined;
      }
      throw error;
    }
  }

  async removeRef(ref: string, fence?: Fence): Promise<void> {
    if (await this.readRef(ref)) {
      await this.#write((dir) => gitIn(dir, ["update-ref", "-d", ref]), fence);
    }
  }

  refs(): Promise<Refs> {
    return refsIn(this.dir);
  }

  async snapshot(): Promise<Snapshot> {
    const refs = await this.refs();
    return { refs, pack: await this.packOf(refs) };
  }

  /** Fills a new repository. */
  async load({ refs, pack }: Snapshot): Promise<void> {
    await this.create();
    const input = Object.entries(refs)
      .map(([ref, id]) => `create ${ref}\0${id}\0`)
      .join("");
    await this.change(async (dir) => {
      await pipeThrough(dir, ["index-pack", "--stdin"], pack);
      await gitIn(dir, ["update-ref", "--stdin", "-z"], { input });
    });
  }

  /** Frees what no ref reaches. The last hour's objects stay, since a push may be about to use them. */
  async prune(): Promise<void> {
    await this.git(["gc", "--quiet", "--prune=1.hour.ago"]);
  }

  /** A git that was killed leaves lock files, which would block every later change to that ref. */
  async clearStaleLocks(): Promise<void> {
    const refs = join(this.dir, "refs");
    const names = (await readdir(refs, { recursive: true }).catch(undefinedIfMissing)) ?? [];
    const locks = ["../HEAD.lock", "../packed-refs.lock", ...names.filter((name) => name.endsWith(".lock"))];
    await Promise.all(locks.map((name) => rm(join(refs, name), { force: true })));
  }

  async entries(commit: string): Promise<TreeEntry[]> {
    const listing = await this.git(["ls-tree", "-r", "-l", "-z", commit]);
    return listing
      .split("\0")
      .filter(Boolean)
      .map((line) => {
        const tab = line.indexOf("\t");
        const [mode = "", , blob = "", size] = line.slice(0, tab).split(/ +/);
        const isLink = !mode.startsWith("100");
        return {
          path: line.slice(tab + 1),
          blob,
          size: Number(size) || 0,
          isLink,
          isExecutable: mode === "100755",
        };
      });
  }

  /** The contents of the entries, in their order. */
  async contents(entries: TreeEntry[]): Promise<Buffer[]> {
    if (entries.reduce((total, { size }) => total + size, 0) > MAX_READ_BYTES) {
      const message = `This commit holds more than ${MAX_READ_BYTES / 2 ** 20} MiB. Push a commit without the large files.`;
      throw new RequestError(413, "too_large", message);
    }
    const input = entries.map(({ blob }) => `${blob}\n`).join("");
    await this.refresh();
    const output = await pipeThrough(this.dir, ["cat-file", "--batch=%(objectsize)"], input);
    let at = 0;
    return entries.map(({ size }) => {
      const start = output.indexOf("\n", at) + 1;
      at = start + size + 1;
      return output.subarray(start, start + size);
    });
  }

  protected async packOf(refs: Refs): Promise<Buffer> {
    const input = Object.values(refs)
      .map((id) => `${id}\n`)
      .join("");
    await this.refresh();
    return pipeThrough(this.dir, ["pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q"], input);
  }

  /** Each commit is a pack of its own, and git slows down as they pile up. */
  protected async mergePacks(): Promise<void> {
    const names = await readdir(join(this.dir, "objects/pack"));
    if (names.filter((name) => name.endsWith(".pack")).length > MAX_PACKS) {
      await this.git(["repack", "-d", "-q", "--geometric=2"]);
    }
  }

  /** If another node got in between, the command runs again on what that node left. */
  async #write<Result>(command: (dir: string) => Promise<Result>, fence?: Fence): Promise<Result> {
    for (;;) {
      try {
        return await this.change(command, fence);
      } catch (error) {
        if (!hasCode(error, "repository_changed")) {
          throw error;
        }
      }
    }
  }

  async #readCheckout(commit: string): Promise<Checkout> {
    const entries = await this.entries(commit);
    const files = entries.filter(({ isLink }) => !isLink);
    const contents = await this.contents(files);
    return {
      tree: new Tree(files.map(({ path }, index) => [path, contents[index] as Buffer])),
      executables: new Set(files.filter(({ isExecutable }) => isExecutable).map(({ path }) => path)),
      links: entries.filter(({ isLink }) => isLink).map(({ path }) => path),
    };
  }
}
