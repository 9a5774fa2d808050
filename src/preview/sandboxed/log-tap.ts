/** Starts each line that the tap writes, which sets it apart from other output. */
export const LOG_MARK = "\u001e";

/**
 * Runs first in an app's server, from its source text. It writes each console call as one line of JSON,
 * with the path of the request that caused it, so that an error can be put down to a route.
 */
export function tapLogs(mark: string): void {
  const { format } = process.getBuiltinModule("node:util");
  const requests = new (process.getBuiltinModule("node:async_hooks").AsyncLocalStorage)<string | undefined>();
  process.getBuiltinModule("node:diagnostics_channel").subscribe("http.server.request.start", (message) => {
    requests.enterWith((message as { request: { url?: string } }).request.url?.split("?")[0]);
  });
  for (const level of ["debug", "log", "info", "warn", "error"] as const) {
    console[level] = (...args: unknown[]) => {
      const entry = { level, path: requests.getStore(), text: format(...args).slice(0, 4000) };
      process.stdout.write(`\n${mark}${JSON.stringify(entry)}\n`);
    };
  }
}
