// The ways in which a form is filled in.
import type { Action } from "../actor.ts";
import type { Field, Form, Named } from "../observations.ts";
import { heeding, type Objections } from "./objections.ts";
import { EMAIL, valueFor } from "./values.ts";

export const MAX_CHOICES = 12;

export type Variant = {
  /** In a form that doesn't mark what it requires, a number fills that many from the top, and `texts` all but numbers and dates. */
  fills: "all" | "required" | "texts" | number;
  /** The names of fields that the form turned out to require. */
  alsoRequired?: string[];
  /** The place of the choice to take in every select and group of radio buttons. */
  choice: number;
  /** A button to click before submitting, such as one of a row of time slots. */
  option?: Named;
  /** The form turned down the usual values. */
  objections?: Objections;
  /** Enter, if there is none. */
  submit?: Named;
  /** Whose address an account form gets, if not the member's. */
  email?: string;
  /** An account form gets an address that nobody has. */
  isForOther?: boolean;
  /** The link that it mails is opened. */
  opensMail?: boolean;
};

export const clickOn = ({ name, nth }: Named): Action => (nth ? { click: name, nth } : { click: name });

export const isEmail = ({ type, hints }: Field): boolean => /email/.test(`${type} ${hints}`);

export function isAccountForm({ fields }: Form): boolean {
  return fields.some(({ type }) => type === "password") || (fields.length <= 2 && fields.some(isEmail));
}

export function isSignIn({ fields }: Form): boolean {
  const [first, second, ...more] = fields.filter(({ kind }) => kind === "text");
  return first?.type !== "password" && second?.type === "password" && more.length === 0;
}

/** Left empty, it gives a text that its column can't take. */
const isFigure = ({ type }: Field): boolean => /^(number|date|time)/.test(type);

/** The ways to send the form with fields left empty. */
export function sparseVariants({ fields }: Form, submit?: Named): Variant[] {
  const hasOptional = fields.some((field) => !field.isRequired && (field.kind !== "choice" || field.isEmpty));
  const marksNothing = fields.some(isFigure) && !fields.some(({ isRequired }) => isRequired);
  return [
    ...(hasOptional ? [{ fills: "required" as const, choice: 0, submit }] : []),
    ...(marksNothing ? [{ fills: "texts" as const, choice: 0, submit }] : []),
  ];
}

export function firstVariants(form: Form): Variant[] {
  const [submit, ...otherSubmits] = form.submits;
  const hasOneLine =
    form.fields.filter(({ kind, type }) => kind === "text" && type !== "textarea").length === 1;
  return [
    { fills: "all", choice: 0, submit },
    ...sparseVariants(form, submit),
    ...otherSubmits.map((other) => ({ fills: "all" as const, choice: 0, submit: other })),
    ...(submit && !form.isReal && hasOneLine ? [{ fills: "all" as const, choice: 0 }] : []),
  ];
}

export function entryFor(field: Field, value: string | number): Action {
  const nth = field.nth && { nth: field.nth };
  return field.kind === "file"
    ? { upload: field.name, ...nth }
    : ({ fill: field.name, with: value, ...nth } as Action);
}

/** What to enter in these fields of the form. */
export function entries(form: Form, fields: Field[], variant: Variant, round: number): Action[] {
  const { fills, choice, alsoRequired = [], email = EMAIL, isForOther, objections } = variant;
  return fields.flatMap((field) => {
    const isWanted =
      fills === "all" ||
      field.isRequired ||
      alsoRequired.includes(field.name) ||
      (fills === "texts" ? !isFigure(field) : fills !== "required" && form.fields.indexOf(field) < fills);
    if (!isWanted) {
      const isClearable =
        !field.isEmpty && ["text", "toggle"].includes(field.kind) && !/range|color/.test(field.type);
      return isClearable ? [entryFor(field, field.kind === "toggle" ? "false" : "")] : [];
    }
    if (field.kind !== "text") {
      return [entryFor(field, field.kind === "choice" ? choice : "true")];
    }
    // Each text gets a mark of its own, by which its column is found.
    const sortOf = ({ type }: Field) => type.replace("textarea", "text");
    const alike = form.fields.filter((one) => one.kind === "text" && sortOf(one) === sortOf(field));
    const place = alike.indexOf(field);
    const usual = valueFor(field, {
      round,
      place,
      email: isAccountForm(form) && !isForOther ? email : undefined,
    });
    return [entryFor(field, objections ? heeding(objections, field, form, usual) : usual)];
  });
}

/** One from each row of options that filling in brought up. One from every row, if the form wants more. */
export function optionClicks(before: Form, form: Form, wantsMore: boolean, round: number): Action[] {
  const known = [...before.submits, ...before.otherButtons, ...before.options.flat()].map(({ name }) => name);
  return form.options
    .map((row) => row.filter(({ name }) => wantsMore || !known.includes(name)))
    .flatMap((row) => (row.length > 1 ? [clickOn(row[round % row.length] as Named)] : []));
}

export function radioClicks({ radios }: Form, { choice }: Variant): Action[] {
  return radios.map((group) => clickOn(group[choice % group.length] as Named));
}
