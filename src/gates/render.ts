import { NO_BROWSER } from "../browser/find-browser.ts";
import { isStuck, type PageLog, type Visit } from "../browser/observations.ts";
import type { Gate } from "./gate.ts";
import type { Fault } from "./report.ts";

const MAX_ERRORS_PER_ROUTE = 3;
const NETWORK_ERROR =
  /Failed to fetch|Network ?Error|no supported source|cannot be decoded|^(Error: )?(\[object )?Event\]?$/i;

function thrownFault(route: string, { text, stack = "", file, line }: PageLog): Fault {
  const frames = stack.split("\n").filter((frame) => /^\s+at /.test(frame));
  return { route, file, line, message: [`The page throws ${text}`, ...frames.slice(0, 4)].join("\n") };
}

function visitFaults(visit: Visit): Fault[] {
  const { path: route, outcome, origin } = visit;
  if (isStuck(visit)) {
    return [
      {
        route,
        message: `The page ${outcome} and was cut off. Look for an endless loop or endless re-rendering.`,
      },
    ];
  }
  const thrown = visit.logs.filter(({ level }) => level === "uncaught");
  // The gate's browser is offline, which a real visitor's is not.
  const real = thrown.filter(({ text }) => !(visit.wasBlocked && NETWORK_ERROR.test(text)));
  if (real.length > 0) {
    const distinct = new Map(real.map((error) => [error.text, error]));
    return [...distinct.values()].slice(0, MAX_ERRORS_PER_ROUTE).map((error) => thrownFault(route, error));
  }
  const status = visit.answer?.status ?? 0;
  if (status >= 500) {
    return [
      { route, message: `The server answers ${status}. Show a message in the page instead of failing.` },
    ];
  }
  if (status === 404 && origin === "linked") {
    return [
      { route, message: "The app links here, and the server answers 404. Add the page, or fix the link." },
    ];
  }
  if (outcome === "left" || visit.hasContent || (origin === "guessed" && !visit.matched)) {
    return [];
  }
  if (origin === "linked" && !visit.matched) {
    return [
      {
        route,
        message:
          "The app links here, but no route matches and the page is blank. Add the route, or fix the link.",
      },
    ];
  }
  const offline = visit.wasBlocked
    ? " Outside requests fail during this check, so show a loading or error state meanwhile."
    : "";
  return [
    {
      route,
      message: `The page renders blank. It must show something, also when signed out or without data.${offline}`,
    },
  ];
}

/** One cause that breaks several routes is reported once. */
function merge(faults: Fault[]): Fault[] {
  const byCause = Map.groupBy(faults, ({ file, line, message }) => `${file}:${line}:${message}`);
  return [...byCause.values()].map((same) => ({
    ...(same[0] as Fault),
    route: same.map(({ route }) => route).join(", "),
  }));
}

/** Every static route shows something in a real browser, and throws nothing. */
export const renderGate: Gate = {
  name: "render",
  async check(app, { previews, signal }) {
    if (!previews.hasBrowser) {
      return { skipped: `The render check was skipped. ${NO_BROWSER}` };
    }
    if (!(await previews.build(app, signal)).site) {
      return { skipped: "The app must build first." };
    }
    const { visits, unvisited, sandboxed } = await previews.render(app, signal);
    const notes = [`Opened ${visits.map(({ path }) => path).join(", ")}.`];
    if (unvisited.length > 0) {
      notes.push(`Not opened: ${unvisited.slice(0, 20).join(", ")}.`);
    }
    if (!sandboxed) {
      notes.push("Chromium's own sandbox is unavailable to this user, so it ran without.");
    }
    return { faults: merge(visits.flatMap(visitFaults)), note: notes.join(" ") };
  },
};
