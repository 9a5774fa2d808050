// Calendars that stand open in a page.
import { isDisabled } from "./elements.ts";

export const DAYS = "[role=gridcell] button,button[role=gridcell]";
const WEEK = 7;

/** The days of each calendar that can be chosen. */
function calendarsIn(elements: HTMLElement[]): HTMLElement[][] {
  const cells = elements.filter((element) => element.matches(DAYS));
  const isDay = ({ textContent }: HTMLElement) => /^\s*\d\d?(?!\d)/.test(textContent ?? "");
  return [...Map.groupBy(cells, (cell) => cell.closest("[role=grid]")).values()]
    .filter((days) => days.length >= 4 * WEEK && days.every(isDay))
    .map((days) => days.filter((day) => !isDisabled(day)));
}

/** The last in the middle of a week, since it is the least likely to be past or a day off. */
const safest = (days: HTMLElement[]): HTMLElement | undefined =>
  days.findLast((day) => [2, 3, 4].includes(day.closest("td")?.cellIndex ?? -1)) ?? days.at(-1);

export function daysToChoose(elements: HTMLElement[]): HTMLElement[] {
  return calendarsIn(elements)
    .filter(([first]) => !first?.closest("[role=grid]")?.querySelector("[aria-selected=true]"))
    .flatMap((days) => safest(days) ?? []);
}

/** Gives each day its look, or none if a like one stands for it. Today, or one with a booking, looks different. */
export function looksOfDays(elements: HTMLElement[]): Map<HTMLElement, string | undefined> {
  const lookOf = (day: HTMLElement) =>
    `${day.className} ${day.parentElement?.className} ${day.style.cssText} ${day.querySelectorAll("*").length}`;
  return new Map(
    calendarsIn(elements)
      .flatMap((days) => [...Map.groupBy(days, lookOf)])
      .flatMap(([look, alike]) =>
        alike.map((day) => [day, day === safest(alike) ? look : undefined] as const),
      ),
  );
}
