import type { ChangeResult } from "../api/editor.ts";
import { isDatabaseFile } from "../backend/migration-files.ts";
import { RequestError } from "../platform/errors.ts";
import { log } from "../projects/history.ts";
import { mergeTrees } from "../projects/merge.ts";
import type { Project } from "../projects/projects.ts";
import { commitNamed, commitOnHead } from "../projects/versions.ts";

/** Takes back one commit's changes to the code. Later changes stay, and so does the database. */
export async function undo(project: Project, ref: string): Promise<ChangeResult> {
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
  const ofDatabase = after.changesSince(before).filter(({ path }) => isDatabaseFile(project, path));
  const wanted = before.with(
    Object.fromEntries(ofDatabase.map(({ path }) => [path, after.files.get(path) ?? null])),
  );

  const summary = `Undo "${undone.message.split("\n")[0]}"\n\nThis reverts commit ${undone.sha}.`;
  const commit = await commitOnHead(project, summary, async (head) => {
    const { tree, conflicts } = await mergeTrees({ base: after, main: head, draft: wanted });
    if (conflicts.length > 0) {
      const message = `Later changes to ${conflicts.join(", ")} build on this one. Undo those first, or restore an earlier version.`;
      throw new RequestError(409, "undo_conflict", message);
    }
    return tree;
  });
  return { commit };
}
