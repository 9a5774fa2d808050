// What a page offers, and which of that is worth a move.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { recordsIn } from "../agreements/agreement.ts";
import { withoutCodes } from "../changing-parts.ts";
import type { Control, Form } from "../observations.ts";
import { hasParameter, routeOf } from "../routes.ts";
import { CARRYING, isCarrying, lackedLoad } from "./carrying.ts";
import { firstVariants, isAccountForm, isSignIn } from "./forms.ts";
import {
  type Draft,
  fruitful,
  type Graph,
  hasSaved,
  MEMBER,
  type Move,
  RANKS,
  turnsAway,
  VISITOR,
} from "./graph.ts";
import { addsTo } from "./records.ts";

const MAX_ALIKE = 8;
const FIRST_ALIKE = 3;
const MAX_ONWARD = 24;
const MAX_GROWN = 3;

export type Seen = Pick<Observation, "screen" | "route">;
export type Offer = { key: string; target: Control | Form };

export type Touched = {
  /** The text and the files of what the change touched. */
  text: string;
  files: string[];
  /** The numbers that it took out of the source. */
  lostNumbers?: string[];
  /** It took no element out of the markup. */
  keepsMarkup?: boolean;
};

type Context = { graph: Graph; routes: ReadonlySet<string>; touched: Touched; numbered?: string[] };

export const isForm = (target: Control | Form): target is Form => "fields" in target;

/** Records differ only by what was typed into them. */
export const general = (name: string): string =>
  withoutCodes(name)
    .toLowerCase()
    .replace(/sample\d+\w*.*|\d+/g, "#");

/** A form that has gained one more row of the same fields is the same form. */
const sizeOf = ({ fields }: Form): number => new Set(fields.map(({ name }) => general(name))).size;

function formKey(form: Form, route: string): string {
  const names = [form.submits[0], form.fields[0]].map((part) => general(part?.name ?? ""));
  return `form ${form.isFraming ? "" : route} ${names} ${sizeOf(form)}`;
}

function controlKey(
  { role, name, href, isFraming, isPassing, shape }: Control,
  route: string,
  routes: Iterable<string>,
): string {
  const target = href && routeOf(href, routes);
  const isRecord = target && hasParameter(target);
  // The records that were typed in last differ from the seeded ones, and from those with every field filled.
  const words = role === "day" ? "" : general(name);
  const identity = isRecord ? `${target} ${name.match(/sample\d+/)?.[0] ?? words}` : words;
  return `${isFraming || isPassing ? "" : route} ${role} ${identity} ${name.startsWith("unnamed") ? shape : shape.length}`;
}

/** One dialog often serves to add a record and to edit one, with the same fields and button. */
export const editingKey = (key: string): string => `${key} filled`;

const holdsRecord = ({ fields }: Form): boolean =>
  fields.find(({ kind, type }) => kind === "text" && /^text/.test(type))?.isEmpty === false;

export function offersIn({ screen, route }: Seen, routes: Iterable<string>): Offer[] {
  const keysOf = (form: Form, key: string) =>
    screen.isCovered && holdsRecord(form) ? [key, editingKey(key)] : [key];
  // A search is tried again with the words of a record, once one is listed.
  const controlKeys = ({ role }: Control, key: string) =>
    role === "search" && recordsIn({ screen }).length > 0 ? [key, `${key} listed`] : [key];
  return [
    ...screen.forms.flatMap((target) =>
      keysOf(target, formKey(target, route)).map((key) => ({ key, target })),
    ),
    ...screen.controls.flatMap((target) =>
      controlKeys(target, controlKey(target, route, routes)).map((key) => ({ key, target })),
    ),
  ];
}

/** If the move opened a form with a record in it, the click on that page which opens the same form blank. */
export function blankOpenerFor({ moves }: Graph, { id, who, route }: Move): Step | undefined {
  const opened = moves.flatMap(({ from, key }) => (from === id ? [key] : []));
  const blank = moves.find((form) => form.who === who && opened.includes(editingKey(form.key)));
  const opener = moves.find((move) => move.id === blank?.from && move.kind === "control");
  return opener?.route === route && opener.id !== id ? opener.trace?.steps[0] : undefined;
}

export function locate(key: string, seen: Seen, routes: Iterable<string>): Control | Form | undefined {
  return offersIn(seen, routes).find((offer) => offer.key === key)?.target;
}

