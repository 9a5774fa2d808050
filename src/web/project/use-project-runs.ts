import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { hasEnded, type RunEvent } from "../../api/client.ts";
import { api } from "../api.ts";

const ACTIVE_POLL_MS = 1500;
// Runs also start from the command line and from MCP clients.
const IDLE_POLL_MS = 4000;
const QUIET_BEFORE_RELOAD_MS = 500;

/** A project's runs, kept current, and a number that changes when the active run's stage has. */
export function useProjectRuns(projectId: string) {
  const queries = useQueryClient();
  const runs = useQuery({
    queryKey: ["runs", projectId],
    queryFn: () => api.runs(projectId),
    refetchInterval: ({ state }) =>
      state.data?.some(({ status }) => !hasEnded(status)) ? ACTIVE_POLL_MS : IDLE_POLL_MS,
  });
  const activeRun = runs.data?.find(({ status }) => !hasEnded(status));

  const [written, setWritten] = useState({ runId: "", eventId: 0 });
  const [shown, setShown] = useState(written);
  useEffect(() => {
    const timer = setTimeout(() => setShown(written), QUIET_BEFORE_RELOAD_MS);
    return () => clearTimeout(timer);
  }, [written]);

  function onEvents(runId: string, events: RunEvent[]): void {
    if (events.some(({ type }) => type === "status" || type === "gate" || type === "commit")) {
      void queries.invalidateQueries({
        predicate: ({ queryKey }) => ["runs", "project", "database"].includes(String(queryKey[0])),
      });
    }
    const write = events.findLast((event) => event.type === "tool_result" && event.changed);
    if (write && runId === activeRun?.id) {
      setWritten({ runId, eventId: write.eventId });
    }
  }

  return { runs, activeRun, onEvents, stageChange: shown.runId === activeRun?.id ? shown.eventId : 0 };
}
