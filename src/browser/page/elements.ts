// What a person can see and reach, and what it is called.
import { computeAccessibleName, getRole } from "dom-accessibility-api";
import type { Place } from "../observations.ts";
import { handles, opensCalendar, placesOf } from "./fibers.ts";

export const FIELDS =
  "input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image]),textarea,select,[contenteditable]:not([contenteditable=false]),[role=combobox]";
export const FRAMING =
  "nav,aside,[role=navigation],[role=banner],:is(header,footer):not(:is(main,article,section,form,dialog,[role=dialog]) *)";
export const DIALOGS = "dialog,[role=dialog],[role=alertdialog]";
export const MESSAGES = "[role=status],[role=alert],[aria-live],[data-sonner-toast]";
const MAX_NAME = 80;
const MAX_CLASSES = 120;

export const all = (selector: string, root: ParentNode = document): HTMLElement[] => [
  ...root.querySelectorAll<HTMLElement>(selector),
];

export const tidy = (text: string | null | undefined): string => (text ?? "").replace(/\s+/g, " ").trim();

/** As it is drawn, without what is hidden. */
export function shownText(element: HTMLElement | null): string {
  // biome-ignore lint/performance/useDomNodeTextContent: textContent includes hidden text
  return tidy(element?.innerText);
}

export function ancestorsOf(element: Element | null): HTMLElement[] {
  return element ? [element as HTMLElement, ...ancestorsOf(element.parentElement)] : [];
}

export function markupOf(element: Element): { element: string; places: Place[] } {
  const classes = element.getAttribute("class");
  return {
    element: `<${element.localName}${classes ? ` class="${classes.slice(0, MAX_CLASSES)}"` : ""}>`,
    places: placesOf(element),
  };
}

export function isVisible(element: Element): boolean {
  return element.checkVisibility({ visibilityProperty: true });
}

export function roleOf(element: Element): string {
  return getRole(element) ?? (element.matches("summary") ? "button" : "generic");
}

export function isDisabled(element: Element): boolean {
  return element.matches(":disabled,[aria-disabled=true],[data-disabled]:not([data-disabled=false])");
}

/** A label that stands before a field and was never tied to it. */
function looseLabel(field: Element): string {
  for (const box of ancestorsOf(field).slice(0, 2)) {
    const before = box.previousElementSibling;
    if (before?.matches("label,span,p,legend") && !before.querySelector(FIELDS)) {
      return tidy(before.textContent);
    }
  }
  return "";
}

/** The accessible name. A control with none goes by what else tells it apart, so that a step can name it. */
export function nameOf(element: HTMLElement): string {
  const isField = element.matches(FIELDS);
  const icon = element.querySelector("svg[class*=lucide-]")?.classList[1]?.replace("lucide-", "");
  const name =
    tidy(computeAccessibleName(element, { computedStyleSupportsPseudoElements: false })) ||
    (isField && (looseLabel(element) || tidy(element.getAttribute("placeholder")))) ||
    (isField ? tidy(element.getAttribute("name")) : shownText(element)) ||
    (icon && !isField ? `${icon} icon` : `unnamed ${element.getAttribute("type") ?? roleOf(element)}`);
  return name.slice(0, MAX_NAME).trim();
}

export const isFixed = (element: Element): boolean => getComputedStyle(element).position === "fixed";

/** What lies over the whole page, such as a dialog's backdrop, whether or not it says that it is one. */
export function findCover(): HTMLElement | undefined {
  return ancestorsOf(document.elementFromPoint(1, innerHeight / 2)).findLast((element) => {
    const { width, height } = element.getBoundingClientRect();
    return width >= innerWidth - 1 && height >= innerHeight - 1 && isFixed(element);
  });
}

function isOnTop(element: Element, cover: Element): boolean {
  const { x, y, width, height } = element.getBoundingClientRect();
  const hit = document.elementFromPoint(x + width / 2, y + height / 2);
  const layer = ancestorsOf(element).findLast(isFixed);
  return cover.contains(element) || (layer !== undefined && (!hit || layer.contains(hit)));
}

/** A backdrop lies over controls, unlike a frame that holds the whole app. */
export function hidesControls(): boolean {
  const cover = findCover();
  return !!cover && all("button,a[href]").some((element) => isVisible(element) && !isOnTop(element, cover));
}

/** Those of the elements that a person could use now. */
export function reachable(elements: HTMLElement[]): HTMLElement[] {
  const modal = all("dialog:modal").at(-1);
  const cover = modal ? undefined : findCover();
  return elements.filter((element) => {
    // Checkboxes and file fields are often hidden behind a label or a button that is styled instead.
    const isStyled = element.matches("[type=checkbox],[type=radio],[type=file]");
    const shown = isStyled && !isVisible(element) ? element.parentElement : element;
    return (
      shown !== null &&
      isVisible(shown) &&
      // Icons hide themselves from screen readers, also those that the app lets one click.
      !(handles(element, "onClick") ? element.parentElement : element)?.closest(
        "[inert],[aria-hidden=true]",
      ) &&
      (isStyled || getComputedStyle(element).pointerEvents !== "none" || isDisabled(element)) &&
      (modal ? modal.contains(element) : !cover || isOnTop(shown, cover))
    );
  });
}

const CLICKABLE = `a[href],button,summary,[type=submit],[type=button],[type=checkbox],[type=radio],${"button link tab menuitem menuitemcheckbox menuitemradio option checkbox radio switch treeitem"
  .split(" ")
  .map((role) => `[role=${role}]`)}`;

/** An element that reacts to clicks without saying so, such as a card or a table's row. */
export function actsAsButton(element: HTMLElement): boolean {
  const isPointer = element.classList.contains("cursor-pointer") || element.style.cursor === "pointer";
  return (
    (handles(element, "onClick") || isPointer) &&
    !element.closest(CLICKABLE) &&
    !element.parentElement?.closest("label") &&
    !element.querySelector(`${DIALOGS},form`) &&
    !element.matches(`${DIALOGS},[role=menu],[role=listbox]`) &&
    (isPointer || !isFixed(element))
  );
}

export function clickables(): HTMLElement[] {
  const candidates = all(`${CLICKABLE},div,li,tr,td,th,article,span,img,svg,h2,h3,p`);
  return reachable(candidates.filter((element) => element.matches(CLICKABLE) || actsAsButton(element)));
}

export function fields(): HTMLElement[] {
  const openers = "button:is([aria-haspopup=dialog],[aria-haspopup=listbox])";
  const plain = `${FIELDS},[role=checkbox],[role=switch],form ${openers}`;
  return reachable(all(`${plain},${openers}`).filter((one) => one.matches(plain) || opensCalendar(one)));
}
