import type { RestoreResult } from "../api/projects.ts";
import { isDatabaseFile, isMigration } from "../backend/migration-files.ts";
import { messageOf } from "../platform/errors.ts";
import type { Previews } from "../preview/previews.ts";
import type { AppFor } from "../preview/project-app.ts";
import type { Project } from "../projects/projects.ts";
import { Tree } from "../projects/tree.ts";
import { commitNamed, commitOnHead } from "../projects/versions.ts";

const TYPE_CHECK_MS = 60_000;

type Checker = { previews: Previews; appFor: AppFor };

const migrationsIn = ({ files }: Tree) => [...files].filter(([path]) => isMigration(path));

/** A move to hosted Supabase renames migrations, so they are told apart by their SQL too. */
function laterMigrations(old: Tree, restored: Tree): string[] {
  const renamed = migrationsIn(old).filter(([path]) => !restored.files.has(path));
  return migrationsIn(restored)
    .filter(([path, sql]) => !old.files.has(path) && !renamed.some(([, earlier]) => earlier.equals(sql)))
    .map(([path]) => path);
}

/** A fault that the old code had with its own types is not the database's doing. */
async function schemaNote(project: Project, old: Tree, restored: Tree, { previews, appFor }: Checker) {
  const faultsIn = async (tree: Tree) =>
    previews.checkTypes(await appFor(project, tree), AbortSignal.timeout(TYPE_CHECK_MS));
  try {
    const faults = await faultsIn(restored);
    const own = faults.length > 0 ? await faultsIn(old) : [];
    const added = faults.filter(
      ({ file, line }) => !own.some((other) => other.file === file && other.line === line),
    );
    const files = [...new Set(added.flatMap(({ file }) => file ?? []))];
    const mismatch = `These files no longer fit the database: ${files.join(", ")}. Ask for an edit that updates them.`;
    const sound =
      own.length > 0
        ? "That version had errors of its own, and the database adds none."
        : "The restored code still fits the database.";
    return { files, note: files.length > 0 ? mismatch : sound };
  } catch (error) {
    return {
      files: [],
      note: `Whether the code still fits the database could not be checked: ${messageOf(error)}`,
    };
  }
}

/** A database can't go back with the code, so its migrations and types stay as they are at head. So do the owner's instructions. */
export async function restore(project: Project, ref: string, checker: Checker): Promise<RestoreResult> {
  const target = await commitNamed(project, ref);
  const old = await project.repository.tree(target);
  const stays = ([path]: [string, Buffer]) =>
    isDatabaseFile(project, path) || path.toLowerCase() === "agents.md";

  let restored = old;
  const short = target.slice(0, 7);
  const commit = await commitOnHead(project, `Restore the code of ${short}`, (head) => {
    restored = new Tree([...[...old.files].filter((file) => !stays(file)), ...[...head.files].filter(stays)]);
    return restored;
  });

  const done = commit
    ? `The code is back as it was in ${short}.`
    : `The code already is as it was in ${short}.`;
  const keptMigrations = laterMigrations(old, restored);
  if (keptMigrations.length === 0) {
    return { commit, message: done, keptMigrations, mismatchedFiles: [] };
  }
  const { files, note } = await schemaNote(project, old, restored, checker);
  const kept = `The database was not rolled back: later migrations (${keptMigrations.length}) and their types were kept.`;
  return { commit, message: `${done} ${kept} ${note}`, keptMigrations, mismatchedFiles: files };
}
