import { commitOnHead } from "../projects/versions.ts";
import type { Checks } from "./checks.ts";
import type { EmbeddedBackends } from "./embedded/embedded-backends.ts";
import { asHistory, MIGRATIONS, type Migration, PENDING, pathIn } from "./migration-files.ts";
import type { MigrationLedger } from "./migration-ledger.ts";

/**
 * Puts the embedded database back, and git's migrations with it, or the next request would apply the later ones
 * again. Those go back to pending. Gives the commit, if one was needed.
 */
export async function restoreSnapshot(
  ledger: MigrationLedger,
  { checks, embedded }: { checks: Checks; embedded: EmbeddedBackends },
  id: string,
): Promise<string | null> {
  const { project, migrations } = ledger;
  const snapshot = await embedded.snapshots.get(project.id, id);
  const isIn = (list: Migration[]) => (file: Migration) =>
    list.some(({ version }) => version === file.version);
  const later = migrations.filter((file) => !isIn(snapshot.migrations)(file));
  const missing = snapshot.migrations.filter((file) => !isIn(migrations)(file));
  const held = snapshot.migrations.map((file) => ({ ...file, path: pathIn(MIGRATIONS, file) }));
  const changes: Record<string, string | null> = {};
  for (const file of later) {
    changes[file.path] = null;
    changes[pathIn(PENDING, file)] = file.sql;
  }
  for (const file of missing) {
    changes[pathIn(MIGRATIONS, file)] = file.sql;
    changes[pathIn(PENDING, file)] = null;
  }
  if (later.length + missing.length > 0) {
    changes[project.template.databaseTypes] = await checks.types(asHistory(held));
  }
  // In this order a crash leaves the database as it was, and the ledger brings its migrations back to git.
  await embedded.keepBeforeRestore(project.id, migrations);
  const subject = "Match the migrations to the restored database";
  const commit =
    Object.keys(changes).length > 0
      ? await commitOnHead(project, subject, (head) => head.with(changes))
      : null;
  await embedded.restore(project.id, snapshot);
  return commit;
}
