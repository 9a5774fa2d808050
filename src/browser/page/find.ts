import { withoutCodes } from "../changing-parts.ts";
import type { Named } from "../observations.ts";
import { all, ancestorsOf, isVisible, nameOf, shownText, tidy } from "./elements.ts";

/** `within` is text of the row, card or dialog that holds it. */
export type Target = Named & { within?: string };

export const plain = (text: string): string =>
  tidy(text.normalize("NFC").toLowerCase())
    .replace(/[‘’]/g, "'")
    .replace(/\s*[*:]+$/, "");

function valuesIn(root: HTMLElement): string[] {
  const boxes = all("input:not([type=password],[type=hidden],[type=checkbox],[type=radio]),textarea", root);
  return boxes.filter(isVisible).map((box) => (box as HTMLInputElement).value);
}

/** Visible text, with what stands in fields. */
export function shows(root: HTMLElement, text: string): boolean {
  return plain([shownText(root), ...valuesIn(root)].join(" ")).includes(plain(text));
}

/** The smallest boxes that hold the text and one of the elements. Two rows may hold "Milk" and "Oat milk". */
function narrowed(elements: HTMLElement[], within: string): HTMLElement[] {
  const boxes = elements.map((element) => ancestorsOf(element).find((box) => shows(box, within)));
  const ranked = elements.flatMap((element, index) => {
    const box = boxes[index];
    const isAround = boxes.some((other) => other && other !== box && box?.contains(other));
    // Text that is only somewhere else on the page, in a row without such a control, doesn't count.
    const row = element.closest("li,tr,article,[role=row],[role=listitem]");
    const isElsewhere = row && box !== row && !row.contains(box ?? null) && inAnotherRow(row, within);
    return box && !isAround && !isElsewhere ? [{ element, size: shownText(box).length }] : [];
  });
  return ranked.sort((a, b) => a.size - b.size).map(({ element }) => element);
}

function inAnotherRow(row: Element, text: string): boolean {
  return [...(row.parentElement?.children ?? [])].some((other) => shows(other as HTMLElement, text));
}

/** An exact name wins over a part of one, and that over one whose numbers or ids have changed. */
export function find(elements: HTMLElement[], { name, within, nth = 1 }: Target): HTMLElement | undefined {
  const wanted = plain(name);
  // The letters after a typed mark's number vary too, when a form is sent again for a comparison.
  const withoutNumbers = (text: string) => withoutCodes(text).replace(/(?<=sample)\d+[a-z]*|\d+/g, "0");
  const named = elements.map((element) => ({ element, own: plain(nameOf(element)) }));
  const tests: ((entry: (typeof named)[number]) => boolean)[] = [
    ({ own }) => own === wanted,
    ({ element }) => plain(element.getAttribute("placeholder") ?? shownText(element)) === wanted,
    ({ own }) => own.includes(wanted),
    ({ own }) => withoutNumbers(own) === withoutNumbers(wanted),
  ];
  for (const test of tests) {
    const matches = named.filter(test).map(({ element }) => element);
    const found = (within ? narrowed(matches, within) : matches)[nth - 1];
    if (found) {
      return found;
    }
  }
  return undefined;
}

/** The innermost visible element with this text or name, for a step that needs no control. */
export function findText(text: string): HTMLElement | undefined {
  const candidates = all("body *").filter(
    (element) =>
      isVisible(element) &&
      (plain(element.getAttribute("aria-label") ?? "") === plain(text) ||
        (plain(element.textContent ?? "").includes(plain(text)) &&
          ![...element.children].some((child) => plain(child.textContent ?? "").includes(plain(text))))),
  );
  return candidates.sort((a, b) => tidy(a.textContent).length - tidy(b.textContent).length)[0];
}

/** Gives each element the name and number by which `find` gets it back. */
export function targetsOf(elements: HTMLElement[]): Map<HTMLElement, Target> {
  const counts = new Map<string, number>();
  return new Map(
    elements.map((element) => {
      const name = nameOf(element);
      const nth = (counts.get(plain(name)) ?? 0) + 1;
      counts.set(plain(name), nth);
      return [element, nth > 1 ? { name, nth } : { name }];
    }),
  );
}
