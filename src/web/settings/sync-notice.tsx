import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api } from "../api.ts";
import { Notice } from "../ui/states.tsx";
import { listed } from "../ui/wording.ts";

const POLL_MS = 5000;

/** Says on every pane that the project has stopped following its git remote. */
export function SyncNotice({ projectId }: { projectId: string }) {
  const { data: remote } = useQuery({
    queryKey: ["remote", projectId],
    queryFn: () => api.remote(projectId),
    refetchInterval: ({ state }) => (state.data ? POLL_MS : false),
  });
  if (remote?.status !== "conflict" && remote?.status !== "failed") {
    return null;
  }
  return (
    <Notice tone="warn">
      <span className="grow">
        Syncing with the git remote has stopped.{" "}
        {remote.status === "conflict"
          ? `Both sides changed ${listed(remote.conflicts)}.`
          : "The last try failed."}
      </span>
      <Link className="button" to={`/projects/${projectId}/settings`}>
        See why
      </Link>
    </Notice>
  );
}
