// supabase-js throws nothing, so a function can lose its own query's error and still answer 200.
import type { LogEntry } from "../../api/backend.ts";

type Fetch = (request: Request) => Promise<Response>;

/** Postgres's and PostgREST's codes for a request that doesn't fit the schema. A denial, 42501, may be meant. */
export const MISFIT = /^(42(?!501)\w{3}|PGRST20\d)$/;
export const MISFIT_LOG = "A query of this function doesn't fit the schema: ";

/** The backend as the function that serves `call` reaches it. */
export function loggingMisfits(
  fetch: Fetch,
  call: Request,
  log: (entry: Omit<LogEntry, "at">) => void,
): Fetch {
  const name = new URL(call.url).pathname.split("/")[3];
  return async (request) => {
    const response = await fetch(request);
    if (!response.ok && request.method !== "HEAD" && new URL(request.url).pathname.startsWith("/rest/v1/")) {
      const { code, message } = await response
        .clone()
        .json()
        .catch(() => ({}));
      if (MISFIT.test(code)) {
        log({ source: `function:${name}`, level: "error", message: MISFIT_LOG + message });
      }
    }
    return response;
  };
}
