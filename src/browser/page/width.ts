// What makes a page scroll sideways.
import type { LayoutFault } from "../observations.ts";
import { all, ancestorsOf, isFixed, markupOf } from "./elements.ts";

const clips = (element: Element): boolean => getComputedStyle(element).overflowX !== "visible";

export function findOverflow(): LayoutFault | undefined {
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
  // A fixed box, a toast for one, can stick out without adding to what scrolls.
  const outside = all("body *").filter(
    (element) =>
      sticksOut(element) &&
      !ancestorsOf(element).some(isFixed) &&
      !ancestorsOf(element.parentElement).slice(0, -2).some(clips),
  );
  const culprit =
    outside[0] ?? all("body *").findLast((box) => box.scrollWidth > clientWidth) ?? document.body;
  return { cause: "wide", windowWidth: innerWidth, pageWidth: scrollWidth, ...markupOf(culprit) };
}
