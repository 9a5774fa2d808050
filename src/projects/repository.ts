import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { LRUCache } from "lru-cache";
import { undefinedIfMissing } from "../errors.ts";
import { GitError, type GitOptions, git } from "./git.ts";
import { Tree } from "./tree.ts";

export const MAIN = "refs/heads/main";
const NO_COMMIT = "0".repeat(40);
const COMMITTER = "Stagewright <stagewright@localhost>";

/** A commit's regular files, and what a Tree doesn't hold. */
export type Checkout = { tree: Tree; executables: Set<string>; links: string[] };

export type NewCommit = { parent: string | null; tree: Tree; message: string };

function dataCommand(bytes: Buffer): Buffer[] {
  return [Buffer.from(`data ${bytes.length}\n`), bytes, Buffer.from("\n")];
}

function quotedPath(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** One project's bare git repository. */
export class Repository {
  readonly dir: string;
  readonly #checkouts: LRUCache<string, Checkout>;

  constructor(dir: string, checkouts: LRUCache<string, Checkout>) {
    this.dir = dir;
    this.#checkouts = checkouts;
  }

  git(args: string[], options: GitOptions = {}): Promise<Buffer> {
    return git(args, { ...options, env: { ...options.env, GIT_DIR: this.dir } });
  }

  async create(): Promise<void> {
    await mkdir(this.dir, { recursive: true });
    await this.git(["init", "--bare", "--quiet", "--template=", "--initial-branch=main"]);
  }

  /** Read from git's files, since every preview request and project listing asks. */
  async readRef(ref: string): Promise<string | null> {
    const loose = await readFile(join(this.dir, ref), "utf8").catch(undefinedIfMissing);
    if (loose) {
      return loose.trim();
    }
    const packed = await readFile(join(this.dir, "packed-refs"), "utf8").catch(undefinedIfMissing);
    const line = packed?.split("\n").find((entry) => entry.endsWith(` ${ref}`));
    return line?.slice(0, NO_COMMIT.length) ?? null;
  }

  head(): Promise<string | null> {
    return this.readRef(MAIN);
  }

  /** The commit that a sha, branch or tag names, with `~n` or `^` if wanted. */
  async resolve(name: string): Promise<string | undefined> {
    if (!/^\w[\w./~^-]{0,200}$/.test(name)) {
      return undefined;
    }
    try {
      return (await this.git(["rev-parse", "--verify", "--quiet", `${name}^{commit}`])).toString().trim();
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

  /** Stores a commit without moving any ref. Links and file modes carry over from the parent. */
  async writeCommit({ parent, tree, message }: NewCommit): Promise<string> {
    const before: Checkout = parent
      ? await this.checkout(parent)
      : { tree: new Tree(), executables: new Set(), links: [] };
    const scratchRef = "refs/stagewright/incoming";
    const script = [
      Buffer.from(`commit ${scratchRef}\nmark :1\ncommitter ${COMMITTER} now\n`),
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
    script.push(Buffer.from(`\nget-mark :1\nreset ${scratchRef}\n\n`));

    const output = await this.git(["fast-import", "--quiet", "--date-format=now"], {
      input: Buffer.concat(script),
    });
    const commit = output.toString().trim();
    this.#checkouts.set(`${this.dir}:${commit}`, { ...before, tree });
    return commit;
  }

  /** Adds one commit to main by compare-and-swap. Gives nothing if main is no longer at `parent`. */
  async commit(change: NewCommit): Promise<string | undefined> {
    const commit = await this.writeCommit(change);
    try {
      await this.git(["update-ref", MAIN, commit, change.parent ?? NO_COMMIT]);
      return commit;
    } catch (error) {
      if ((await this.head()) !== change.parent) {
        return undefined;
      }
      throw error;
    }
  }

  async setRef(ref: string, commit: string): Promise<void> {
    await this.git(["update-ref", ref, commit]);
  }

  async #readCheckout(commit: string): Promise<Checkout> {
    const listing = (await this.git(["ls-tree", "-r", "-z", commit])).toString().split("\0").filter(Boolean);
    const entries = listing.map((line) => {
      const [mode = "", , blob = ""] = line.slice(0, line.indexOf("\t")).split(" ");
      return { mode, blob, path: line.slice(line.indexOf("\t") + 1) };
    });
    const regular = entries.filter(({ mode }) => mode.startsWith("100"));
    const blobs = await this.git(["cat-file", "--batch=%(objectsize)"], {
      input: regular.map(({ blob }) => `${blob}\n`).join(""),
    });

    let at = 0;
    const files = regular.map(({ path }): [string, Buffer] => {
      const start = blobs.indexOf("\n", at) + 1;
      const end = start + Number(blobs.toString("latin1", at, start));
      at = end + 1;
      return [path, blobs.subarray(start, end)];
    });
    return {
      tree: new Tree(files),
      executables: new Set(regular.filter(({ mode }) => mode === "100755").map(({ path }) => path)),
      links: entries.filter(({ mode }) => !mode.startsWith("100")).map(({ path }) => path),
    };
  }
}