/** "Inbox 3" is "Inbox" or "Inbox 4" among other rows. Gives the click by the name that its control has now. */
export function recounted(step: Step, seen?: Seen): Step {
  if (!("click" in step) || /sample\d/.test(step.click)) {
    return step;
  }
  const words = (name: string) => withoutCodes(name).replace(/\d+/g, "").replace(/\s+/g, " ").trim();
  const names = (seen?.screen.controls ?? []).map(({ name }) => name);
  const [only, ...others] = new Set(names.filter((name) => words(name) === words(step.click)));
  return only && others.length === 0 && words(only) !== "" ? { ...step, click: only } : step;
}

/** Every route without a parameter is opened anyway. */
function leadsToKnownPage({ href }: Control, routes: ReadonlySet<string>): boolean {
  const route = href && !href.includes("?") && !/#(?!\/)/.test(href) && routeOf(href, routes);
  return !!route && routes.has(route) && !hasParameter(route);
}

export function staticLinksIn({ screen }: Seen, routes: ReadonlySet<string>): string[] {
  const known = screen.controls.filter((control) => leadsToKnownPage(control, routes));
  return [...new Set(known.map(({ href = "" }) => routeOf(href, routes)))];
}

/** Every list of a catalogue leads to the same page, so further lists get one link each. A typed record is always opened. */
function hasSeenEnoughRecords(key: string, who: string, moves: Draft[]): boolean {
  const [target] = / link \S*\/[:$[]\S* (?!sample\d)/.exec(key) ?? [];
  return (
    !!target && moves.filter((move) => move.who === who && move.key.includes(target)).length >= MAX_ALIKE
  );
}

/** Someone else's move runs the same code, unless they were turned away, or it leads to where this person sees more. */
function isWorthRepeating(theirs: Move[], { graph: { moves }, numbered = [] }: Context): boolean {
  // Two people who see only their own rows may count up to the same number.
  if (theirs.some((move) => addsTo(move, numbered))) {
    return theirs.every(({ who }) => who === MEMBER);
  }
  const wasTurnedAway = theirs.some(
    ({ trace }) => trace?.ending === "refused" || trace?.ending === "lacking",
  );
  const leadsOn = ({ id, who, kind }: Move) =>
    who === MEMBER && kind === "control" && moves.some(({ from }) => from === id);
  return !theirs.some(hasSaved) && (wasTurnedAway || theirs.some(leadsOn));
}

/** A form whose buttons add rows to it is another after each click. If none of those was sent, the next won't be. */
function onlyGrows(form: Form, { who, route }: Pick<Move, "who" | "route">, { moves }: Graph): boolean {
  const [shape, first] = [`${route} ${form.shape} `, `,${general(form.fields[0]?.name ?? "")} `];
  const tried = moves.filter(
    (move) =>
      move.kind === "form" &&
      move.who === who &&
      move.trace &&
      move.shape?.startsWith(shape) &&
      move.key.includes(first),
  );
  return (
    new Set(tried.map(({ key }) => key)).size >= MAX_GROWN &&
    tried.every(({ trace }) => trace?.ending !== "sent")
  );
}

/** A form is one for editing if it opened filled in, and not if it only holds what was typed. */
function distinctOffers(seen: Seen, before: Seen | undefined, { graph, routes }: Context): Offer[] {
  return [...Map.groupBy(offersIn(seen, routes), ({ target }) => target).values()].flatMap(
    ([plain, editing]) => {
      const hasOpened = before?.screen.forms.every(({ shape }) => shape !== plain?.target.shape);
      const isEditing = hasOpened || graph.moves.some(({ key }) => key === editing?.key);
      const isSearch = plain && !isForm(plain.target);
      return (isEditing || isSearch ? editing : undefined) ?? plain ?? [];
    },
  );
}

/** The moves that the page adds to the graph, after `parent` led to it from `before`. */
export function newMoves(
  { seen, before }: { seen: Seen; before?: Seen },
  parent: Move,
  round: string,
  context: Context,
): Draft[] {
  const { graph, routes, touched } = context;
  const { who } = parent;
  const { route, screen } = seen;
  const mentions = (words: string) => words.length > 2 && touched.text.includes(words);
  const isFruitful = fruitful(graph);
  const carries = isCarrying(graph, parent);
  const isNew = ({ name, href }: Control) =>
    before?.screen.controls.every((other) => other.name !== name || other.href !== href);
  // A guard that decides too early lets people in by a link alone.
  const isOnlyWay = (link: Control) =>
    (carries && isNew(link)) || turnsAway(graph, who, routeOf(link.href ?? "", routes));
  const drafts: Draft[] = [];
  for (const { key, target } of distinctOffers(seen, before, context)) {
    const same = [...graph.moves, ...drafts].filter((move) => move.key === key);
    // What somebody else had no budget for is still worth a move.
    const theirs = graph.moves.filter(
      (move) => move.key === key && move.who !== VISITOR && (move.trace || move.last),
    );
    const isOthers = who !== VISITOR && theirs.length > 0 && !isWorthRepeating(theirs, context);
    const own = same.filter((move) => move.who === who);
    const hasArrived = carries && route !== before?.route;
    const isRetry =
      hasArrived &&
      !target.isFraming &&
      own.length > 0 &&
      lackedLoad(
        graph.moves.filter((move) => own.includes(move)),
        graph,
      );
    const isLoaded = !isForm(target) && leadsToKnownPage(target, routes) && !isOnlyWay(target);
    const isIdle = isForm(target) && !isAccountForm(target) && onlyGrows(target, { who, route }, graph);
    if (isOthers || (own.length > 0 && !isRetry) || isLoaded || isIdle) {
      continue;
    }
    const shape = `${route} ${target.shape} ${isForm(target) ? sizeOf(target) : ""}`;
    const alike = [...graph.moves, ...drafts].filter((move) => move.who === who && move.shape === shape);
    const count = new Set(alike.map((move) => move.key)).size;
    // Those that did something of their own were no rows of a list.
    const unlike = graph.moves.filter((move) => alike.includes(move) && !isForm(target) && isFruitful(move));
    const files = [...new Set(target.places.map(({ file }) => file))];
    const names = isForm(target) ? [...target.submits, ...target.fields] : [target];
    const isTouched =
      mentions(screen.heading) ||
      names.some(({ name }) => mentions(name)) ||
      target.places.slice(0, 3).some(({ file }) => touched.files.includes(file));
    const common = {
      who,
      round,
      from: parent.id,
      key,
      name: names[0]?.name ?? "",
      route,
      shape,
      files,
      isTouched,
      attempt: isRetry ? CARRYING : undefined,
    };
    if (
      count - unlike.length >= MAX_ALIKE ||
      (count > 0 && hasSeenEnoughRecords(key, who, [...graph.moves, ...drafts]))
    ) {
      continue;
    }
    if (isForm(target)) {
      const isAccount = isAccountForm(target);
      const rank = isAccount ? RANKS.accountForm : RANKS.form;
      const form = {
        ...common,
        kind: "form",
        rank,
        isAccountForm: isAccount,
        isSignIn: isSignIn(target),
      } as const;
      drafts.push(...firstVariants(target).map((variant) => ({ ...form, variant })));
    } else {
      const rank = count >= FIRST_ALIKE ? RANKS.alike : target.href ? RANKS.link : RANKS.control;
      drafts.push({ ...common, kind: "control", rank });
    }
  }
  return drafts;
}

type Change = { used: Control | Form; before: Seen; after: Seen; isNew: boolean };

/**
 * A wizard or a quiz shows the same button at every step. So what a step enabled is used next, as is the
 * button that brought something new, or the one that took its place.
 */
export function onwardMove(
  { used, before, after, isNew }: Change,
  parent: Move,
  { graph, routes }: Context,
): Draft | undefined {
  const { route, screen } = after;
  const { who, round } = parent;
  const namesIn = ({ screen: { controls, forms } }: Seen) =>
    [...controls, ...forms.flatMap(({ fields }) => fields)].map(({ name }) => name);
  const buttons = screen.controls.filter(({ role, isFraming }) => role === "button" && !isFraming);
  const isStillThere = !isForm(used) && buttons.find(({ name }) => name === used.name);
  // Opening a menu brings something new too, and leaves the rest in place.
  const hasMovedOn =
    screen.heading !== before.screen.heading ||
    (isNew && namesIn(before).some((name) => !namesIn(after).includes(name)));
  const tookItsPlace = (button: Control) =>
    button.shape === used.shape &&
    before.screen.controls.every(({ name }) => name !== button.name) &&
    graph.moves.every(({ key }) => key !== controlKey(button, route, routes));
  const next =
    buttons.find(({ name }) => before.screen.disabled.includes(name)) ??
    (isStillThere ? hasMovedOn && isStillThere : !isNew && buttons.find(tookItsPlace));
  const count = graph.moves.filter(
    (move) => move.isOnward && move.who === who && move.route === route,
  ).length;
  if (!next || route !== before.route || count >= MAX_ONWARD) {
    return undefined;
  }
  return {
    ...{ who, round, route, from: parent.id, kind: "control", rank: RANKS.accountForm },
    key: controlKey(next, route, routes),
    name: next.name,
    files: next.places.map(({ file }) => file),
    isOnward: true,
    isTouched: true,
  };
}
