import { keepPreviousData, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { readStored, store, useStored } from "../ui/stored.ts";
import { type Edit, editKey } from "./edits.ts";
import { textAt } from "./text-at.ts";

/** One file at head, with what the user has typed into it. Give its component a new `key` for another path. */
export function useFile(path: string) {
  const { id, head } = useProject().project;
  const queries = useQueryClient();
  const key = editKey(id, path);
  const [edit] = useStored<Edit>(key);
  const committed = useQuery({
    queryKey: ["file", id, head, path],
    queryFn: async () => ({ commit: head ?? "", text: await textAt(id, path, head ?? "") }),
    placeholderData: keepPreviousData,
    staleTime: "static",
  });
  const opened = committed.data;

  function amend(change: (latest: Edit) => Partial<Edit>): void {
    const latest = readStored<Edit>(key);
    store(key, latest && { ...latest, ...change(latest) });
  }

  // Saves take turns, and each sends what has been typed by the time of its turn.
  const save = useAction(async () => {
    const sent = readStored<Edit>(key);
    if (!sent || sent.isSaved) {
      return;
    }
    const { commit } = await api.saveFile(id, path, sent.text, sent.base);
    amend(() => (commit ? { base: commit, basePath: undefined } : {}));
    // Until the page knows the new head, the text that it has for the file is out of date.
    await queries.invalidateQueries({ queryKey: ["project"] });
    amend(({ text }) => ({ isSaved: text === sent.text }));
  }, key);

  const isCurrent = opened && !committed.isPlaceholderData && !save.isPending;
  const isAtHead = isCurrent && edit && (edit.isSaved || edit.text === opened.text);
  useEffect(() => {
    if (isAtHead) {
      store(key, undefined);
    }
  }, [isAtHead, key]);

  return {
    path,
    committed,
    edit: edit?.isSaved ? undefined : edit,
    /** True from the first key until head, as the page knows it, has the text. */
    isAheadOfHead: edit !== undefined,
    text: edit?.text ?? opened?.text ?? "",
    save,
    type(text: string) {
      const { base = opened?.commit ?? "", basePath } = readStored<Edit>(key) ?? {};
      store(key, { base, basePath, text } satisfies Edit);
    },
    /** Settles a conflict: this text is now an edit of the version on screen. */
    saveOver(text: string) {
      store(key, { base: opened?.commit ?? "", text } satisfies Edit);
      save.mutate(undefined);
    },
    discard() {
      store(key, undefined);
      save.reset();
    },
  };
}

export type FileInEditor = ReturnType<typeof useFile>;
