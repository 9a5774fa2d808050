import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import type { CodeFault } from "../../api/client.ts";
import { api } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { readStored } from "../ui/stored.ts";
import { useSettled } from "../ui/use-settled.ts";
import { type Edit, editKey, useUnsavedPaths } from "./edits.ts";

const TYPED_FILE = /\.([cm]?tsx?|svelte|vue)$/;
const PAUSE_MS = 600;
const KEPT_MS = 30_000;

/** The compiler's errors in this file, with every unsaved edit laid over head. Nothing while they are out of date. */
export function useTypeFaults(path: string): CodeFault[] | undefined {
  const { id, head } = useProject().project;
  const unsaved = useUnsavedPaths(id).map((other) => [other, readStored<Edit>(editKey(id, other))?.text]);
  const files = JSON.stringify(Object.fromEntries(unsaved));
  const settled = useSettled(files, PAUSE_MS);
  // One check covers the project, so changing tabs starts no other.
  const { data } = useQuery({
    queryKey: ["types", id, head, settled],
    queryFn: ({ signal }) => api.editor(id).typeFaults(JSON.parse(settled), { signal }),
    enabled: TYPED_FILE.test(path) && settled === files,
    staleTime: "static",
    gcTime: KEPT_MS,
    retry: false,
  });
  const faults = useMemo(() => data?.filter(({ file }) => file === path), [data, path]);
  return settled === files ? faults : undefined;
}
