// What is true of one commit never changes, so it is fetched once and shared by every pane.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { ProjectInfo } from "../../api/client.ts";
import { api } from "../api.ts";
import { mayEdit } from "./roles.ts";

function useAtHead<Data>(name: string, { id, head }: ProjectInfo, fetch: (ref: string) => Promise<Data>) {
  return useQuery({
    queryKey: [name, id, head],
    queryFn: () => fetch(head ?? ""),
    enabled: head !== null,
    placeholderData: keepPreviousData,
    staleTime: "static",
  });
}

export const useFiles = (project: ProjectInfo) =>
  useAtHead("files", project, (ref) => api.files(project.id, ref));

export const useCommits = (project: ProjectInfo) =>
  useAtHead("commits", project, (ref) => api.commits(project.id, { ref }));

export const useBuild = (project: ProjectInfo) =>
  useAtHead("build", project, (ref) => api.editor(project.id).build(ref));

export const useRoles = (project: ProjectInfo) =>
  useAtHead("roles", project, async () => (mayEdit(project) ? api.editor(project.id).roles() : []));
