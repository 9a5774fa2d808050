import type { Site } from "../preview/builder.ts";
import type { PageLog, Visit } from "./observations.ts";

/** What frameworks tell a browser in place of a server's error, or in place of their own long message. */
type Explanations = Record<string, string>;

export function explained(log: PageLog, explanations: Explanations = {}): PageLog {
  const [, text] = Object.entries(explanations).find(([sign]) => log.text.includes(sign)) ?? [];
  return text ? { ...log, text } : log;
}

/**
 * Adds what the app's server logged for this page. A server hides its errors from the browser, so when
 * the page failed with no place to show for it, the server's own error takes over. `isAlone`: no other
 * page was open, so all that the server logged is this one's.
 */
export function withServerSide(
  visit: Visit,
  site: Site,
  since: number,
  { explanations, isAlone }: { explanations?: Explanations; isAlone: boolean },
): Visit {
  if (!site.serverLogs) {
    return visit;
  }
  const { status = 0, path: landed } = visit.answer ?? {};
  const onServer = site
    .serverLogs(since)
    .filter(({ path }) => isAlone || path === visit.path.split("?")[0] || path === landed);
  const isPlaceless = ({ level, file }: PageLog) => level === "uncaught" && !file;
  const failed = status >= 500 || visit.logs.some(isPlaceless);
  const errors = failed ? onServer.filter(({ level }) => level === "error") : [];
  const causes = errors.some(({ file }) => file) ? errors.filter(({ file }) => file) : errors;
  const inBrowser = visit.logs.filter((log) => causes.length === 0 || !isPlaceless(log));
  const serverLogs = onServer.map((log) => {
    const { level, text, file, line } = log;
    return { level: causes.includes(log) ? "uncaught" : level, text: `(on the server) ${text}`, file, line };
  });
  return {
    ...visit,
    matched: status !== 404,
    logs: [...serverLogs, ...inBrowser.map((log) => explained(log, explanations))],
  };
}
