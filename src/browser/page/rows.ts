// The rows of lists and the columns of boards, which are siblings that one line of markup drew.
import { marksIn } from "../agreements/agreement.ts";
import type { Effects } from "../observations.ts";
import { ancestorsOf, DIALOGS, shownText } from "./elements.ts";
import { placesOf } from "./fibers.ts";

export function twinsOf(box: HTMLElement, depth?: number): HTMLElement[] {
  const originOf = (element: Element) =>
    JSON.stringify([element.localName, placesOf(element).slice(0, depth)]);
  const origin = originOf(box);
  const siblings = [...(box.parentElement?.children ?? [])] as HTMLElement[];
  return siblings.filter((other) => other !== box && originOf(other) === origin);
}

const marksOf = (boxes: HTMLElement[]): string[] => marksIn(boxes.map(shownText).join(" "));

let last: Effects["row"];

/** A menu or a question is about the row whose button opened it. */
export function rowOf(control: HTMLElement): Effects["row"] {
  if (!control.closest(`${DIALOGS},[role=menu]`)) {
    const row = ancestorsOf(control).find((box) => marksOf([box]).length > 0);
    const others = row && placesOf(row).length > 0 ? marksOf(twinsOf(row)) : [];
    last = row && others.length > 0 ? { own: marksOf([row]), others } : undefined;
  }
  return last;
}
