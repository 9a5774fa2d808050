// An imported project shares no history with its remote, and lacks some of its files. So the two exchange
// changes, not commits: each side gets what the other changed since they last were in step.
import type { RemoteStatus } from "../../api/remote.ts";
import { STAND_IN } from "../../backend/migration-files.ts";
import { redactSecrets } from "../../gates/secrets.ts";
import { hasCode, RequestError } from "../../platform/errors.ts";
import { clashesIn, type Merge, mergeTrees } from "../../projects/merge.ts";
import type { Project } from "../../projects/projects.ts";
import type { Template } from "../../projects/templates.ts";
import { Tree } from "../../projects/tree.ts";
import { pointAtOwnBackend, pointingBackAt } from "../adopt/supabase-client.ts";
import { appFilesIn, type LeaveOut } from "../app-files.ts";
import { findApp } from "../find-app.ts";
import { checkNoSecrets } from "../no-secrets.ts";
import type { RemoteCopy } from "./remote-copy.ts";

const MAX_REPLAYED = 50;
const MAX_SHOWN = { places: 20, length: 4000 };

/** A commit of each side, which held the same app. null stands for a side that had nothing to go by. */
export type Pair = { remote: string | null; local: string | null };

/** `root` is the app's folder in the remote. `aside` is what was pushed to another branch over a conflict. */
export type Link = { branch: string; root: string; base?: Pair; aside?: Pair & { branch: string } };

export type Keep = "project" | "remote";
export type Outcome = { link: Link; conflicts: string[]; conflictLines: RemoteStatus["conflictLines"] };

type Parts = { project: Project; remote: RemoteCopy; leaveOut: LeaveOut; templates: Template[]; keep?: Keep };

function linesOf({ tree, conflicts }: Merge): Outcome["conflictLines"] {
  const shown = (text: string) => redactSecrets(text, "[secret removed]").slice(0, MAX_SHOWN.length);
  return conflicts
    .flatMap((file) =>
      clashesIn(tree.text(file) ?? "").map(({ main, draft }) => ({
        file,
        project: shown(draft),
        remote: shown(main),
      })),
    )
    .slice(0, MAX_SHOWN.places);
}

function filtered(tree: Tree, isKept: (path: string, bytes: Buffer) => boolean): Tree {
  return new Tree([...tree.files].filter(([path, bytes]) => isKept(path, bytes)));
}

/** One try. It rejects with `remote_ahead` or `project_ahead` if a side moved meanwhile, and can be repeated. */
export class Exchange {
  readonly #parts: Parts;
  #link: Link;
  #asOriginal = (tree: Tree) => tree;

  constructor(parts: Parts, link: Link) {
    this.#parts = parts;
    this.#link = link;
  }

