import { addAbortListener } from "node:events";

/** Stops waiting when the signal aborts, even for work that ignores it. */
export async function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  const aborted = Promise.withResolvers<never>();
  const listener = addAbortListener(signal, () => aborted.reject(signal.reason));
  try {
    return await Promise.race([work, aborted.promise]);
  } finally {
    listener[Symbol.dispose]();
    aborted.promise.catch(() => {});
  }
}
