import type { ChangeResult, UndoOffer } from "../api/editor.ts";
import type { Databases } from "../backend/databases.ts";
import { withJournal } from "../backend/drizzle.ts";
import { isDatabaseFile } from "../backend/migration-files.ts";
import { takeBack, whyKept } from "../backend/schema/going-back.ts";
import { type Changes, ownMigrations } from "../backend/schema/run-database.ts";
import { RequestError } from "../platform/errors.ts";
import { log } from "../projects/history.ts";
import { mergeTrees } from "../projects/merge.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { commitNamed, commitOnHead, filesAt } from "../projects/versions.ts";

async function versionsAround(project: Project, ref: string) {
  const { repository } = project;
  const [undone] = await log(repository, await commitNamed(project, ref), 1);
  if (!undone?.parent) {
    throw new RequestError(
      409,
      "first_commit",
      "This is the first version, so there is nothing to go back to.",
    );
  }
  const [after, before] = [await repository.tree(undone.sha), await repository.tree(undone.parent)];
  return { undone, after, before, added: ownMigrations({ tree: after, base: before }) };
}

export async function undoOffer(project: Project, ref: string, databases: Databases): Promise<UndoOffer> {
  const { added } = await versionsAround(project, ref);
  return {
    migrations: added.map(({ name }) => name),
    whyKept: (added.length > 0 && (await whyKept(project, added, databases))) || null,
  };
}

/** Takes back one commit's changes to the code. Later changes stay, and so does the database unless `withMigrations`. */
export async function undo(
  project: Project,
  { commit: ref, withMigrations }: { commit: string; withMigrations?: boolean },
  databases: Databases,
): Promise<ChangeResult> {
  const { undone, after, before, added } = await versionsAround(project, ref);
  const ofDatabase = after.changesSince(before).filter(({ path }) => isDatabaseFile(project, path));
  const wanted = before.with(
    Object.fromEntries(ofDatabase.map(({ path }) => [path, after.files.get(path) ?? null])),
  );

  const summary = `Undo "${undone.message.split("\n")[0]}"\n\nThis reverts commit ${undone.sha}.`;
  const merged = async (head: Tree) => {
    const { tree, conflicts } = await mergeTrees({ base: after, main: head, draft: wanted });
    if (conflicts.length > 0) {
      const message = `Later changes to ${conflicts.join(", ")} build on this one. Undo those first, or restore an earlier version.`;
      throw new RequestError(409, "undo_conflict", message);
    }
    return tree;
  };
  const commit = (changes: Changes) =>
    commitOnHead(project, summary, async (head) => (await merged(head)).with(withJournal(head, changes)));
  if (!withMigrations || added.length === 0) {
    return { commit: await commit({}) };
  }
  const obstacle = await whyKept(project, added, databases);
  if (obstacle) {
    throw new RequestError(
      409,
      "migrations_kept",
      `That commit's migrations can't be taken back. ${obstacle}`,
    );
  }
  // A conflict must show before the database is touched.
  await merged(await filesAt(project));
  return { commit: await takeBack(project, added, databases, commit) };
}
