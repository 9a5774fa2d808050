import { useEffect, useEffectEvent, useState } from "react";
import type { RunEvent } from "../../api/client.ts";
import { api } from "../api.ts";
import { type Step, withEvents } from "./steps.ts";

const BATCH_MS = 60;

/** Follows a run from its first event, which is why a reload loses nothing. Events are drawn in batches. */
export function useSteps(
  runId: string,
  onEvents: (events: RunEvent[]) => void,
): { steps: Step[]; error?: Error } {
  const [steps, setSteps] = useState<Step[]>([]);
  const [error, setError] = useState<Error>();
  const tell = useEffectEvent(onEvents);

  useEffect(() => {
    const left = new AbortController();
    let batch: RunEvent[] = [];
    let timer: ReturnType<typeof setTimeout> | undefined;
    const flush = () => {
      const events = batch;
      batch = [];
      timer = undefined;
      setSteps((earlier) => withEvents(earlier, events));
      tell(events);
    };
    const follow = async () => {
      for await (const event of api.events(runId, { signal: left.signal })) {
        batch.push(event);
        timer ??= setTimeout(flush, BATCH_MS);
      }
    };
    setSteps([]);
    follow().catch((failure) => left.signal.aborted || setError(failure));
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [runId]);

  return { steps, error };
}
