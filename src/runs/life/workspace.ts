import type { Coverage, Verification } from "../../api/gaps.ts";
import type { Work } from "../../backend/schema/run-database.ts";
import { Refusal, RunAbort } from "../../platform/errors.ts";
import { Locks } from "../../platform/policy/locks.ts";
import { commitMessage } from "../../projects/history.ts";
import { mergeTrees } from "../../projects/merge.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import { Stage } from "../../projects/stage/stage.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Situation } from "../agents/briefing.ts";
import { resumeDraft, withoutRivalTypes } from "../record/drafts.ts";
import type { Journal } from "../record/journal.ts";
import { fenceOf, LeaseLost } from "../record/lease.ts";
import { progressOf, type Success } from "../record/outcome.ts";
import type { RunRecord } from "../record/records.ts";
import type { Checkpoint } from "../session/checkpoint.ts";
import type { RunController } from "../session/run-controller.ts";

const CONFLICT_MARKER = /^<{7} draft\r?$/m;

type Parts = {
  project: Project;
  journal: Journal;
  dir: string;
  previewUrl: string;
  controller: RunController;
  currentLocks(): Promise<string[]>;
};

/** The tree that would be committed, and main's, which a project with no commit lacks. */
export type Candidate = { tree: Tree; base?: Tree };

type Committed = Extract<Success, { kind: "committed" }>;

async function stageAt(base: string | null, { project, journal, dir }: Parts): Promise<Stage> {
  await journal.update({ base });
  const tree = await treeAt(project, base);
  const links = base ? (await project.repository.checkout(base)).links : [];
  return Stage.open({ dir, tree, links, policy: project.policy });
}

/** A run's stage, and its way to main. */
export class Workspace {
  readonly stage: Stage;
  readonly draft: Situation["draft"];
  readonly #parts: Parts;
  #unstoppable: Promise<unknown> = Promise.resolve();

  private constructor(parts: Parts, stage: Stage, draft: Situation["draft"]) {
    this.#parts = parts;
    this.stage = stage;
    this.draft = draft;
    stage.locks = new Locks(parts.project.locks);
  }

  /** Mirrors head, with the draft of the run that this one continues on top. */
  static async open(parts: Parts, continued?: RunRecord): Promise<Workspace> {
    const { project } = parts;
    const stage = await stageAt(await project.repository.head(), parts);
    const { tree } = stage;
    if (!continued?.progress.draft) {
      return new Workspace(parts, stage, undefined);
    }
    const resumed = await resumeDraft(project, continued, tree);
    await stage.replaceAsService(resumed.tree);
    const changed = resumed.tree.changesSince(tree).map(({ path }) => path);
    return new Workspace(parts, stage, { changed, conflicts: resumed.conflicts });
  }

  /** Makes the stage what it was at a checkpoint. */
  static async reopen(parts: Parts, { tree, state }: Checkpoint): Promise<Workspace> {
    const stage = await stageAt(state.base, parts);
    await stage.replaceAsService(tree);
    return new Workspace(parts, stage, state.draft);
  }

  get #base(): string | null {
    return this.#parts.journal.record.progress.base;
  }

  async work(): Promise<Work> {
    return { base: await treeAt(this.#parts.project, this.#base), tree: this.stage.tree };
  }

  /** Runs a step that the end of the run must wait for, because half of it would be worse than none. */
  unstoppable<Result>(step: () => Promise<Result>): Promise<Result> {
    this.#parts.controller.signal.throwIfAborted();
    const result = this.#parts.journal
      .isHeld()
      .then((isHeld) => (isHeld ? step() : Promise.reject(new LeaseLost())));
    this.#unstoppable = Promise.allSettled([this.#unstoppable, result]);
    return result;
  }

  async settled(): Promise<void> {
    await this.#unstoppable;
  }

  async refreshLocks(): Promise<void> {
    this.stage.locks = new Locks(await this.#parts.currentLocks());
  }

  /** A lock may have come after the change, or the change with a draft. */
  async #putBackLocked(base: Tree): Promise<void> {
    await this.refreshLocks();
    const { locks, tree } = this.stage;
    const locked = tree
      .changesSince(base)
      .map(({ path }) => path)
      // The types are the service's, and follow the database.
      .filter((path) => path !== this.#parts.project.template.databaseTypes)
      .filter((path) => locks.holding(path, !base.files.has(path)));
    if (locked.length > 0) {
      await this.stage.writeAsService(
        Object.fromEntries(locked.map((path) => [path, base.files.get(path) ?? null])),
      );
      throw new Refusal(
        `Not finished: the owner has locked ${locked.join(", ")}, so your changes there were taken back. Make the rest work without them, or say that it needs unlocking.`,
      );
    }
  }

  /** Brings in what reached main since the run began. */
  async catchUp(): Promise<Candidate> {
    const { project, journal, controller } = this.#parts;
    const head = await project.repository.head();
    const main = await treeAt(project, head);
    if (head !== this.#base) {
      const base = await treeAt(project, this.#base);
      const merge = await mergeTrees({
        base,
        main,
        draft: withoutRivalTypes(project, { base, main, draft: this.stage.tree }),
      });
      if (merge.conflicts.length > 0) {
        const message = `Someone changed ${merge.conflicts.join(", ")} during the run, in the same places as the agent.`;
        controller.abort(new RunAbort("conflict", message));
      }
      await this.unstoppable(async () => {
        await this.stage.replaceAsService(merge.tree);
        await journal.update({ base: head });
      });
    }
    await this.unstoppable(() => this.#putBackLocked(main));
    return { tree: this.stage.tree, base: head ? main : undefined };
  }

  /** Gives nothing if main has moved since `catchUp`. `alongside` makes the commit together with what else must change. */
  commit(
    tree: Tree,
    summary: string,
    { gaps, verified, unverified, coverage }: Verification & { coverage?: Coverage },
    alongside: (commit: () => Promise<string | undefined>) => Promise<string | undefined>,
  ): Promise<Committed | undefined> {
    return this.unstoppable(async () => {
      const { project, journal, previewUrl } = this.#parts;
      const base = await treeAt(project, this.#base);
      const files = tree.changesSince(base).map(({ path }) => path);
      await this.#putBackLocked(base);
      this.stage.checkChanges(tree, base);
      const unresolved = this.draft?.conflicts.find((path) => CONFLICT_MARKER.test(tree.text(path) ?? ""));
      if (unresolved) {
        throw new Refusal(`${unresolved} still has conflict markers. Merge the two sides and remove them.`);
      }

      const text = journal.redact(summary);
      const message = commitMessage(text, journal.record.id);
      const { author } = journal.record.spec;
      const fence = fenceOf(journal.record);
      const sha = await alongside(
        async () =>
          (await project.repository.commit({ parent: this.#base, tree, message, author, fence })) ??
          undefined,
      );
      if (!sha) {
        return undefined;
      }
      const committed: Committed = {
        kind: "committed",
        commit: sha,
        summary: text,
        gaps,
        verified,
        unverified,
        coverage: coverage ?? null,
      };
      const event = { type: "commit", sha, message: commitMessage(text), previewUrl, files } as const;
      await journal.emit(event, progressOf(committed));
      return committed;
    });
  }
}
