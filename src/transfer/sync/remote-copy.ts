import type { GitOptions } from "../../projects/git.ts";
import type { Repository, TreeEntry } from "../../projects/repository.ts";
import type { Tree } from "../../projects/tree.ts";
import { remoteFailure } from "../remote.ts";
import type { Source } from "../source.ts";

const OUTGOING = "refs/outgoing/";

export type Connection = { url: string; options: GitOptions };

/** A remote, and a temporary repository with as much of it as was fetched. */
export class RemoteCopy {
  readonly #clone: Repository;
  readonly #connection: Connection;

  constructor(clone: Repository, connection: Connection) {
    this.#clone = clone;
    this.#connection = connection;
  }

  /** `usual` is the default branch, unless the remote is empty. */
  async branches(): Promise<{ tips: Map<string, string>; usual?: string }> {
    const listing = await this.#ask("ls-remote", ["--symref"], ["HEAD", "refs/heads/*"]);
    const tips = [...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)].map(
      ([, sha = "", name = ""]) => [name, sha] as const,
    );
    return { tips: new Map(tips), usual: /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(listing)?.[1] };
  }

  /** Gives the branch's tip. */
  async fetch(branch: string, { isShallow = false } = {}): Promise<string> {
    await this.#ask(
      "fetch",
      ["--quiet", "--no-tags", ...(isShallow ? ["--depth=1"] : [])],
      [`refs/heads/${branch}`],
    );
    return (await this.#clone.git(["rev-parse", "FETCH_HEAD"])).trim();
  }

  async ancestorsOf(commit: string): Promise<Set<string>> {
    return new Set((await this.#clone.git(["rev-list", commit])).split("\n"));
  }

  async subjects(since: string | null, tip: string): Promise<string[]> {
    const log = await this.#clone.git([
      "log",
      "--no-merges",
      "--format=%s",
      ...(since ? ["-20", `${since}..${tip}`] : ["-1", tip]),
    ]);
    return log.split("\n").filter(Boolean);
  }

  async sourceAt(commit: string): Promise<Source<TreeEntry>> {
    return { entries: await this.#clone.entries(commit), read: (entries) => this.#clone.contents(entries) };
  }

  /** A child of `parent` in which the files under `root` go from `before` to `after`. All else stays as it is. */
  async commit(
    parent: string,
    root: string,
    [before, after]: [Tree, Tree],
    message: string,
  ): Promise<string> {
    const changes = after
      .changesSince(before)
      .map(({ path }) => [root + path, after.files.get(path) ?? null]);
    const tree = (await this.#clone.tree(parent)).with(Object.fromEntries(changes));
    return changes.length > 0 ? this.#clone.commitTo(OUTGOING + parent, { parent, tree, message }) : parent;
  }

  /** Never by force. */
  async push(commit: string, branch: string, from = this.#clone): Promise<void> {
    await this.#ask("push", ["--quiet"], [`${commit}:refs/heads/${branch}`], from);
  }

  #ask(command: string, flags: string[], refs: string[], repository = this.#clone): Promise<string> {
    const { url, options } = this.#connection;
    return repository
      .git([command, ...flags, "--", url, ...refs], options)
      .catch((error) => Promise.reject(remoteFailure(error)));
  }
}
