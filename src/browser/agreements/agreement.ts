// Two things that must agree in any app, such as what was typed and what is shown, and how to compare them.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import type { Finding } from "../findings.ts";
import type { Form } from "../observations.ts";
import type { TableChange } from "../world.ts";
import type { Hindrances } from "./excuses.ts";

/** One move. `way` led from a fresh page to `before`. Opening a page has neither. */
export type Scene = { way: Step[]; steps: Step[]; before?: Observation; after: Observation };

export type Landing = { field: string; table: string; column: string };

/** What a page showed after a move. `records` are the marks of what had been typed in. */
export type Sight = Hindrances & {
  route: string;
  heading?: string;
  records: string[];
  /** The click or the choice that brought them up. */
  view?: string;
  /** The marks themselves, and whether it showed an uploaded picture. */
  values?: string[];
  /** By name, its figures that aren't zero. */
  counted?: Record<string, string>;
  /** The names of the figures that the move changed, and what the move was. */
  moved?: { cause: string; names: string[] };
  /** Some lines that the move took out of view, as a filter does. */
  hid?: string[];
  /** The links and the amounts that its new rows have, as `table.column`. */
  linked?: string[];
  brokenValues: string[];
  /** The lines that stand for a missing value, such as "Unknown client". */
  standIns?: string[];
  asksForPassword: boolean;
  complains: boolean;
  /** The names of the fields that held a text which had been typed in some time before. */
  filled: string[];
  /** The move brought up words that weren't there, scrolled to some, or gave the person something. */
  hasReacted: boolean;
  /** The names of the links that led to a part of the page. */
  anchors: string[];
  /** The Edge Functions that took its call, whatever then came of it. */
  accepted?: string[];
  /** The tables whose rows it changed. */
  stored?: Pick<TableChange, "table" | "added" | "updated" | "removed">[];
  /** Where what was entered in each field was stored. */
  landed?: Landing[];
  /** The signatures of the comparisons that are only faults once they have held, and that did. */
  held?: string[];
};

export type AgreementFacts = {
  hasTables: boolean;
  /** The tables behind each view and function. */
  links: Record<string, string[]>;
  /** The tables that nothing in the app can write to. */
  unwritten: string[];
  /** The tables of whose reply the code stores a count or a sum. */
  tallied: string[];
  /** The tables and functions that the edit changed. */
  changed?: string[];
  /** The tables to which the app was seen to add rows. */
  added: string[];
  routes: string[];
  /** What the move achieved before the change. */
  earlier?: string[];
  /** What it showed before the change, without the records that this check didn't make. */
  sight?: Sight;
  /** The edit took no element out of the markup. */
  keepsMarkup?: boolean;
  /** The steps showed a breach after the change, and are now taken before it. Only what head is seen to do was lost. */
  isAtHead?: boolean;
  /** The other sites that the app did without before the change. */
  spared?: string[];
  /** The words for a missing value that the app's source shows on purpose. */
  ownWords: string[];
  /** The keys by which the source asks for translations. */
  textKeys?: string[];
  /** The paths of pictures that the source names, and that the app has no file for. */
  missingPictures: string[];
  /** How the page turned a member with no role away before the change, when it let this role in. */
  refusal?: Pick<Sight, "route" | "heading">;
  /** What the page showed another person before the change, when it turned this one away. */
  inside?: Pick<Sight, "route" | "heading"> & { who: string; offers: string[] };
  /** The pages that a member with no role may open, if signing in led this role to one of its own before the change. */
  commonPages?: string[];
  /** Where signing in led the person, who is still signed in. */
  landing?: string;
  /** Two unlike pages that the person could use, if the move wrote to what most of their pages read. */
  openPages?: { path: string; offers: string[] }[];
  /** Before the change the move saved, and left the app open to its maker. */
  keptAccess?: boolean;
  /** What opens the form that the move brought up, for a new record. */
  blankOpener?: Step;
  /** The steps that add a row to the table which the move deleted from, if the app numbers its rows. */
  adding?: Step[];
};

/** One comparison, in a form that can be made again. `own` counts the steps of the move itself. */
export type Trial = Pick<Agreement, "needs"> & {
  agreement: string;
  subject: string;
  facts: AgreementFacts;
  own: number;
};

/**
 * Takes steps, and gives the page after them. Those that are `isTelling` go into the report. A click that `isBlind` may
 * be on any button, so it is kept from signing out and from deleting.
 */
export type Probe = (
  steps: Step[],
  options?: { isTelling?: boolean; isBlind?: boolean },
) => Promise<Observation | undefined>;

export type Breach = Pick<Finding, "message" | "places" | "request"> & {
  isWarning?: boolean;
  /** An app may mean it so. It is a regression if the two agreed before the change, and otherwise this. */
  unlessHeld?: "warning" | "nothing";
};

