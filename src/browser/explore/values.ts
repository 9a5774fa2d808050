// What the explorer types. A field's type and attributes decide, and never the language of its label.
import RandExp from "randexp";
import { SAMPLE_PASSWORD as PASSWORD, sampleAddress } from "../../api/journeys.ts";
import type { Field } from "../observations.ts";

export const EMAIL = sampleAddress("ann");
const DAY_MS = 86_400_000;
/** For a field that takes decimals. A hundred times 2.3 is no whole number in floating point. */
const FRACTION = 0.3;

/** `round` makes each submission differ. `place` counts the form's fields of this type, so an end follows its start. */
export type Occasion = { round: number; place: number; email?: string };

function fits(text: string, { pattern, minLength, maxLength }: Field): boolean {
  const isLongEnough = text.length >= minLength && text.length <= maxLength;
  try {
    return isLongEnough && (!pattern || new RegExp(`^(?:${pattern})$`, "v").test(text));
  } catch {
    // The browser ignores a pattern that doesn't compile.
    return isLongEnough;
  }
}

function matching(field: Field, round: number): string[] {
  try {
    const generator = new RandExp(field.pattern ?? "");
    generator.max = Math.max(8, field.minLength);
    generator.randInt = (from, to) => Math.min(to, from + (round % 3));
    const short = generator.gen();
    generator.randInt = (_, to) => to;
    return [short, generator.gen()];
  } catch {
    return [];
  }
}

function within(value: string, { min, max }: Field): string {
  return (min && value < min ? min : undefined) ?? (max && value > max ? max : value);
}

function numberFor({ min, max, step }: Field, { place }: Occasion): string {
  const size = Number(step) || 1;
  const base = Number(min) || 0;
  const fraction = step === "any" || size < 1 ? FRACTION : 0;
  const count = Math.ceil((2 + place + fraction - base) / size - 1e-6);
  const wanted =
    step === "any"
      ? Math.max(base, 2) + place + fraction
      : base + size * Math.max(count, base > 0 ? place : 1);
  return String(
    Number((max && wanted > Number(max) ? Math.min(Number(max), Math.max(base, 1)) : wanted).toFixed(4)),
  );
}

/** A weekday of next week, or a birthday. */
function dateFor(field: Field, { round, place }: Occasion): string {
  const today = new Date();
  const days = 8 - today.getUTCDay() + 7 * (round % 4) + place;
  const date = /bday|birth|dob/.test(field.hints) ? new Date("1990-05-14") : new Date(+today + days * DAY_MS);
  return date.toISOString().slice(0, 10);
}

function candidatesFor(field: Field, occasion: Occasion): string[] {
  const { round, place, email } = occasion;
  const sign = `${field.type} ${field.hints}`;
  // Mapbox GL throws on a token that starts as the sample words do.
  if (/mapbox|\bpk\./i.test(`${sign} ${field.placeholder}`)) {
    return [`pk.sample${round}`];
  }
  if (field.type === "password" || /-password/.test(sign)) {
    return [PASSWORD, PASSWORD.repeat(2), PASSWORD.slice(-8), "424242", "4242"];
  }
  if (/e-?mail/.test(sign) || /^\S+@\S+\.\w+$/.test(field.placeholder ?? "")) {
    return [email ?? `guest${round}@example.com`];
  }
  if (/url|website/.test(sign) || /^https?:/.test(field.placeholder ?? "")) {
    return [`https://example.com/${round}`];
  }
  // Its own example has the country's code and length.
  const example = (field.placeholder ?? "").replace(/[\s().-]/g, "").replace(/[x#_]/gi, "5");
  if (/^\+?\d{7,}$/.test(example) && !/^[\d.,]*[.,]\d\d$|-\d\d-/.test(field.placeholder ?? "")) {
    return [example.slice(0, -2) + String(round % 100).padStart(2, "0")];
  }
  if (/\btel\b|phone/.test(sign)) {
    return [`+1202555010${round % 10}`, `202555010${round % 10}`];
  }
  if (/postal|zip/.test(sign)) {
    return ["12345"];
  }
  const [, separator] = /^\D{0,4}\d+([.,])\d\d$/.exec(field.placeholder ?? "") ?? [];
  if (separator) {
    return [(2 + place + FRACTION).toFixed(2).replace(".", separator)];
  }
  if (/numeric|decimal/.test(sign) || /^[\d.,]+$/.test(field.placeholder ?? "")) {
    return [String(2 + place), "1234567890".slice(0, Math.max(4, field.minLength))];
  }
  const word = `sample${round}${"abcdefghijklmnopqrstuvwxyz"[place % 26]}`;
  const text =
    field.type === "textarea" ? `${word} is a short text that was written to try this form.` : word;
  return [
    text,
    text.padEnd(field.minLength, " and more").trim().padEnd(field.minLength, "x"),
    word.slice(-field.maxLength),
  ];
}

export function valueFor(field: Field, occasion: Occasion): string {
  const time = `${10 + (occasion.place % 10)}:00`;
  switch (field.type) {
    case "number":
    case "range":
      return numberFor(field, occasion);
    case "date":
      return within(dateFor(field, occasion), field);
    case "datetime-local":
      return within(`${dateFor(field, occasion)}T${time}`, field);
    case "month":
      return within(dateFor(field, occasion).slice(0, 7), field);
    case "week":
      return within(`${new Date().getUTCFullYear() + 1}-W${10 + occasion.place}`, field);
    case "time":
      return within(time, field);
    case "color":
      return "#336699";
    default: {
      const own = candidatesFor(field, occasion);
      const others = field.pattern ? [field.placeholder ?? "", ...matching(field, occasion.round)] : [];
      return [...own, ...others].find((text) => text && fits(text, field)) ?? (own[0] as string);
    }
  }
}
