import type { Overflow } from "../observations.ts";
import { all, ancestorsOf, placesOf } from "./elements.ts";
import { settle } from "./settle.ts";
import { nextFrame } from "./work.ts";

// A check has this machine's fonts, and neither a phone's nor those of other sites. DejaVu, a server's usual one, is
// 13% wider than Android's. So text is scaled to the width of a narrow font, which leaves lengths in `em` as they are.
const NARROW_TEXT = "font-size-adjust: ch-width 0.5 !important; transition: none !important;";
// A chart that a script sized in the wide window holds its column open, as it wouldn't in a page loaded on a phone.
const SQUEEZED = "min-width: 0 !important;";

const clips = (element: Element): boolean => getComputedStyle(element).overflowX !== "visible";
/** Such a box, a toast for one, can stick out without adding to what scrolls. */
const isFixed = (element: Element): boolean => getComputedStyle(element).position === "fixed";

function findOverflow(): Overflow | undefined {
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

/** What makes the page scroll sideways, once scripts that follow the window's size have had their turn. */
export async function lastingOverflow(): Promise<Overflow | undefined> {
  if (!findOverflow()) {
    return undefined;
  }
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets.push(sheet);
  for (const rules of [NARROW_TEXT + SQUEEZED, NARROW_TEXT]) {
    sheet.replaceSync(`* { ${rules} }`);
    await nextFrame();
    await nextFrame();
    await settle(1000);
  }
  const overflow = findOverflow();
  document.adoptedStyleSheets = document.adoptedStyleSheets.filter((one) => one !== sheet);
  return overflow;
}