export type Agreement = {
  name: string;
  kind?: "regression";
  /** With too few of the person's records, or of anyone's rows, it is breached in any version of the app. */
  needs?: "records" | "rows";
  /** It takes several loads, and the page's own code decides it. So it stands as it was where the change leaves that alone. */
  isOfOwnCode?: boolean;
  /** Its subjects are compared again in each round, since the answer depends on who asks. */
  isPersonal?: boolean;
  /** Whether it is for the moves that begin or end a session. Most are not. */
  ofSession?: "only" | "too";
  /** A move remembers that it held, for a later breach with `unlessHeld`. */
  isRemembered?: boolean;
  /** What in this move is worth comparing. It takes no step, and each subject is compared once in a check. */
  subjects(scene: Scene, facts: AgreementFacts): string[];
  test(subject: string, scene: Scene, probe: Probe, facts: AgreementFacts): Promise<Breach | undefined>;
};

/** The word that makes a typed text findable, whatever the page does to its case or its end. */
export const MARK = /sample\d+[a-z]/gi;

export const marksIn = (text: string): string[] => text.toLowerCase().match(MARK) ?? [];

/** The marks of one record differ in their last letter. */
export const recordOf = (mark: string): string => mark.slice(0, -1);

export const textOf = ({ screen }: Pick<Observation, "screen">): string =>
  screen.text.join("\n").toLowerCase();

export const recordsIn = (seen?: Pick<Observation, "screen">): string[] =>
  seen ? [...new Set(marksIn(textOf(seen)).map(recordOf))] : [];

/** Part of what the page should show didn't come. */
export const isCutOff = ({ screen, traffic }: Observation): boolean =>
  screen.needsOutside || traffic.problems.length > 0;

export const wentWell = ({ after }: Scene): boolean =>
  after.screen.tone !== "error" && !after.traffic.wasRefused && !isCutOff(after);

export const sentIn = ({ traffic }: Observation): string => traffic.sent.join("\n").toLowerCase();

export const fillsIn = (steps: Step[]) => steps.filter((step) => "fill" in step);

export const typedMarks = ({ steps }: Scene): string[] =>
  fillsIn(steps).flatMap((step) => marksIn(step.with));

export const openedMail = ({ steps }: Scene): boolean => steps.some((step) => "open_mail" in step);

export const fieldsIn = ({ screen }: Pick<Observation, "screen">) =>
  screen.forms.flatMap(({ fields }) => fields);

export function formOf({ steps, before }: Scene): Form | undefined {
  const [first] = fillsIn(steps);
  return before?.screen.forms.find(({ fields }) =>
    fields.some(({ name, nth }) => name === first?.fill && nth === first.nth),
  );
}

/** What the person would call the move. */
export function buttonOf({ steps }: Scene): string {
  const names = steps.flatMap((step) =>
    Object.entries(step).flatMap(([key, name]) =>
      /^(click|fill|upload|drag)$/.test(key) ? [`${name}`] : [],
    ),
  );
  return (names.at(-1) ?? "").replace(/sample\d+\w*.*/i, "…");
}

/** What a lone click or choice asked to see. A select's choice is taken by its place, where another may stand now. */
export function viewOf({ steps }: Scene): string | undefined {
  return steps.length === 1 ? JSON.stringify(steps).replace(/\(?\d+\)?/g, "") : undefined;
}

/** It opens a page, or asks to see what the move did before the change and writes nothing. */
export function isSameLook(scene: Scene, sight?: Sight): boolean {
  const { before, after } = scene;
  return (
    !before ||
    (sight?.view !== undefined && sight.view === viewOf(scene) && after.traffic.writes.length === 0)
  );
}

/** Where the form or the control that was used is written. */
export function placesOf(scene: Scene): Form["places"] | undefined {
  const nth = scene.steps.findLast((step) => "click" in step)?.nth;
  const named = scene.before?.screen.controls.filter(({ name }) => name === buttonOf(scene));
  const control = named?.find((one) => one.nth === nth) ?? named?.[0];
  return (formOf(scene) ?? control)?.places;
}

/** Where to look for the save. */
export const callOn = (table: string): Breach["request"] => ({
  call: { target: table, methods: ["insert", "upsert", "update"], columns: [] },
});

/** The subject of a comparison that is about the move as a whole. */
export const moveOf = (scene: Scene): string => `${scene.before?.route} ${buttonOf(scene)}`;

export const RESET = "POST recover";
export const SIGN_OUT = "POST logout";

/** What a move achieved. */
export function resultsOf(before: Observation, { traffic, screen, route }: Observation): string[] {
  const results = [
    ...traffic.works.filter((operation) =>
      traffic.writes.some((target) => operation.endsWith(` ${target.replace(/^\w+\//, "")}`)),
    ),
    ...(traffic.askedForReset ? [RESET] : []),
    ...(traffic.session === "none" ? [SIGN_OUT] : []),
    ...screen.storage.changed.map((key) => `keeps ${key.replace(/[0-9a-f-]{36}|\d+/g, "#")}`),
    ...(route === before.route ? [] : [`opens ${route}`]),
  ];
  return [...new Set(results)];
}
