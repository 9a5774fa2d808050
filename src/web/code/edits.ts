import { applyPatch, createPatch } from "diff";
import { useSyncExternalStore } from "react";
import { readStored, store, storedKeys, subscribe } from "../ui/stored.ts";
import { textAt } from "./text-at.ts";

/** What the user typed into one file. It is kept by the browser until head has it. */
export type Edit = {
  /** The commit whose version of the file it began from. */
  base: string;
  /** Its path in that commit, if it has been renamed since. */
  basePath?: string;
  text: string;
  isSaved?: boolean;
};

export const editKey = (projectId: string, path: string): string => `project:${projectId}:edit:${path}`;

export function useUnsavedPaths(projectId: string): string[] {
  const prefix = editKey(projectId, "");
  const paths = useSyncExternalStore(subscribe, () =>
    JSON.stringify(
      storedKeys(prefix)
        .filter((key) => !readStored<Edit>(key)?.isSaved)
        .map((key) => key.slice(prefix.length)),
    ),
  );
  return JSON.parse(paths);
}

export const isAtOrUnder = (path: string, place: string): boolean =>
  path === place || path.startsWith(`${place}/`);

/** `theirs` with what was typed into `original`, or false if both changed the same lines. */
export function merged(original: string, mine: string, theirs: string): string | false {
  return original === theirs
    ? mine
    : applyPatch(theirs, createPatch("", original, mine, "", "", { context: 1 }));
}

/** Makes it an edit of the file as the rename left it. One that doesn't fit keeps its base, so a save shows the conflict. */
async function catchUp(projectId: string, path: string, edit: Edit, commit: string): Promise<void> {
  const [original, theirs] = await Promise.all([
    textAt(projectId, edit.basePath ?? path, edit.base),
    textAt(projectId, path, commit),
  ]);
  const text = merged(original ?? "", edit.text, theirs ?? "");
  if (text !== false) {
    store(editKey(projectId, path), { base: commit, text } satisfies Edit);
  }
}

/** Unsaved edits follow their files to a new name, or go with them. */
export async function moveEdits(
  projectId: string,
  from: string,
  to?: { path: string; commit: string },
): Promise<void> {
  const place = editKey(projectId, from);
  const catchingUp: Promise<void>[] = [];
  for (const key of storedKeys(place).filter((other) => isAtOrUnder(other, place))) {
    const edit = readStored<Edit>(key);
    store(key, undefined);
    if (to && edit && !edit.isSaved) {
      const below = key.slice(place.length);
      const moved = { basePath: from + below, ...edit };
      store(editKey(projectId, to.path + below), moved);
      catchingUp.push(catchUp(projectId, to.path + below, moved, to.commit));
    }
  }
  await Promise.all(catchingUp);
}
