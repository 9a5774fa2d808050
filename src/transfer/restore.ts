import type { RestoreResult } from "../api/projects.ts";
import { messageOf } from "../platform/errors.ts";
import type { Previews } from "../preview/previews.ts";
import type { AppFor } from "../preview/project-app.ts";
import type { Project } from "../projects/projects.ts";
import { Tree } from "../projects/tree.ts";
import { commitNamed, commitOnHead } from "../projects/versions.ts";

const MIGRATIONS = "supabase/migrations/";
const PENDING = "supabase/pending/";
const TYPE_CHECK_MS = 60_000;

type Checker = { previews: Previews; appFor: AppFor };

async function schemaNote(project: Project, tree: Tree, { previews, appFor }: Checker) {
  try {
    const faults = await previews.checkTypes(await appFor(project, tree), AbortSignal.timeout(TYPE_CHECK_MS));
    const files = [...new Set(faults.flatMap(({ file }) => (file ? [file] : [])))];
    const mismatch = `These files no longer fit the database: ${files.join(", ")}. Ask for an edit that updates them.`;
    return { files, note: files.length > 0 ? mismatch : "The restored code still fits the database." };
  } catch (error) {
    return {
      files: [],
      note: `Whether the code still fits the database could not be checked: ${messageOf(error)}`,
    };
  }
}

/** A database can't go back with the code, so its migrations and types stay as they are at head. */
export async function restore(project: Project, ref: string, checker: Checker): Promise<RestoreResult> {
  const target = await commitNamed(project, ref);
  const old = await project.repository.tree(target);
  const isDatabase = ([path]: [string, Buffer]) =>
    path.startsWith(MIGRATIONS) || path.startsWith(PENDING) || path === project.template.databaseTypes;

  let restored = old;
  const short = target.slice(0, 7);
  const commit = await commitOnHead(project, `Restore the code of ${short}`, (head) => {
    restored = new Tree([
      ...[...old.files].filter((file) => !isDatabase(file)),
      ...[...head.files].filter(isDatabase),
    ]);
    return restored;
  });

  const done = commit
    ? `The code is back as it was in ${short}.`
    : `The code already is as it was in ${short}.`;
  const keptMigrations = [...restored.files.keys()].filter(
    (path) => path.startsWith(MIGRATIONS) && !old.files.has(path),
  );
  if (keptMigrations.length === 0) {
    return { commit, message: done, keptMigrations, mismatchedFiles: [] };
  }
  const { files, note } = await schemaNote(project, restored, checker);
  const kept = `The database was not rolled back: later migrations (${keptMigrations.length}) and their types were kept.`;
  return { commit, message: `${done} ${kept} ${note}`, keptMigrations, mismatchedFiles: files };
}
