import { useQuery } from "@tanstack/react-query";
import type { CodeFault } from "../../api/client.ts";
import { api } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { readStored } from "../ui/stored.ts";
import { useSettled } from "../ui/use-settled.ts";
import { type Edit, editKey, useUnsavedPaths } from "./edits.ts";
import type { FileInEditor } from "./use-file.ts";

const TYPED_FILE = /\.([cm]?tsx?|svelte|vue)$/;
const PAUSE_MS = 600;

/** The compiler's errors in this file, with every unsaved edit laid over head. Nothing while they are out of date. */
export function useTypeFaults({ path, edit }: FileInEditor): CodeFault[] | undefined {
  const { id, head } = useProject().project;
  const unsaved = useUnsavedPaths(id);
  const settled = useSettled(edit?.text, PAUSE_MS);
  const isCurrent = settled === edit?.text;
  const { data } = useQuery({
    queryKey: ["types", id, head, path, settled],
    async queryFn({ signal }) {
      const files = unsaved.map((other) => [other, readStored<Edit>(editKey(id, other))?.text]);
      const faults = await api.editor(id).typeFaults(Object.fromEntries(files), { signal });
      return faults.filter(({ file }) => file === path);
    },
    enabled: TYPED_FILE.test(path) && isCurrent,
    staleTime: "static",
    gcTime: 0,
    retry: false,
  });
  return isCurrent ? data : undefined;
}
