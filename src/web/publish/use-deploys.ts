import { useQuery } from "@tanstack/react-query";
import { api } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner } from "../project/roles.ts";

const POLL_MS = 1000;

export const EARLIER_DATABASE =
  "The published site still uses the database that it was published with. It moves to the new one when you update it, and Publish says first what goes along.";

export function useDeploys(projectId: string) {
  return useQuery({
    queryKey: ["deploys", projectId],
    queryFn: () => api.deploys(projectId),
    enabled: isOwner(useProject().project),
    refetchInterval: ({ state }) =>
      state.data?.some(({ status }) => status === "building") ? POLL_MS : false,
  });
}
