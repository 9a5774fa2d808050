import { useQuery } from "@tanstack/react-query";
import { api } from "../api.ts";

const POLL_MS = 1000;

export const EARLIER_DATABASE =
  "The published site still uses the database that it was published with. It moves to the new one when you update it, and rows are not copied.";

export function useDeploys(projectId: string) {
  return useQuery({
    queryKey: ["deploys", projectId],
    queryFn: () => api.deploys(projectId),
    refetchInterval: ({ state }) =>
      state.data?.some(({ status }) => status === "building") ? POLL_MS : false,
  });
}
