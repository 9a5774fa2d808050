// A gate's faults, as what a customer would have met.
import type { GateFault, RunGate } from "../../api/client.ts";

export type Mishap = { sentence: string; screenshot?: string };
type Step = NonNullable<GateFault["steps"]>[number];

const ACTIONS: Record<string, (subject: string) => string> = {
  click: (name) => `Pressing “${name}”`,
  fill: (name) => `Filling in “${name}”`,
  goto: (path) => `Opening ${path}`,
  reload: () => "Reloading",
  press: (key) => `Pressing ${key}`,
  upload: (name) => `Choosing a file for “${name}”`,
  drag: (name) => `Dragging “${name}”`,
  open_mail: () => "Opening the mailed link",
  refocus: () => "Coming back to the tab",
  phone: () => "Turning to a phone's window",
};

const EFFECTS = {
  crash: "crashed the page",
  blank: "led to an empty page",
  loading: "left the page loading for ever",
  loop: "made the page ask for the same data without end",
  request: "sent a request that failed",
  overflow: "left the page too wide for a phone",
  layout: "left a control out of reach, or unreadable",
  disagreement: "gave a wrong result",
  regression: "no longer did what it used to",
};

const WOULD_NOT_START = "The app wouldn't have started";
/** For faults that nobody met in a page. */
const BY_GATE: Record<string, string> = {
  wiring: "The new work wasn't on any page yet",
  imports: WOULD_NOT_START,
  bundle: WOULD_NOT_START,
  types: "The code had a mistake that could have broken a page",
  journeys: "A saved journey couldn't be replayed",
  functions: "A server function wouldn't have worked safely",
  jobs: "A scheduled job wouldn't have done its work",
  secrets: "A secret key would have been saved in the code",
};

function actionOf({ steps = [], route }: GateFault): string {
  const actions = steps.flatMap((step) =>
    Object.entries(ACTIONS).flatMap(([kind, say]) => (kind in step ? say(String(step[kind])) : [])),
  );
  return actions.at(-1) ?? `Opening ${route ?? "the app"}`;
}

function journeyStop(fault: GateFault): string {
  const { see, not_see: unwanted, as }: Step = fault.steps?.at(-1) ?? {};
  if (see) {
    return `${actionOf(fault)} didn't show “${see}”`;
  }
  if (unwanted) {
    return `${actionOf(fault)} showed “${unwanted}”, which must not be there`;
  }
  return `${as ? `Signing in as ${as}` : actionOf(fault)} wasn't possible in a saved journey`;
}

function sentenceOf({ gate, gaps }: RunGate, fault: GateFault): string {
  if (gaps.some(({ kind }) => kind === "not_judged")) {
    return "A check couldn't finish, through no fault of the app";
  }
  if (!fault.kind) {
    return BY_GATE[gate] ?? "The app didn't work when it was tried";
  }
  return fault.kind === "journey" ? journeyStop(fault) : `${actionOf(fault)} ${EFFECTS[fault.kind]}`;
}

/** Each once, with a picture if any of its faults has one. */
export function mishapsOf(gates: RunGate[]): Mishap[] {
  const all = gates.flatMap((gate) =>
    gate.faults.map((fault) => ({ sentence: sentenceOf(gate, fault), screenshot: fault.screenshot })),
  );
  return [...new Set(all.map(({ sentence }) => sentence))].map((sentence) => ({
    sentence,
    screenshot: all.find((one) => one.sentence === sentence && one.screenshot)?.screenshot,
  }));
}
