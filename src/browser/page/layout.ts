// What is wrong with how the page is laid out at the window's size.
import type { LayoutFault } from "../observations.ts";
import { findDoubled } from "./doubled.ts";
import { ancestorsOf, clickables, fields, isDisabled, MESSAGES, markupOf, nameOf } from "./elements.ts";
import { coveredBy, cutAtSideBy, cutInDialogBy, findAdrift, fixedBars } from "./out-of-reach.ts";
import { settle } from "./settle.ts";
import { blendsIn, crowdedBy } from "./unreadable.ts";
import { findOverflow } from "./width.ts";
import { nextFrame } from "./work.ts";

// A check has this machine's fonts, and neither a phone's nor those of other sites. DejaVu, a server's usual one, is
// 13% wider than Android's. So text is scaled to the width of a narrow font, which leaves lengths in `em` as they are.
const NARROW_TEXT = "font-size-adjust: ch-width 0.5 !important; transition: none !important;";
// A chart that a script sized in the wide window holds its column open, as it wouldn't in a page loaded on a phone.
const SQUEEZED = "min-width: 0 !important;";
const MAX_CONTROLS = 300;
/** In pixels. Anything smaller is there for screen readers, or for a script. */
const MIN_SIZE = 8;

/** A box that hides controls in a wide window too shows them in turn, as a carousel does. */
const carousels = new WeakSet<Element>();

function shownControls(): HTMLElement[] {
  const isShown = (control: HTMLElement) =>
    Math.min(control.offsetWidth, control.offsetHeight) >= MIN_SIZE &&
    !isDisabled(control) &&
    !control.closest(MESSAGES) &&
    // The root is transparent while nobody looks at it.
    ancestorsOf(control)
      .slice(0, -1)
      .every((box) => getComputedStyle(box).opacity !== "0");
  return [...new Set([...clickables(), ...fields()])].slice(0, MAX_CONTROLS).filter(isShown);
}

/** The first of each cause. */
function findFaults(isPhone: boolean): LayoutFault[] {
  const [controls, bars] = [shownControls(), fixedBars()];
  const wide = isPhone ? findOverflow() : undefined;
  const first = (cause: LayoutFault["cause"], blame: (control: HTMLElement) => Element | undefined) => {
    const control = controls.find(blame);
    const culprit = control && blame(control);
    return culprit && { cause, windowWidth: innerWidth, name: nameOf(control), ...markupOf(culprit) };
  };
  const cutAtSide = (control: HTMLElement) => {
    const box = cutAtSideBy(control);
    return box && !carousels.has(box) ? box : undefined;
  };
  for (const box of isPhone ? [] : controls.flatMap((control) => cutAtSideBy(control) ?? [])) {
    carousels.add(box);
  }
  const whole = (cause: LayoutFault["cause"], find: () => Element | undefined) => {
    const culprit = isPhone ? undefined : find();
    return culprit && { cause, windowWidth: innerWidth, ...markupOf(culprit) };
  };
  return [
    wide,
    whole("doubled", findDoubled),
    whole("adrift", findAdrift),
    isPhone && !wide ? first("cutAtSide", cutAtSide) : undefined,
    first("cutInDialog", cutInDialogBy),
    first("covered", (control) => coveredBy(control, bars)),
    first("crowded", (control) => crowdedBy(control, controls)),
    isPhone ? undefined : first("blendsIn", blendsIn),
  ].filter((fault) => fault !== undefined);
}

/** Those that are still there once scripts that follow the window's size have had their turn. */
export async function layoutFaults(isPhone: boolean): Promise<LayoutFault[]> {
  if (findFaults(isPhone).length === 0) {
    return [];
  }
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets.push(sheet);
  for (const rules of isPhone ? [NARROW_TEXT + SQUEEZED, NARROW_TEXT] : [NARROW_TEXT]) {
    sheet.replaceSync(`* { ${rules} }`);
    await nextFrame();
    await nextFrame();
    await settle(1000);
  }
  const faults = findFaults(isPhone);
  document.adoptedStyleSheets = document.adoptedStyleSheets.filter((one) => one !== sheet);
  return faults;
}
