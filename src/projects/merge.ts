import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { tempFolder } from "../platform/sandbox/owned-folders.ts";
import { GitError, git } from "./git.ts";
import type { Tree } from "./tree.ts";

type Sides<T> = { base: T; main: T; draft: T };

/** Whose lines are taken where both sides changed the same. */
type Winner = "main" | "draft";

export type Merge = {
  tree: Tree;
  /** Changed on both sides. Text files hold conflict markers; others hold main's version. */
  conflicts: string[];
};

async function mergeFile(
  sides: Sides<Buffer>,
  winner?: Winner,
): Promise<{ bytes: Buffer; isClean: boolean }> {
  const cwd = tempFolder();
  try {
    await Promise.all(Object.entries(sides).map(([name, bytes]) => writeFile(join(cwd, name), bytes)));
    const flags = winner ? [winner === "draft" ? "--ours" : "--theirs"] : [];
    const isClean = await git(["merge-file", ...flags, "draft", "base", "main"], { cwd }).then(
      () => true,
      (error) => {
        // Exit codes up to 127 count conflicts.
        const hasMarkers = error instanceof GitError && error.exitCode !== null && error.exitCode <= 127;
        return hasMarkers ? false : Promise.reject(error);
      },
    );
    return { bytes: await readFile(join(cwd, "draft")), isClean };
  } catch (error) {
    if (!(error instanceof GitError)) {
      throw error;
    }
    // git doesn't merge binary files.
    return { bytes: sides[winner ?? "main"], isClean: winner !== undefined };
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** Carries what `draft` changed since `base` over to `main`. */
export async function mergeTrees({ base, main, draft }: Sides<Tree>, winner?: Winner): Promise<Merge> {
  const changedOnMain = new Set(main.changesSince(base).map(({ path }) => path));
  const changes = new Map<string, Buffer | null>();
  const conflicts: string[] = [];
  for (const { path } of draft.changesSince(base)) {
    const ours = draft.files.get(path);
    const theirs = main.files.get(path);
    if (!changedOnMain.has(path)) {
      changes.set(path, ours ?? null);
    } else if (ours && theirs) {
      const merged = await mergeFile(
        {
          base: base.files.get(path) ?? Buffer.alloc(0),
          main: theirs,
          draft: ours,
        },
        winner,
      );
      changes.set(path, merged.bytes);
      if (!merged.isClean) {
        conflicts.push(path);
      }
    } else if (winner) {
      changes.set(path, (winner === "draft" ? ours : theirs) ?? null);
    } else if (ours || theirs) {
      conflicts.push(path);
    }
  }
  return { tree: main.with(Object.fromEntries(changes)), conflicts };
}

/** The lines that each side has where a merged text has conflict markers. */
export function clashesIn(text: string): Omit<Sides<string>, "base">[] {
  const marked = /^<{7} draft\r?\n([\s\S]*?)^={7}\r?\n([\s\S]*?)^>{7} main/gm;
  return [...text.matchAll(marked)].map(([, draft = "", main = ""]) => ({ draft, main }));
}
