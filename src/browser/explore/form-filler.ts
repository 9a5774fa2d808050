// Fills in one form in one way, and says which other ways are worth a move.
import type { Action, Observation, Player } from "../actor.ts";
import type { Field, Form } from "../observations.ts";
import {
  clickOn,
  entries,
  isEmail,
  MAX_CHOICES,
  optionClicks,
  radioClicks,
  sparseVariants,
  type Variant,
} from "./forms.ts";
import { byOrder, type Draft, type Graph, hasSaved, type Move, RANKS, type Trace, VISITOR } from "./graph.ts";
import { objectionsTo } from "./objections.ts";
import { chooseSuggestion } from "./suggestions.ts";
import type { Walk } from "./walk.ts";

const MAX_OPTIONS = 6;
const MAX_LEADING_FIELDS = 3;
const MAX_GROWTHS = 5;

/** `choices`: the most that any select had. `isLacking`: one had none, or the button stayed disabled. */
export type Filled = { choices: number; isLacking: boolean; owners: string[]; hasLostInput: boolean };

/** Takes the steps. A field that has gone meanwhile is passed over. */
export async function enter(walk: Walk, actions: Action[], filled?: Filled): Promise<Filled> {
  const result = filled ?? { choices: 0, isLacking: false, owners: [], hasLostInput: false };
  for (const action of actions) {
    const { problem, choices = 0, owners = [], hasLostInput = false } = await walk.take(action);
    const isChoice = "fill" in action && typeof action.with === "number";
    result.choices = Math.max(result.choices, choices);
    result.isLacking ||= problem !== undefined && (isChoice || "click" in action);
    result.hasLostInput ||= hasLostInput;
    result.owners.push(...owners);
  }
  return result;
}

/** A picker with no label goes by what it shows, and choosing its day again would clear it. */
function gainedFields(known: Form, grown: Form): Field[] {
  const lacking = (form: Form) => (field: Field) => form.fields.every(({ name }) => name !== field.name);
  const isPicker = ({ kind, name, value }: Field) => kind === "choice" && name === value;
  const gained = grown.fields.filter(lacking(known));
  const renamed = gained
    .filter(isPicker)
    .slice(0, known.fields.filter(lacking(grown)).filter(isPicker).length);
  return gained.filter((field) => !renamed.includes(field));
}

/** A choice may bring more fields, and those more, and change the names of the buttons. Gives the form as it ends up. */
async function fillFurther(
  form: Form,
  { id, variant }: { id: number; variant: Variant },
  { walk, player }: { walk: Walk; player: Player },
  filled: Filled,
): Promise<Form> {
  const anchor = form.fields.find(({ name, value }) => name !== value) ?? form.fields[0];
  let known = form;
  for (let count = 0; count < MAX_GROWTHS; count += 1) {
    const page = await player.read();
    const grown = page?.forms.find(
      ({ shape, fields }) => shape === form.shape && fields.some(({ name }) => name === anchor?.name),
    );
    if (!page || !grown) {
      break;
    }
    const more = [
      ...entries(grown, gainedFields(known, grown), variant, id),
      ...(known.days.length > 0 ? [] : grown.days.map(clickOn)),
    ];
    known = grown;
    if (more.length === 0) {
      const wantsMore = !!variant.objections || page.disabled.includes(grown.submits[0]?.name ?? "");
      await enter(walk, variant.option ? [] : optionClicks(form, grown, wantsMore, id), filled);
      break;
    }
    await enter(walk, more, filled);
  }
  return known;
}

/** With `refocuses`, the person leaves the tab before they submit, and stops if that lost what they typed. */
export async function submit(
  form: Form,
  { id, variant }: { id: number; variant: Variant },
  { walk, player, refocuses }: { walk: Walk; player: Player; refocuses: boolean },
): Promise<Filled> {
  const option = variant.option ? [clickOn(variant.option)] : [];
  // Enter must be pressed in a text field. On a select it opens the choices.
  const fields = variant.submit
    ? [...form.fields]
    : form.fields.toSorted((a, b) => Number(a.kind === "text") - Number(b.kind === "text"));
  for (const field of form.fields.filter(({ looksUp }) => looksUp)) {
    if (await chooseSuggestion(field, walk)) {
      fields.splice(fields.indexOf(field), 1);
    }
  }
  // Last, since Enter may send the form after all.
  const tags = fields.filter(({ hearsKeys }) => hearsKeys && variant.objections);
  const filled = await enter(walk, [
    ...radioClicks(form, variant),
    ...entries(
      form,
      fields.filter((field) => !tags.includes(field)),
      variant,
      id,
    ),
    ...entries(form, tags, variant, id).flatMap((entry) => [entry, { press: "Enter" }]),
    // After the choices, such as of a service, which may reset it.
    ...form.days.map(clickOn),
    ...option,
  ]);
  const choices = Math.max(filled.choices, ...form.radios.map(({ length }) => length));

  for (const tab of variant.objections ? form.tabs : []) {
    await enter(walk, [clickOn(tab)], filled);
    const part = (await player.read())?.forms.find(({ shape }) => shape === form.shape);
    await enter(walk, part ? entries(part, gainedFields(form, part), variant, id) : [], filled);
  }
  const grown = await fillFurther(form, { id, variant }, { walk, player }, filled);
  if (refocuses) {
    await enter(walk, [{ refocus: true }], filled);
    // What the page asks for on a return is no part of the submission.
    await walk.observe();
  }

  const place = form.submits.findIndex(({ name }) => name === variant.submit?.name);
  const button = variant.submit && (grown.submits[Math.max(0, place)] ?? variant.submit);
  if (!filled.hasLostInput) {
    await enter(walk, button ? [clickOn(button)] : [{ press: "Enter" }, { press: "Tab" }], filled);
  }
  if (variant.opensMail && !asksForCode(await walk.observe(), form)) {
    await walk.take({ open_mail: true });
  }
  return { ...filled, choices };
}

