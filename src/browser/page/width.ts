import type { Overflow } from "../observations.ts";
import { all, ancestorsOf, placesOf } from "./elements.ts";

const clips = (element: Element): boolean => getComputedStyle(element).overflowX !== "visible";
/** Such a box, a toast for one, can stick out without adding to what scrolls. */
const isFixed = (element: Element): boolean => getComputedStyle(element).position === "fixed";

/** What makes the page scroll sideways, if it does. */
export function findOverflow(): Overflow | undefined {
  const root = document.documentElement;
  const { scrollWidth, clientWidth } = root;
  const overflow = [root, document.body]
    .map((box) => getComputedStyle(box).overflowX)
    .find((value) => value !== "visible");
  if (scrollWidth <= clientWidth + 1 || overflow === "hidden" || overflow === "clip") {
    return undefined;
  }
  const sticksOut = (element: Element) => {
    const { left, right } = element.getBoundingClientRect();
    return Math.max(right + scrollX, clientWidth - left - scrollX) > clientWidth + 1;
  };
  const outside = all("body *").filter(
    (element) =>
      sticksOut(element) &&
      !ancestorsOf(element).some(isFixed) &&
      !ancestorsOf(element.parentElement).slice(0, -2).some(clips),
  );
  const culprit =
    outside[0] ?? all("body *").findLast((box) => box.scrollWidth > clientWidth) ?? document.body;
  const classes = culprit.getAttribute("class");
  return {
    width: scrollWidth,
    element: `<${culprit.localName}${classes ? ` class="${classes.slice(0, 120)}"` : ""}>`,
    places: placesOf(culprit),
  };
}