  async run(head: string, tips: Map<string, string>): Promise<Outcome> {
    const { project, remote } = this.#parts;
    const { branch, base: known } = this.#link;
    const listed = tips.get(branch);
    if (listed && listed === known?.remote && head === known.local) {
      return this.#inStep(listed, head);
    }
    if (!listed || (await this.#localCommits(head)).includes(listed)) {
      await remote.push(head, branch, project.repository);
      this.#link = { branch, root: "" };
      return this.#inStep(head, head);
    }
    const tip = await remote.fetch(branch, { isShallow: listed === known?.remote && !this.#link.aside });
    const base = await this.#baseOf(head, tip);
    this.#link = { ...this.#link, base };
    return this.#exchange(base, head, tip, tips);
  }

  async #exchange(base: Pair, head: string, tip: string, tips: Map<string, string>): Promise<Outcome> {
    const { project, remote, keep } = this.#parts;
    const ours = await project.repository.tree(head);
    const theirs = await this.#theirs(tip);
    const adapted = (tree: Tree) => pointAtOwnBackend(tree, project.template).tree;
    this.#asOriginal = pointingBackAt(theirs, project.template);
    const theirsBefore = base.remote
      ? await this.#theirs(base.remote)
      : filtered(await this.#ours(base.local), (path) => theirs.files.has(path));
    const pulled = await mergeTrees(
      { base: adapted(theirsBefore), main: ours, draft: adapted(theirs) },
      keep && (keep === "project" ? "main" : "draft"),
    );
    const pushed = await mergeTrees(
      { base: await this.#ours(base.local), main: theirs, draft: await this.#ours(head) },
      keep && (keep === "project" ? "draft" : "main"),
    );
    const conflicts = [...new Set([...pulled.conflicts, ...pushed.conflicts])];
    if (conflicts.length > 0) {
      const aside = await this.#pushAside(base, head, tip, tips);
      return { link: { ...this.#link, aside }, conflicts, conflictLines: linesOf(pushed) };
    }

    const { tree } = pulled;
    const changes = tree.changesSince(ours).map(({ path }) => path);
    checkNoSecrets(filtered(tree, (path) => changes.includes(path)).files);
    const newTip = await this.#replay({ since: base.local, head, onto: tip, outgoing: pushed.tree });
    await (newTip !== tip && remote.push(newTip, this.#link.branch));
    if (changes.length === 0) {
      return this.#inStep(newTip, head);
    }
    const subjects = await remote.subjects(base.remote, tip);
    const message = `Pull ${this.#link.branch} from the remote\n\n${subjects.map((subject) => `- ${subject}`).join("\n")}`;
    const newHead = await project.repository.commit({ parent: head, tree, message });
    if (!newHead) {
      throw new RequestError(409, "project_ahead", "The project changed meanwhile. Try again.");
    }
    return this.#inStep(newTip, newHead);
  }

  /** Commits the project's changes on top of `onto`, one for each of its own that applies, and ends at `outgoing`. */
  async #replay({
    since,
    head,
    onto,
    outgoing,
  }: {
    since: string | null;
    head: string;
    onto: string;
    outgoing: Tree;
  }): Promise<string> {
    const { project, remote } = this.#parts;
    const [before, start] = [await this.#ours(since), await this.#theirs(onto)];
    const commits = (await this.#localCommits(since ? `${since}..${head}` : head))
      .slice(0, MAX_REPLAYED)
      .reverse();
    let [parent, files] = [onto, start];
    for (const commit of commits) {
      const merge =
        commit === head
          ? { tree: outgoing, conflicts: [] }
          : await mergeTrees({ base: before, main: start, draft: await this.#ours(commit) });
      if (merge.conflicts.length === 0) {
        const message = (await project.repository.git(["log", "-1", "--format=%B", commit])).trim();
        parent = await remote.commit(parent, this.#link.root, [files, merge.tree], message);
        files = merge.tree;
      }
    }
    return parent;
  }

  /** The project's side goes to a branch of its own, which starts where the two parted, to be merged there. */
  async #pushAside(base: Pair, head: string, tip: string, tips: Map<string, string>): Promise<Link["aside"]> {
    const { project, remote } = this.#parts;
    const start = base.remote ?? tip;
    const branch = `stagewright/${project.name}-${start.slice(0, 7)}`;
    const earlier = tips.has(branch) && this.#link.aside?.branch === branch ? this.#link.aside : undefined;
    if (earlier?.local === head) {
      return earlier;
    }
    const onto = tips.has(branch) ? await remote.fetch(branch) : start;
    const since = earlier?.local ?? base.local;
    const ours = await this.#ours(head);
    const merge = await mergeTrees(
      {
        base: await this.#ours(since),
        main: await this.#theirs(onto),
        draft: ours,
      },
      "draft",
    );
    const commit = await this.#replay({
      since,
      head,
      onto,
      outgoing: merge.tree,
    });
    await remote.push(commit, branch);
    return { branch, remote: commit, local: head };
  }

  /** Where the two sides parted. */
  async #baseOf(head: string, tip: string): Promise<Pair> {
    const { project, remote, leaveOut, templates } = this.#parts;
    const { base, aside } = this.#link;
    const theirs = await remote.ancestorsOf(tip);
    const known = [aside, base].find((pair) => theirs.has(pair?.remote ?? "none"));
    if (known || base) {
      // If the remote's history was rewritten, its files are held against the project's as they last were in step.
      return { remote: known?.remote ?? null, local: (known ?? base)?.local ?? null };
    }
    const ours = await this.#localCommits(head);
    const shared = ours.find((commit) => theirs.has(commit));
    if (shared) {
      return { remote: shared, local: shared };
    }
    const source = await remote.sourceAt(tip);
    const candidates = source.entries.filter(({ path, isLink }) => !isLink && !leaveOut(path));
    const app = await findApp(source, candidates, templates).catch((error) =>
      hasCode(error, "unsupported_project") ? undefined : Promise.reject(error),
    );
    this.#link = { ...this.#link, root: app?.root ?? "" };
    // A project that came as a zip is taken for an earlier state of the app that the remote has.
    return { remote: null, local: (app && project.template.isImported && ours.at(-1)) || null };
  }

  /** Newest first. */
  async #localCommits(range: string): Promise<string[]> {
    return (await this.#parts.project.repository.git(["rev-list", "--first-parent", range]))
      .split("\n")
      .filter(Boolean);
  }

  /** What an import made up or rewrote for the project's own database must never reach the original. */
  async #ours(commit: string | null): Promise<Tree> {
    const tree = commit ? await this.#parts.project.repository.tree(commit) : new Tree();
    return filtered(
      this.#asOriginal(tree),
      (path, bytes) => !(path.endsWith(".sql") && bytes.toString("utf8", 0, STAND_IN.length) === STAND_IN),
    );
  }

  async #theirs(commit: string): Promise<Tree> {
    const { project, remote, leaveOut } = this.#parts;
    return (
      await appFilesIn(await remote.sourceAt(commit), this.#link.root, { leaveOut, policy: project.policy })
    ).tree;
  }

  #inStep(remote: string, local: string): Outcome {
    const { branch, root } = this.#link;
    return { link: { branch, root, base: { remote, local } }, conflicts: [], conflictLines: [] };
  }
}
