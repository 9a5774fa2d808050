// Controls that no scrolling brings to a finger or a mouse. Each function gives the element that is to blame.
import { all, ancestorsOf, DIALOGS, findCover, isFixed } from "./elements.ts";

/** In pixels. A control of which so much shows can be pressed. */
const ENOUGH = 16;
const MIN_LINKS_IN_BAR = 3;

type Stretch = [start: number, end: number];

const across = (element: Element): Stretch => {
  const { left, right } = element.getBoundingClientRect();
  return [left, right];
};
const down = (element: Element): Stretch => {
  const { top, bottom } = element.getBoundingClientRect();
  return [top, bottom];
};
const shared = (one: Stretch, other: Stretch): number =>
  Math.min(one[1], other[1]) - Math.max(one[0], other[0]);
const isOutside = (control: Stretch, room: Stretch): boolean =>
  shared(control, room) < Math.min(ENOUGH, (control[1] - control[0]) / 3);

const scrolls = (overflow: string): boolean => overflow === "auto" || overflow === "scroll";
const hides = (overflow: string): boolean => overflow === "hidden" || overflow === "clip";

/** Slides and drawers are put out of sight on purpose, and this is how. */
function isMoved(element: Element): boolean {
  const { transform, translate, position, marginLeft } = getComputedStyle(element);
  const isPulledOut = Number.parseFloat(marginLeft) < -innerWidth / 4;
  return transform !== "none" || translate !== "none" || position === "absolute" || isPulledOut;
}

/** Without `body` and `html`, whose overflow is the window's. */
const boxesAround = (control: Element): HTMLElement[] => ancestorsOf(control.parentElement).slice(0, -2);

/** It lies beyond the side of the screen, or of a box that hides the rest. The page doesn't scroll sideways. */
export function cutAtSideBy(control: HTMLElement): HTMLElement | undefined {
  const screen: Stretch = [0, innerWidth];
  const blame = (box: HTMLElement) => (shared(across(box), screen) >= innerWidth / 2 ? box : undefined);
  if (isMoved(control) || isFixed(control)) {
    return undefined;
  }
  for (const box of boxesAround(control)) {
    const { overflowX, textOverflow } = getComputedStyle(box);
    if (scrolls(overflowX) || textOverflow === "ellipsis") {
      return undefined;
    }
    if (hides(overflowX) && isOutside(across(control), across(box))) {
      return box.clientHeight > 0 ? blame(box) : undefined;
    }
    if (isFixed(box)) {
      return isOutside(across(control), screen) ? blame(box) : undefined;
    }
    if (isMoved(box)) {
      return undefined;
    }
  }
  const boxes = isOutside(across(control), screen) ? boxesAround(control) : [];
  return boxes.find(blame);
}

/** It lies above or below what a dialog shows, and the dialog doesn't scroll there. */
export function cutInDialogBy(control: HTMLElement): HTMLElement | undefined {
  const boxes = boxesAround(control);
  const layer = boxes.find(isFixed);
  if (!layer || !(control.closest(DIALOGS) || layer === findCover())) {
    return undefined;
  }
  const inLayer = boxes.slice(0, boxes.indexOf(layer) + 1);
  const fillsScreen = (box: HTMLElement) => shared(down(box), [0, innerHeight]) >= innerHeight / 2;
  for (const box of inLayer) {
    const { overflowY } = getComputedStyle(box);
    const [top] = down(box);
    if (scrolls(overflowY) && box.scrollHeight > box.clientHeight) {
      // What is centred in a box that is too short sticks out at the top too, where scrolling doesn't go.
      const isAbove = isOutside(down(control), [top - box.scrollTop, Number.POSITIVE_INFINITY]);
      const startsAtTop = getComputedStyle(box).flexDirection !== "column-reverse";
      return isAbove && startsAtTop && box === layer ? inLayer.at(-2) : undefined;
    }
    if (hides(overflowY) && isOutside(down(control), down(box))) {
      const between = inLayer.slice(0, inLayer.indexOf(box));
      return fillsScreen(box) && ![control, ...between].some(isMoved) ? box : undefined;
    }
  }
  const tooTall = inLayer.findLast((box) => box.offsetHeight > innerHeight);
  return tooTall && fillsScreen(tooTall) && isOutside(down(control), [0, innerHeight]) ? tooTall : undefined;
}

/** A dialog that has lost its fixed place, and lies below a page that it keeps from scrolling. */
export function findAdrift(): HTMLElement | undefined {
  const isAdrift = (dialog: HTMLElement) =>
    dialog.parentElement === document.body &&
    dialog.offsetHeight > 0 &&
    !isFixed(dialog) &&
    isOutside(down(dialog), [0, innerHeight]);
  return hides(getComputedStyle(document.body).overflowY) ? all(DIALOGS).find(isAdrift) : undefined;
}

/** The navigation that stays at the top or the bottom of the screen. A notice there can be dismissed. */
export function fixedBars(): HTMLElement[] {
  const isBar = (box: HTMLElement) =>
    isFixed(box) &&
    box.offsetWidth >= innerWidth * 0.8 &&
    box.offsetHeight <= innerHeight / 4 &&
    (box.closest("nav,header") || box.querySelector("nav") || all("a[href]", box).length >= MIN_LINKS_IN_BAR);
  return [2 * ENOUGH, innerHeight - 2 * ENOUGH].flatMap(
    (y) => ancestorsOf(document.elementFromPoint(innerWidth / 2, y)).find(isBar) ?? [],
  );
}

/** It stays under one of the bars, however far the page is scrolled. */
export function coveredBy(control: HTMLElement, bars: HTMLElement[]): HTMLElement | undefined {
  const boxes = bars.length > 0 ? boxesAround(control) : [];
  const overflowOf = (box: Element) => getComputedStyle(box).overflowY;
  const isHiding = (box: Element) => hides(overflowOf(box)) && isOutside(down(control), down(box));
  const staysPut = (box: Element) => /fixed|sticky/.test(getComputedStyle(box).position);
  if (boxes.length === 0 || [control, ...boxes].some(staysPut) || boxes.some(isHiding)) {
    return undefined;
  }
  const scrollers = [...boxes, document.body]
    .filter((box) => scrolls(overflowOf(box)))
    .concat(document.documentElement);
  const scrolled = scrollers.reduce((sum, box) => sum + box.scrollTop, 0);
  const rest = scrollers.reduce((sum, box) => sum + box.scrollHeight - box.clientHeight - box.scrollTop, 0);
  const [[top, bottom], [left, right]] = [down(control), across(control)];
  return bars.find((bar) => {
    const [barTop, barBottom] = down(bar);
    if (isOutside([left, right], across(bar))) {
      return false;
    }
    if (barTop > innerHeight / 2) {
      return top - rest < innerHeight && isOutside([top - rest, bottom - rest], [-Infinity, barTop]);
    }
    const onTop = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return scrolled === 0 && bar.contains(onTop) && isOutside([top, bottom], [barBottom, Infinity]);
  });
}
