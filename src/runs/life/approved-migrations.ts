import type { Databases } from "../../backend/databases.ts";
import { applyAtCommit } from "../../backend/migrate.ts";
import { Refusal } from "../../platform/errors.ts";
import type { Tree } from "../../projects/tree.ts";
import type { OpenRun } from "./open-run.ts";

/** Applies the migrations that the user approved during the run, now that their code has passed. Gives the tree to commit. */
export async function applyApproved(
  tree: Tree,
  { project, journal, workspace }: Pick<OpenRun, "project" | "journal" | "workspace">,
  databases: Databases,
): Promise<Tree> {
  const { id, spec } = journal.record;
  if (!spec.reviewMigrations) {
    return tree;
  }
  return workspace.unstoppable(async () => {
    const { changes, failure } = await databases.withLedger(project, (ledger) =>
      applyAtCommit(ledger, databases.checks, id),
    );
    await workspace.stage.writeAsService(changes);
    if (failure) {
      throw new Refusal(
        `Nothing was committed, because the approved migration could not be applied. It was taken back, with the types. Send it again with db_migrate. ${failure.message}`,
      );
    }
    return tree.with(changes);
  });
}
