// The date and time that were typed are those that are stored and shown, east and west of UTC.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import {
  type Agreement,
  fieldsIn,
  fillsIn,
  formOf,
  MARK,
  marksIn,
  moveOf,
  type Probe,
  type Scene,
  sentIn,
  textOf,
} from "./agreement.ts";
import { isMoved, showsTime, timeOff, timesIn, withMinutes } from "./times.ts";

const DAY_MS = 86_400_000;
const DATE = /^\d{4}-\d\d-\d\d$/;
const DATES = /(?<!\d)\d{4}-\d\d-\d\d/g;
const DATES_ALONE = /(?<!\d)\d{4}-\d\d-\d\d(?=")/g;
/** Each zone gets minutes and dates of its own, on weekdays that no other record has or lies next to. */
const ZONES = [
  { name: "America/Los_Angeles", side: "West", days: 3, minutes: "15", hours: [7, 8] },
  { name: "Asia/Tokyo", side: "East", days: 10, minutes: "45", hours: [9] },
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
function datesEntered(scene: Scene): { typed: string[]; picked: string[] } {
  const { steps, after } = scene;
  const days = formOf(scene)?.days.map(({ name }) => name) ?? [];
  const values = [...fillsIn(steps).map((step) => step.with), ...days];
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

/** The times of day that were entered with a date, and that the page then shows. */
function timesShown(scene: Scene): string[] {
  const values = fillsIn(scene.steps).map((step) => step.with);
  const isDated = values.some((value) => value.match(DATES)) || datesEntered(scene).picked.length > 0;
  return isDated ? timesIn(values).filter((time) => showsTime(textOf(scene.after), time)) : [];
}

/** The form opened with a record's date, so it can be opened again to read it back. */
const editsDate = ({ after }: Scene): boolean =>
  after.traffic.writes.length > 0 && after.entered.some(({ from }) => /^\d{4}-\d\d-\d\d/.test(from));

/** Each further save would move it again. A mark shows that the form is the same record's. */
function readBackOff(steps: Step[], reopened: Observation, hours: number[]): string | undefined {
  const [fills, fields] = [fillsIn(steps), fieldsIn(reopened)];
  const marks = fields.flatMap(({ value }) => marksIn(value));
  const isSameRecord = fills.some((step) => marksIn(step.with).some((mark) => marks.includes(mark)));
  const off = fills.flatMap(({ fill, nth, with: typed }) => {
    const { value = "" } = fields.find((field) => field.name === fill && field.nth === nth) ?? {};
    return isMoved(typed, value, DATE.test(typed) ? [24] : hours)
      ? `"${fill}" is saved as ${typed}, and the form then opens with ${value}. Fill the field with the local date and time, and not with a part of toISOString()`
      : [];
  });
  return isSameRecord ? off[0] : undefined;
}

type Zone = (typeof ZONES)[number];

function stepsIn({ steps }: Scene, { side, days, minutes }: Zone): Step[] {
  const retyped = (text: string) =>
    DATE.test(text) || timesIn([text]).length > 0
      ? withMinutes(
          text.replace(DATES, (date) => shifted(date, days)),
          minutes,
        )
      : text.replace(MARK, `$&${side.charAt(0).toLowerCase()}`);
  return steps.map((step) => ("fill" in step ? { ...step, with: retyped(step.with) } : step));
}

function dayOff(scene: Scene, { days }: Zone, after: Observation): string | undefined {
  const { typed, picked } = datesEntered(scene);
  const original = [...typed, ...picked];
  const around = (dates: string[]) =>
    dates
      .flatMap((date) => [shifted(date, -1), shifted(date, 1)])
      .filter(
        (date) => !dates.includes(date) && original.every((other) => daysBetween(date, other) % 7 !== 0),
      );
  const dates = [...typed.map((date) => shifted(date, days)), ...picked];
  const comparison = { dates, neighbours: around(dates) };
  // In UTC no app is off by accident, so what it sends and shows there is what it means to.
  const [sent, shown] = [sentIn(scene.after), textOf(scene.after)];
  const means = (text: string) =>
    around(original).some((date) => text.includes(date) || showsDate(text, date));
  if (original.every((date) => sent.includes(date)) && !means(sent) && storedOff(comparison, after)) {
    return `the date ${dates[0]} is stored a day off. Send the field's own YYYY-MM-DD text, and not one made with toISOString()`;
  }
  if (original.every((date) => showsDate(shown, date)) && !means(shown) && shownOff(comparison, after)) {
    return `the date ${dates[0]} is shown a day off. Keep a date as YYYY-MM-DD, and read it as local time, as in new Date(date + "T00:00")`;
  }
  return undefined;
}

async function offIn(zone: Zone, scene: Scene, probe: Probe): Promise<string | undefined> {
  const steps = stepsIn(scene, zone);
  const after = await probe([{ time_zone: zone.name }, ...scene.way, ...steps], { isTelling: true });
  if (!after || after.findings.length > 0 || after.traffic.wasRefused) {
    return undefined;
  }
  const times = timesShown(scene).map((time) => withMinutes(time, zone.minutes));
  const off = dayOff(scene, zone, after) ?? timeOff(textOf(after), times, zone.hours);
  const reopened = !off && editsDate(scene) ? await probe(scene.way) : undefined;
  return reopened ? readBackOff(steps, reopened, zone.hours) : off;
}

export const dateKeepsItsDay: Agreement = {
  name: "date keeps its day",
  subjects(scene) {
    const { typed, picked } = datesEntered(scene);
    const isUsed = (date: string) =>
      sentIn(scene.after).includes(date) || showsDate(textOf(scene.after), date);
    const hasDate = [...typed, ...picked].some(isUsed) || timesShown(scene).length > 0 || editsDate(scene);
    return hasDate && !scene.after.traffic.wasRefused ? [moveOf(scene)] : [];
  },
  async test(_, scene, probe) {
    for (const zone of ZONES) {
      const off = await offIn(zone, scene, probe);
      await probe([{ time_zone: "UTC" }]);
      if (off) {
        return { message: `${zone.side} of UTC ${off}.`, places: formOf(scene)?.places };
      }
    }
    return undefined;
  },
};
