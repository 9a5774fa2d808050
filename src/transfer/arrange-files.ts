import type { ChangeResult, MoveRequest } from "../api/editor.ts";
import { RequestError } from "../platform/errors.ts";
import { importedFile, SOURCE, SPECIFIER, specifierFor } from "../projects/import-paths.ts";
import type { Project } from "../projects/projects.ts";
import { Tree } from "../projects/tree.ts";
import { commitOnHead } from "../projects/versions.ts";

const MAX_MOVED = 200;

/** The file, or all that the folder holds. Each must be one that may be written. */
function filesUnder({ policy }: Project, tree: Tree, path: string): string[] {
  const files = [...tree.files.keys()].filter((file) => file === path || file.startsWith(`${path}/`));
  if (files.length === 0) {
    throw new RequestError(404, "file_not_found", `There is no file or folder "${path}".`);
  }
  for (const file of files) {
    policy.writablePath(file);
  }
  return files;
}

export async function deleteFiles(project: Project, spelled: string): Promise<ChangeResult> {
  const path = project.policy.readablePath(spelled);
  const commit = await commitOnHead(project, `Delete ${path}`, (head) =>
    head.with(Object.fromEntries(filesUnder(project, head, path).map((file) => [file, null]))),
  );
  return { commit };
}

/** The files whose imports must change for `moves`, by their new paths. */
function mendedImports(
  { policy }: Project,
  before: Tree,
  after: Tree,
  moves: Map<string, string>,
): Record<string, Buffer> {
  const sources = [...before.files].filter(([path]) => SOURCE.test(path) && policy.isWritable(path));
  const changed = sources.flatMap(([path, bytes]) => {
    const importer = moves.get(path) ?? path;
    const text = bytes.toString();
    const mended = text.replace(SPECIFIER, (statement, specifier: string) => {
      const found = /^[.@~$#]/.test(specifier) ? importedFile(before, path, specifier) : undefined;
      const target = found && (moves.get(found) ?? found);
      return target && importedFile(after, importer, specifier) !== target
        ? statement.slice(0, -specifier.length - 1) +
            specifierFor(target, importer, specifier) +
            statement.slice(-1)
        : statement;
    });
    return mended === text ? [] : [[importer, Buffer.from(mended)]];
  });
  return Object.fromEntries(changed);
}

export async function moveFiles(project: Project, request: MoveRequest): Promise<ChangeResult> {
  const { policy } = project;
  const [from, to] = [policy.readablePath(request.from), policy.writablePath(request.to)];
  const commit = await commitOnHead(project, `Rename ${from} to ${to}`, (head) => {
    const moves = new Map(
      filesUnder(project, head, from).map((file) => [file, to + file.slice(from.length)]),
    );
    if (moves.size > MAX_MOVED) {
      throw new RequestError(
        413,
        "too_large",
        `At most ${MAX_MOVED} files move at once. Move ${from} in parts, or with git.`,
      );
    }
    const files = new Map([...head.files].filter(([path]) => !moves.has(path)));
    for (const [source, target] of moves) {
      if (files.has(policy.writablePath(target))) {
        throw new RequestError(
          409,
          "file_exists",
          `${target} exists. Choose another name, or delete it first.`,
        );
      }
      policy.checkNoClash(files, target);
      files.set(target, head.files.get(source) as Buffer);
    }
    const moved = new Tree(files);
    return moved.with(mendedImports(project, head, moved, moves));
  });
  return { commit };
}