/** Such a page has no use for the mail's link. */
function asksForCode({ screen }: Observation, sent: Form): boolean {
  const isCode = (field: Field) =>
    field.kind === "text" &&
    field.type !== "password" &&
    !isEmail(field) &&
    sent.fields.every(({ name }) => name !== field.name);
  return screen.forms.some(({ isFraming, fields }) => !isFraming && fields.some(isCode));
}

type Submission = { form: Form; filled: Filled; before: Observation; after: Observation };

export function endingOf({ form, filled, before, after }: Submission): Trace["ending"] {
  const { writes, wasRefused, session } = after.traffic;
  const isGone =
    after.screen.forms.every(({ shape }) => shape !== form.shape) || after.route !== before.route;
  if (writes.length > 0 || session !== undefined || isGone) {
    return "sent";
  }
  return filled.isLacking ? "lacking" : wasRefused ? "refused" : undefined;
}

/** A form with a password that no visitor is offered may make an account for someone else, whose address must be new. */
export function forNewAccount({ fields }: Form, move: Move, { moves }: Graph): Partial<Draft>[] {
  const { key, variant, trace } = move;
  const isForOthers =
    fields.some(({ type }) => type === "password") &&
    fields.some(isEmail) &&
    moves.every((other) => other.key !== key || other.who !== VISITOR);
  return isForOthers && trace?.ending === "refused" && variant?.fills === "all" && !variant.isForOther
    ? [{ variant: { ...variant, isForOther: true }, rank: RANKS.form }]
    : [];
}

/** `siblings` are all of this person's moves with the form, this one among them. */
export function furtherVariants(submission: Submission, move: Move, siblings: Move[]): Partial<Draft>[] {
  const { form, filled, after } = submission;
  const variant = move.variant as Variant;
  const ending = move.trace?.ending;
  const further: Partial<Draft>[] = [];
  const isSent = ending === "sent" || hasSaved(move);
  // Values that were turned down again are no better for the other choices.
  const isPlain =
    variant.fills === "all" && variant.choice === 0 && !variant.option && (!variant.objections || isSent);
  const isFirstGuess = variant.submit?.name === form.submits[0]?.name;
  // Of a form's loose buttons, the last may only cancel.
  const isTheOne = !isFirstGuess && siblings.filter(hasSaved).sort(byOrder)[0] === move;
  if (isPlain && (isFirstGuess || isTheOne) && move.attempt !== "again" && !move.last) {
    const sparse = isTheOne ? sparseVariants(form, variant.submit) : [];
    further.push(...sparse.map((one) => ({ variant: one, rank: RANKS.form })));
    // A form that lacks something would refuse each choice alike. One that waits for a button may take it.
    const choices = ending === "lacking" ? 0 : Math.min(filled.choices, MAX_CHOICES);
    // A lone button mostly cancels, and in a form that isn't satisfied it may add what was typed to a list.
    const hasOptions = form.otherButtons.length > (isSent ? 1 : 0) && !variant.objections;
    const options = hasOptions ? form.otherButtons.slice(0, MAX_OPTIONS) : [];
    const objections = isSent || move.isSignIn ? undefined : objectionsTo(form, submission, filled.isLacking);
    further.push(...(objections ? [{ variant: { ...variant, objections }, rank: RANKS.form }] : []));
    for (let choice = 1; choice < choices; choice += 1) {
      further.push({ variant: { ...variant, choice } });
    }
    further.push(...options.map((option) => ({ variant: { ...variant, option } })));
  }

  // A form that checks its fields in its own code shows what it requires only by refusing.
  const same = after.screen.forms.find(({ shape }) => shape === form.shape);
  if (same && variant.fills !== "all" && variant.fills !== "texts" && (!ending || ending === "lacking")) {
    const invalid = same.fields.filter(({ isInvalid }) => isInvalid).map(({ name }) => name);
    const leading = variant.fills === "required" ? 1 : variant.fills + 1;
    const mayLead =
      leading < form.fields.length && leading <= MAX_LEADING_FIELDS && !form.fields[leading - 1]?.isRequired;
    if (invalid.length > 0 && !variant.alsoRequired) {
      further.push({ variant: { ...variant, alsoRequired: invalid }, rank: RANKS.form });
    } else if (mayLead) {
      further.push({ variant: { ...variant, fills: leading }, rank: RANKS.form });
    }
  }

  // A first save may add the row that a second one trips over.
  const adding = siblings.filter(({ trace }) => trace?.results.some((result) => result.startsWith("POST ")));
  const isLast = further.length === 0 && siblings.every(({ status }) => status !== "waiting");
  if (isLast && adding.length === 1 && same && !move.isAccountForm) {
    further.push({ variant: adding[0]?.variant, attempt: "again" });
  }
  return further;
}
