import { isUtf8 } from "node:buffer";
import { JOURNAL } from "../../backend/drizzle.ts";
import { commitMessage } from "../../projects/history.ts";
import { type Merge, mergeTrees } from "../../projects/merge.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import { fenceOf } from "./lease.ts";
import type { RunProgress, RunRecord, RunRecords } from "./records.ts";
import type { Redact } from "./redaction.ts";

export const DRAFTS = "refs/drafts/";
export const DRAFT_NOTE = " The work so far is kept as a draft: continue the run to finish it.";

/** Keeps an unfinished run's work as a commit off main. Gives nothing if it changed nothing. */
export async function saveDraft(
  project: Project,
  run: RunRecord,
  tree: Tree,
  redact: Redact,
): Promise<string | null> {
  const changes = tree.changesSince(await treeAt(project, run.progress.base));
  if (changes.length === 0) {
    return null;
  }
  // A draft passed no gate, so it may hold a key that must not reach git.
  const redacted = changes.flatMap(({ path }) => {
    const bytes = tree.files.get(path);
    return bytes && isUtf8(bytes) ? [[path, redact(bytes.toString())]] : [];
  });
  const ref = DRAFTS + run.id;
  const fence = fenceOf(run);
  // A process that died while ending this run may have saved it already.
  await project.repository.removeRef(ref, fence);
  return project.repository.commitTo(ref, {
    fence,
    parent: run.progress.base,
    tree: tree.with(Object.fromEntries(redacted)),
    message: commitMessage(`Draft: ${run.spec.prompt}`),
  });
}

/** The commit is left to the collector, since a later run may have been given it. */
export async function discardDraft(run: RunRecord, records: RunRecords): Promise<void> {
  if (run.progress.draft) {
    const message = run.progress.message?.replace(DRAFT_NOTE, " Its draft was discarded.");
    await records.amend(run, { draft: null, message });
  }
}

/** A continuation that ends with no draft of its own passes on the one that it was given. */
export async function inheritedDraft(
  run: RunRecord,
  records: RunRecords,
): Promise<Pick<RunProgress, "draft"> & Partial<RunProgress>> {
  const earlier = run.spec.continues ? (await records.get(run.spec.continues)).progress : undefined;
  return earlier?.draft ? { draft: earlier.draft, base: earlier.base } : { draft: null };
}

/** Where main's types or Drizzle's journal have changed too, the draft's give way. They are written anew before the next commit. */
export function withoutRivalTypes(
  { template }: Project,
  { base, main, draft }: Record<"base" | "main" | "draft", Tree>,
): Tree {
  const rivals = [template.databaseTypes, JOURNAL].filter((path) => main.text(path) !== base.text(path));
  return rivals.length === 0
    ? draft
    : draft.with(Object.fromEntries(rivals.map((path) => [path, base.files.get(path) ?? null])));
}

/** A run's draft, carried over to `main`. No conflict marker goes where the agent couldn't remove it. */
export async function resumeDraft(project: Project, run: RunRecord, main: Tree): Promise<Merge> {
  if (!run.progress.draft) {
    return { tree: main, conflicts: [] };
  }
  const base = await treeAt(project, run.progress.base);
  const draft = await treeAt(project, run.progress.draft);
  const { tree, conflicts } = await mergeTrees({
    base,
    main,
    draft: withoutRivalTypes(project, { base, main, draft }),
  });
  const locked = conflicts.filter((path) => !project.policy.isWritable(path));
  return {
    tree: tree.with(Object.fromEntries(locked.map((path) => [path, main.files.get(path) ?? null]))),
    conflicts,
  };
}

/** The Run's `message` for a run that made no commit of its own. */
export function unfinishedMessage(cause: string, draft: string | null): string {
  return `${cause} ${draft ? `The app is unchanged.${DRAFT_NOTE}` : "Nothing changed."}`;
}
