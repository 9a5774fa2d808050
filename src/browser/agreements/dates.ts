// The date that was typed is the date that is stored and shown, east and west of UTC.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { type Agreement, fillsIn, formOf, MARK, moveOf, type Scene, sentIn, textOf } from "./agreement.ts";

const DAY_MS = 86_400_000;
const DATE = /^\d{4}-\d\d-\d\d$/;
const DATES = /(?<!\d)\d{4}-\d\d-\d\d/g;
const DATES_ALONE = /(?<!\d)\d{4}-\d\d-\d\d(?=")/g;
/** Each zone gets dates of its own, on weekdays that no other record has or lies next to. */
const ZONES = [
  { name: "America/Los_Angeles", side: "West", days: 3 },
  { name: "Asia/Tokyo", side: "East", days: 10 },
];
const LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs tr ru uk el ro hu id vi ar he hi th".split(" ");

const shifted = (date: string, days: number): string =>
  new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

const daysBetween = (one: string, other: string): number =>
  Math.round((Date.parse(one) - Date.parse(other)) / DAY_MS);

/** Whether the text has this day and month together, in figures or with the month's name in a common language. */
export function showsDate(text: string, date: string): boolean {
  const time = new Date(date);
  const options = { month: "short", day: "numeric", timeZone: "UTC", calendar: "gregory" } as const;
  const names = LANGUAGES.flatMap((language) => {
    const month = new Intl.DateTimeFormat(language, options)
      .formatToParts(time)
      .find(({ type }) => type === "month");
    return /^\p{L}{3}/u.exec(month?.value.toLowerCase() ?? "") ?? [];
  });
  const [day, month] = [time.getUTCDate(), time.getUTCMonth() + 1].map(
    (number) => `(?<!\\d)0?${number}(?!\\d)`,
  );
  const name = `(?<!\\p{L})(${[...new Set(names)].join("|")})`;
  const forms = [
    `${month}[./月월-]\\s?${day}`,
    `${day}[./-]\\s?${month}`,
    `${day}\\p{L}{0,2}\\.?\\s(\\p{L}{2}\\s)?${name}`,
    `${name}\\p{L}*\\.?\\s${day}`,
  ];
  return new RegExp(forms.join("|"), "u").test(text.toLowerCase());
}

/** The dates that the move entered: in a date field, or by the day of a calendar, which only the request spells out. */
function datesEntered({ steps, after }: Scene): { typed: string[]; picked: string[] } {
  const values = fillsIn(steps).map((step) => step.with);
  const typed = values.filter((value) => DATE.test(value));
  const labels = values.filter((value) => !value.match(MARK) && !value.match(DATES));
  const today = new Date().toISOString().slice(0, 10);
  const isPicked = (date: string) =>
    Math.abs(daysBetween(date, today)) > 1 &&
    labels.some((label) => label.match(/\d+/g)?.includes(String(Number(date.slice(8)))));
  return { typed, picked: typed.length > 0 ? [] : (sentIn(after).match(DATES) ?? []).filter(isPicked) };
}

type Comparison = { dates: string[]; neighbours: string[] };

function storedOff({ dates, neighbours }: Comparison, after: Observation): string | undefined {
  const sent = sentIn(after);
  const alone: string[] = sent.match(DATES_ALONE) ?? [];
  return dates.some((date) => !sent.includes(date))
    ? neighbours.find((date) => alone.includes(date))
    : undefined;
}

function shownOff({ dates, neighbours }: Comparison, after: Observation): string | undefined {
  const text = textOf(after);
  return dates.some((date) => !showsDate(text, date))
    ? neighbours.find((date) => showsDate(text, date))
    : undefined;
}

export const dateKeepsItsDay: Agreement = {
  name: "date keeps its day",
  subjects(scene) {
    const { typed, picked } = datesEntered(scene);
    const isUsed = (date: string) =>
      sentIn(scene.after).includes(date) || showsDate(textOf(scene.after), date);
    const isRefused = scene.after.traffic.wasRefused;
    return !isRefused && [...typed, ...picked].some(isUsed) ? [moveOf(scene)] : [];
  },
  async test(_, scene, probe) {
    const { typed, picked } = datesEntered(scene);
    const original = [...typed, ...picked];
    const around = (dates: string[]) =>
      dates
        .flatMap((date) => [shifted(date, -1), shifted(date, 1)])
        .filter(
          (date) => !dates.includes(date) && original.every((other) => daysBetween(date, other) % 7 !== 0),
        );
    // In UTC no app is off by accident, so what it sends and shows there is what it means to.
    const inUtc = { dates: original, neighbours: around(original) };
    const sendsDates = original.every((date) => sentIn(scene.after).includes(date));
    const showsDates = original.every((date) => showsDate(textOf(scene.after), date));
    const means = (text: string) =>
      inUtc.neighbours.some((date) => text.includes(date) || showsDate(text, date));

    for (const [index, { name, side, days }] of ZONES.entries()) {
      const dates = [...typed.map((date) => shifted(date, days)), ...picked];
      const comparison = { dates, neighbours: around(dates) };
      const enter = (step: Step): Step =>
        "fill" in step
          ? {
              ...step,
              with: DATE.test(step.with)
                ? shifted(step.with, days)
                : step.with.replace(MARK, `$&${"we"[index]}`),
            }
          : step;
      const after = await probe([{ time_zone: name }, ...scene.way, ...scene.steps.map(enter)], {
        isTelling: true,
      });
      await probe([{ time_zone: "UTC" }]);
      const isSound = after && after.findings.length === 0 && !after.traffic.wasRefused;
      const stored = isSound && sendsDates && !means(sentIn(scene.after)) && storedOff(comparison, after);
      const shown = isSound && showsDates && !means(textOf(scene.after)) && shownOff(comparison, after);
      if (stored || shown) {
        const cure = stored
          ? "Send the field's own YYYY-MM-DD text, and not one made with toISOString()"
          : 'Keep a date as YYYY-MM-DD, and read it as local time, as in new Date(date + "T00:00")';
        return {
          message: `${side} of UTC the date ${dates[0]} is ${stored ? "stored" : "shown"} a day off. ${cure}.`,
          places: formOf(scene)?.places,
        };
      }
    }
    return undefined;
  },
};
