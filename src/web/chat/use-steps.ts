import { useEffect, useEffectEvent, useState } from "react";
import type { RunEvent } from "../../api/client.ts";
import { api, hasStatus } from "../api.ts";
import { type Step, withEvents } from "./steps.ts";

const BATCH_MS = 60;
const RETRY_MS = 2000;

/** Follows a run from its first event, which is why a reload loses nothing. Events are drawn in batches. */
export function useSteps(runId: string, onEvents: (events: RunEvent[]) => void): Step[] {
  const [steps, setSteps] = useState<Step[]>([]);
  const tell = useEffectEvent(onEvents);

  useEffect(() => {
    const left = new AbortController();
    let batch: RunEvent[] = [];
    let after = 0;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const flush = () => {
      const events = batch;
      batch = [];
      timer = undefined;
      setSteps((earlier) => withEvents(earlier, events));
      tell(events);
    };
    // The client gives up after a minute. The page waits for the service for as long as it is open.
    const follow = async () => {
      try {
        for await (const event of api.events(runId, { after, signal: left.signal })) {
          after = event.eventId;
          batch.push(event);
          timer ??= setTimeout(flush, BATCH_MS);
        }
      } catch (error) {
        if (!left.signal.aborted && !hasStatus(error, 404)) {
          setTimeout(follow, RETRY_MS);
        }
      }
    };
    setSteps([]);
    void follow();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [runId]);

  return steps;
}
