// What a person would try next when a form turns them down: its own examples, the figure that it names, a choice from each row.
import type { Observation } from "../actor.ts";
import type { Field, Form } from "../observations.ts";

const MAX_FIGURE = 1_000_000;
const MAX_DIGITS = 20;
const MAX_LENGTH = 1000;
const FIGURES = /(?<![\p{L}\d])\d+([,. ]\d{3}\b)*/gu;
/** More than the bill that a till's button waits for. */
const PLENTY = 1000;
/** It isn't in the future, and is an adult's birthday. */
const LONG_AGO = "1990-05-14";
const ONLY_LETTERS = "Ann Sample";

/** For each field that was objected to, the figure that was named for it, or 0. */
export type Objections = Record<string, number>;

function figureIn(lines: string[]): number {
  const all = lines
    .flatMap((line) => line.match(FIGURES) ?? [])
    .map((text) => Number(text.replace(/\D/g, "")));
  return Math.max(0, ...all.filter((figure) => figure <= MAX_FIGURE));
}

/** The word that must be typed to go on, or an example with the marks that its form wants. */
function exampleFor({ kind, name, placeholder = "", type }: Field, { fields }: Form): string | undefined {
  if (kind !== "text" || !/^(text|tel)$/.test(type)) {
    return undefined;
  }
  if (/^[\d\s()+./-]{7,}$/.test(placeholder.replace(/[x#_]/gi, "0"))) {
    return placeholder.replace(/[x#_]/gi, "5");
  }
  const [, quoted, capitals] =
    /["“„«]([^"“”»]+)["“”»]|(?<!\p{L})(\p{Lu}{4,})(?!\p{L})/u.exec(`${name} ${placeholder}`) ?? [];
  return fields.filter(({ type: other }) => other === "text").length === 1 ? (quoted ?? capitals) : undefined;
}

/** `isHeldBack`: its button stayed disabled. Gives nothing if there is no other way to try. */
export function objectionsTo(
  form: Form,
  { before, after: { screen } }: { before: Observation; after: Observation },
  isHeldBack: boolean,
): Objections | undefined {
  const shown = screen.text.filter((line) => !before.screen.text.includes(line) && !/sample\d/i.test(line));
  const said = [screen.complaint ?? "", ...(screen.tone === "error" ? shown : [])];
  const invalid = screen.forms.flatMap(({ fields }) => fields).filter(({ isInvalid }) => isInvalid);
  const figures = form.fields.flatMap(({ kind, type, name }): [string, number][] => {
    const words = name.toLowerCase().match(/\p{L}{3,}/gu) ?? [];
    const about = said.filter((line) => words.some((word) => line.toLowerCase().includes(word)));
    const isInvalid = invalid.some((field) => field.name === name);
    const mayBeMeant = isInvalid || (invalid.length === 0 && /number|textarea/.test(type));
    const figure =
      figureIn(about) || figureIn(mayBeMeant ? said : []) || (isHeldBack && type === "number" ? PLENTY : 0);
    const hasOtherValue = figure > 0 || (/^(text|date)$/.test(type) && (isInvalid || about.length > 0));
    return kind === "text" && hasOtherValue ? [[name, figure]] : [];
  });
  const hasOtherWay =
    figures.length + form.options.length + form.tabs.length > 0 ||
    form.fields.some((field) => field.hearsKeys || exampleFor(field, form));
  return hasOtherWay ? Object.fromEntries(figures) : undefined;
}

/** What to enter in place of the `usual` value. */
export function heeding(objections: Objections, field: Field, form: Form, usual: string): string {
  const { name, type, placeholder = "" } = field;
  const figure = Object.hasOwn(objections, name) ? objections[name] : undefined;
  const example = exampleFor(field, form);
  if (example || figure === undefined) {
    return example ?? usual;
  }
  if (type === "number" || type === "date") {
    return type === "date" ? LONG_AGO : String(figure);
  }
  if (figure === 0) {
    return /\S*\d\S*$/.exec(placeholder)?.[0] ?? ONLY_LETTERS;
  }
  // So many digits do for a code, and for a text that must be so long.
  if (/^(text|tel)$/.test(type) && figure <= MAX_DIGITS) {
    return "9876543210".repeat(2).slice(0, figure);
  }
  return /^text/.test(type) && figure <= MAX_LENGTH ? `${usual.padEnd(figure, " and more")}.` : usual;
}
