// A page that draws a header or a footer of its own, inside a layout that has one.
import { all, DIALOGS, isVisible, tidy } from "./elements.ts";

const MIN_TEXT = 12;

function pageWide(selector: string): HTMLElement[] {
  return all(selector).filter(
    (one) =>
      isVisible(one) &&
      one.offsetWidth > innerWidth * 0.7 &&
      !one.parentElement?.closest(`${selector},article,li,${DIALOGS}`),
  );
}

/** The first of two that stand apart and say the same, or that each have the copyright line. */
export function findDoubled(): HTMLElement | undefined {
  const areTwins = (one: HTMLElement, other: HTMLElement) => {
    const [first = "", second = ""] = [one, other].map(({ textContent }) => tidy(textContent));
    const isSame =
      (first === second && first.length >= MIN_TEXT && one.querySelector("a,button")) ||
      (first.includes("©") && second.includes("©"));
    return isSame && Math.abs(one.getBoundingClientRect().top - other.getBoundingClientRect().top) > 1;
  };
  return ["header", "footer"]
    .map(pageWide)
    .flatMap((parts) => parts.filter((one) => parts.some((other) => areTwins(one, other))))[0];
}
