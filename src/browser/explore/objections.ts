// What a person would try next when a form turns them down: its own examples, the figure that it names, a choice from each row.
import type { Observation } from "../actor.ts";
import type { Field, Form } from "../observations.ts";

const MAX_FIGURE = 1_000_000;
const MAX_DIGITS = 20;
const MAX_LENGTH = 1000;
const FIGURES = /(?<![\p{L}\d])\d+([,. ]\d{3}\b)*/gu;

/** By a field's name, the figure that was named for it. */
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

/** Gives nothing if there is no other way to try. */
export function objectionsTo(
  form: Form,
  before: Observation,
  { screen }: Observation,
): Objections | undefined {
  const shown = screen.text.filter((line) => !before.screen.text.includes(line) && !/sample\d/i.test(line));
  const said = [screen.complaint ?? "", ...(screen.tone === "error" ? shown : [])];
  const invalid = screen.forms.flatMap(({ fields }) => fields).filter(({ isInvalid }) => isInvalid);
  const figures = form.fields.flatMap((field): [string, number][] => {
    const word = /\p{L}{3,}/u.exec(field.name)?.[0].toLowerCase();
    const about = said.filter((line) => word && line.toLowerCase().includes(word));
    const mayBeMeant =
      invalid.length > 0
        ? invalid.some(({ name }) => name === field.name)
        : /number|textarea/.test(field.type);
    const figure = field.kind === "text" ? figureIn(about) || figureIn(mayBeMeant ? said : []) : 0;
    return figure > 0 ? [[field.name, figure]] : [];
  });
  const hasOtherWay =
    figures.length + form.options.length > 0 ||
    form.fields.some((field) => field.hearsKeys || exampleFor(field, form));
  return hasOtherWay ? Object.fromEntries(figures) : undefined;
}

/** What to enter in place of the `usual` value. */
export function heeding(objections: Objections, field: Field, form: Form, usual: string): string {
  const figure = Object.hasOwn(objections, field.name) ? objections[field.name] : undefined;
  const example = exampleFor(field, form);
  if (example || !figure) {
    return example ?? usual;
  }
  if (field.type === "number") {
    return String(figure);
  }
  // So many digits do for a code, and for a text that must be so long.
  if (/^(text|tel)$/.test(field.type) && figure <= MAX_DIGITS) {
    return "9876543210".repeat(2).slice(0, figure);
  }
  return /^text/.test(field.type) && figure <= MAX_LENGTH ? `${usual.padEnd(figure, " and more")}.` : usual;
}
