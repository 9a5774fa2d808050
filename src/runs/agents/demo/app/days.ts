/** A local calendar day as YYYY-MM-DD, counted back from today. */
export function daysAgo(count: number): string {
  const date = new Date();
  date.setDate(date.getDate() - count);
  return date.toLocaleDateString("sv-SE");
}

export function lastSevenDays(): string[] {
  return [6, 5, 4, 3, 2, 1, 0].map(daysAgo);
}

export function weekday(day: string, length: "narrow" | "long"): string {
  return new Date(`${day}T12:00`).toLocaleDateString(undefined, { weekday: length });
}

/** A streak lives until the end of today, ticked or not. */
export function streakOf(days: string[]): number {
  const start = days.includes(daysAgo(0)) ? 0 : 1;
  let length = 0;
  while (days.includes(daysAgo(start + length))) {
    length += 1;
  }
  return length;
}
