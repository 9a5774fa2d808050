// What counts as evidence against an app, in a page that has settled.
import type { Step } from "../api/journeys.ts";
import type { Trial } from "./agreements/agreement.ts";
import { isStuck, type PageLog, type Place, type Screen, thrownBy } from "./observations.ts";
import { callsToOwnMachine, caughtMistakes } from "./quiet-failures.ts";
import type { RequestProblem, Traffic } from "./world.ts";

export type Finding = {
  kind:
    | "crash"
    | "blank"
    | "loading"
    | "loop"
    | "request"
    | "overflow"
    | "layout"
    | "disagreement"
    | "regression";
  /** The same when the same thing happens again. */
  signature: string;
  /** The signature without the page's words and classes, which an edit can change while the fault stays. */
  likeness?: string;
  message: string;
  route: string;
  error?: PageLog;
  /** What the app's server threw meanwhile. */
  serverError?: PageLog;
  places?: Place[];
  request?: Pick<RequestProblem, "call" | "unlessWorks" | "isForRole" | "cause"> & { reply?: string };
};

/** A finding that has yet to come again from a fresh state, by one of these lists of steps. */
export type Suspect = {
  finding: Finding;
  attempts: Step[][];
  /** Set if it takes a comparison after the steps to see it. */
  trial?: Trial;
  /** It was seen among made-up rows that the app may never store, so the attempts go without them. */
  doubtsSeed?: boolean;
};

/** `again` brings it about in another version of the app. */
export type Confirmed = Finding & { steps: Step[]; image?: Uint8Array; again?: Suspect };

export type Picture = { caption: string; image: Uint8Array };

const MAX_ERRORS = 3;

/** Without the ids and numbers that differ from one try to the next. */
export function generalised(text: string): string {
  return text.replace(/[0-9a-f]{8}-[0-9a-f-]{27}|\d+/gi, "#").slice(0, 300);
}

/** The columns that a REST query selects, filters or orders by. */
export function columnsIn(query = ""): string[] {
  return [...new URLSearchParams(query)].flatMap(([name, value]) =>
    name === "select" || name === "order" ? (value.match(/\w+/g) ?? []) : [name],
  );
}

/** After one of these the page can't be used any further. */
export function isFatal({ kind }: Finding): boolean {
  return kind === "crash" || kind === "blank" || kind === "loading" || kind === "loop";
}

function blankness({
  hasContent,
  hasOwnContent,
  matched,
  routes,
  answer,
  address,
}: Screen): string | undefined {
  if (answer?.status === 404 && address.split(/[?#]/)[0] === answer.path) {
    return "The server answers 404 here. Add the page, or fix what leads to it.";
  }
  if (routes.length > 0 && !matched && !hasOwnContent) {
    return "No route matches this address, so the page is blank. Add the route, or fix what leads to it.";
  }
  return hasContent ? undefined : "The page is blank. It must show something, also without data.";
}

function pageFindings(screen: Screen, route: string, serverError?: PageLog): Finding[] {
  const finding = (kind: Finding["kind"], what: string, message: string, more = {}): Finding[] => [
    { kind, signature: `${kind} ${generalised(what)}`, message, route, ...more },
  ];
  if (isStuck(screen)) {
    return finding(
      "crash",
      route,
      `The page ${screen.outcome}. Look for an endless loop or endless re-rendering.`,
    );
  }
  const thrown = thrownBy(screen).slice(0, MAX_ERRORS);
  if (thrown.length > 0) {
    return thrown.flatMap((error) =>
      finding("crash", error.text, `The page throws ${error.text}`, { error, serverError }),
    );
  }
  if (screen.loop) {
    const [request = "", query] = screen.loop.split("?");
    const message = `The page sends ${request.replace("/_supabase", "")} again after each reply, without end. Look for an effect that depends on the state which it sets.`;
    const call = { target: request.replace(/.*\//, ""), methods: [], columns: columnsIn(query) };
    return finding("loop", request, message, { request: { call } });
  }
  if (screen.holdsSessionLock && (screen.loader || !screen.hasContent)) {
    const message =
      "The page hangs, and no request leaves it any more. A Supabase call that is awaited inside onAuthStateChange waits for the callback itself. Make that call in an effect, or in setTimeout.";
    const call = { target: "onAuthStateChange", methods: [], columns: [] };
    return finding("loading", "session lock", message, { request: { call } });
  }
  // A page may be waiting for an outside site, which a real visitor can reach.
  if (screen.outcome === "left" || screen.wasBlocked) {
    return [];
  }
  if (screen.loader) {
    const { text, places } = screen.loader;
    const message = `The page keeps showing ${text ? `"${text}"` : "a spinner or a skeleton"} with no request under way. End the loading state on every path: after a reload, with no rows, and on an error.`;
    return finding("loading", `${route} ${text}`, message, { places, likeness: `loading ${route}` });
  }
  const blank = blankness(screen);
  return blank ? finding("blank", route, blank) : [];
}

export function findingsIn(screen: Screen, traffic: Traffic, route: string): Finding[] {
  const { problems, serverError } = traffic;
  const requests = problems
    .filter(({ verdict }) => verdict === "fault")
    .map(({ signature, message, verdict: _, ...request }): Finding => {
      return { kind: "request", signature, message, route, request, serverError };
    });
  return [
    ...requests,
    ...pageFindings(screen, route, serverError),
    ...caughtMistakes(screen, traffic, route),
    ...callsToOwnMachine(screen, route),
    ...lostInput(screen, route),
    ...savedByChoice(screen, traffic, route),
  ];
}

function savedByChoice({ effects: { straySubmit } }: Screen, { writes }: Traffic, route: string): Finding[] {
  if (!straySubmit || writes.length === 0) {
    return [];
  }
  const { name, places } = straySubmit;
  const message = `Choosing "${name}" saves the form before the person submits it. Give these buttons type="button".`;
  return [{ kind: "disagreement", signature: `stray submit ${route}`, message, route, places }];
}

function lostInput({ effects: { lostInput: lost } }: Screen, route: string): Finding[] {
  if (!lost) {
    return [];
  }
  const cure = lost.isReplaced
    ? "Don't go back to a loading state then"
    : "Load the form's values when the user's id changes, and not the user or session object";
  const message = `Coming back to the tab loses what was typed into "${lost.name}". Supabase reports the session again on each return, and queries may run again. ${cure}.`;
  const signature = `lost input ${lost.isReplaced ? "" : route}`;
  return [{ kind: "disagreement", signature, message, route, places: lost.places }];
}
