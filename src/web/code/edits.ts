import { useSyncExternalStore } from "react";
import { readStored, store, storedKeys, subscribe } from "../ui/stored.ts";

/** What the user typed into one file. It is kept by the browser until head has it. */
export type Edit = {
  /** The commit whose version of the file it began from. */
  base: string;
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

/** Unsaved edits follow their files to a new name, or go with them. */
export function moveEdits(projectId: string, from: string, to?: { path: string; commit: string }): void {
  const place = editKey(projectId, from);
  for (const key of storedKeys(place).filter((other) => isAtOrUnder(other, place))) {
    const edit = readStored<Edit>(key);
    if (to && edit && !edit.isSaved) {
      store(editKey(projectId, to.path) + key.slice(place.length), { base: to.commit, text: edit.text });
    }
    store(key, undefined);
  }
}
