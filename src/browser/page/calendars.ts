// Calendars that stand open in a page.
import { isDisabled } from "./elements.ts";

export const DAYS = "[role=gridcell] button,button[role=gridcell]";
const WEEK = 7;

/** The last in the middle of a week, since it is the least likely to be past or a day off. */
export function daysToChoose(elements: HTMLElement[]): HTMLElement[] {
  const cells = elements.filter((element) => element.matches(DAYS));
  const isMidweek = (day: HTMLElement) => [2, 3, 4].includes(day.closest("td")?.cellIndex ?? -1);
  return [...Map.groupBy(cells, (cell) => cell.closest("[role=grid]"))].flatMap(([grid, days]) => {
    const isCalendar =
      days.length >= 4 * WEEK && days.every(({ textContent }) => /^\s*\d\d?(?!\d)/.test(textContent ?? ""));
    const free = days.filter((day) => !isDisabled(day));
    return isCalendar && !grid?.querySelector("[aria-selected=true]")
      ? (free.findLast(isMidweek) ?? free.at(-1) ?? [])
      : [];
  });
}
