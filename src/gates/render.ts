import { gapsOf } from "../api/gaps.ts";
import { isStuck, thrownBy, type Visit } from "../browser/observations.ts";
import type { FoundFault, Gate } from "./gate.ts";
import { errorIdentity, thrownMessage } from "./use/finding-faults.ts";

const MAX_ERRORS_PER_ROUTE = 3;

export function visitFaults(visit: Visit): FoundFault[] {
  const { path: route, outcome, origin } = visit;
  if (isStuck(visit)) {
    return [
      {
        kind: "crash",
        route,
        message: `The page ${outcome} and was cut off. Look for an endless loop or endless re-rendering.`,
      },
    ];
  }
  const thrown = thrownBy(visit).slice(0, MAX_ERRORS_PER_ROUTE);
  if (thrown.length > 0) {
    return thrown.map((error) => {
      const { file, line } = error;
      return {
        kind: "crash",
        route,
        file,
        line,
        message: thrownMessage(error),
        identity: `${route} ${errorIdentity(error)}`,
      };
    });
  }
  const status = visit.answer?.status ?? 0;
  if (status >= 500) {
    return [
      {
        kind: "crash",
        route,
        message: `The server answers ${status}. Show a message in the page instead of failing.`,
      },
    ];
  }
  if (status === 404 && origin === "linked") {
    return [
      {
        kind: "blank",
        route,
        message: "The app links here, and the server answers 404. Add the page, or fix the link.",
      },
    ];
  }
  if (outcome === "left" || visit.hasContent || (origin === "guessed" && !visit.matched)) {
    return [];
  }
  if (origin === "linked" && !visit.matched) {
    return [
      {
        kind: "blank",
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
      kind: "blank",
      route,
      message: `The page renders blank. It must show something, also when signed out or without data.${offline}`,
    },
  ];
}

/** Every static route shows something in a real browser, and throws nothing. */
export const renderGate: Gate = {
  name: "render",
  async check(_, { world, suspects }) {
    const obstacle = await world.obstacle();
    if (obstacle) {
      return suspects ? { faults: [], hidden: suspects } : { skipped: obstacle };
    }
    const { visits, carried, unvisited, sandboxed } = await world.rendering();
    const notes = [`Opened ${visits.map(({ path }) => path).join(", ")}.`];
    if (carried.length > 0) {
      notes.push(`The change leaves alone: ${carried.map(({ path }) => path).join(", ")}.`);
    }
    if (!sandboxed) {
      notes.push("Chromium's own sandbox is unavailable to this user, so it ran without.");
    }
    return {
      faults: visits.flatMap(visitFaults),
      note: notes.join(" "),
      ...(unvisited.length > 0 && {
        gaps: gapsOf("not_reached", [`Not opened: ${unvisited.join(", ")}.`]),
      }),
    };
  },
};
