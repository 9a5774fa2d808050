// Times of day, as a field holds them and as a page shows them.
const HOUR_MS = 3_600_000;
const TIME = /(?<=^|^\d{4}-\d\d-\d\dT)(\d\d):\d\d$/;
const SHOWN = /(?<![\d:])(\d\d?)[:h](\d\d)(?!\d)(?::\d\d)?\s?(?:([ap])\.?\s?m(?!\p{L}))?/giu;
/** A page that names a zone means the time as it stands. */
const ZONE = /\b(utc|gmt)\b|\d:\d\d(\.\d+)?(z|\+00)/i;

export const timesIn = (values: string[]): string[] => values.flatMap((value) => TIME.exec(value)?.[0] ?? []);

export const withMinutes = (value: string, minutes: string): string => value.replace(TIME, `$1:${minutes}`);

const later = (time: string, hours: number): string =>
  `${String((Number(time.slice(0, 2)) + hours + 24) % 24).padStart(2, "0")}${time.slice(2)}`;

/** On a clock of 24 hours, or of 12 with or without its half. */
export function showsTime(text: string, time: string): boolean {
  const [hour = 0, minute] = time.split(":").map(Number);
  return [...text.matchAll(SHOWN)].some(([, hours, minutes, half]) => {
    const isHour = half
      ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) === hour
      : [hour, hour % 12 || 12].includes(Number(hours));
    return isHour && Number(minutes) === minute;
  });
}

/** In words, if one of the times is gone from the text, and stands there moved by the zone's hours. */
export function timeOff(text: string, times: string[], hours: number[]): string | undefined {
  const [off] = times
    .filter((time) => !ZONE.test(text) && !showsTime(text, time))
    .flatMap((time) =>
      hours
        .flatMap((count) => [later(time, count), later(time, -count)])
        .filter((other) => showsTime(text, other))
        .map(
          (other) =>
            `the time ${time} is shown as ${other}. Send new Date(text).toISOString(), and show it in local time`,
        ),
    );
  return off;
}

/** Of two values of a field for a date, with or without its time. */
export function isMoved(typed: string, value: string, hours: number[]): boolean {
  const instant = (text: string) =>
    /^\d{4}-\d\d-\d\d(T|$)/.test(text) ? Date.parse(text.includes("T") ? `${text}Z` : text) : Number.NaN;
  return hours.includes(Math.abs(instant(typed) - instant(value)) / HOUR_MS);
}
