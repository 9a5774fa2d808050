import { useInfiniteQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { hasEnded, type RunEvent } from "../../api/client.ts";
import { api } from "../api.ts";
import { useSettled } from "../ui/use-settled.ts";

const PAGE = 30;
const ACTIVE_POLL_MS = 1500;
// Runs also start from the command line and from MCP clients.
const IDLE_POLL_MS = 4000;
const QUIET_BEFORE_RELOAD_MS = 500;

/** A project's runs, newest first and kept current, and a number that changes when the active run's stage has. */
export function useProjectRuns(projectId: string) {
  const queries = useQueryClient();
  const runs = useInfiniteQuery({
    queryKey: ["runs", projectId],
    queryFn: ({ pageParam }) => api.runs(projectId, PAGE, pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page[PAGE - 1]?.id,
    select: ({ pages }) => pages.flat(),
    refetchInterval: ({ state }) =>
      state.data?.pages[0]?.some(({ status }) => !hasEnded(status)) ? ACTIVE_POLL_MS : IDLE_POLL_MS,
  });
  const activeRun = runs.data?.findLast(({ status }) => !hasEnded(status));

  const [written, setWritten] = useState({ runId: "", eventId: 0 });
  const shown = useSettled(written, QUIET_BEFORE_RELOAD_MS);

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
