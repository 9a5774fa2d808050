// What can be dragged, and where to.
import { marksIn } from "../agreements/agreement.ts";
import type { Control } from "../observations.ts";
import { linesOf } from "./content.ts";
import { all, ancestorsOf, reachable, shownText } from "./elements.ts";
import { placesOf, reactProperty } from "./fibers.ts";
import { findText } from "./find.ts";
import { twinsOf } from "./rows.ts";

/** The browser's own, dnd-kit's, and those of react-beautiful-dnd and its fork. */
const HANDLES =
  "[draggable=true]:not(img,a),[aria-roledescription=sortable],[aria-roledescription=draggable],[data-rbd-drag-handle-draggable-id],[data-rfd-drag-handle-draggable-id]";
const ZONES = "[data-rbd-droppable-id],[data-rfd-droppable-id]";
/** From a handle or a heading up to its column. */
const MAX_DEPTH = 8;
const MAX_WORDS = 60;

const around = (element?: HTMLElement): HTMLElement[] => ancestorsOf(element ?? null).slice(0, MAX_DEPTH);

const firstLine = (box: HTMLElement): string => (linesOf(box)[0] ?? "").slice(0, MAX_WORDS);

export function dragControls(): Control[] {
  const handles = reachable(all(HANDLES));
  const cardOf = (handle: HTMLElement) => around(handle).find((box) => shownText(box) !== "");
  const [typed] = handles.filter((one) => marksIn(shownText(cardOf(one) ?? null)).length > 0);
  const handle = typed ?? handles[0];
  const card = handle && cardOf(handle);
  const [next] =
    around(card)
      .flatMap((box) => (placesOf(box).length > 0 ? [twinsOf(box, 1)] : []))
      .findLast(({ length }) => length > 0) ?? [];
  const dropOn = next && firstLine(next);
  if (!handle || !card || !dropOn) {
    return [];
  }
  const name = marksIn(shownText(card))[0] ?? firstLine(card);
  const common = { role: "drag", shape: "drag", isCurrent: true, isPassing: false, isFraming: false };
  return [{ ...common, name, dropOn, places: placesOf(handle) }];
}

const isZone = (element: HTMLElement): boolean =>
  element.matches(ZONES) ||
  reactProperty<{ onDrop?: unknown }>(element, "__reactProps$")?.onDrop !== undefined;

/** Where a mouse takes hold of what has this text, or lets go of it there. A card may have a grip, and a column a heading. */
export function pointAt(text: string, isDrop: boolean): { x: number; y: number } | undefined {
  const named = findText(text);
  const fits = isDrop ? isZone : (element: HTMLElement) => element.matches(HANDLES);
  const isInside = around(named).some(fits);
  const parts = isInside
    ? []
    : around(named)
        .map((box) => all("*", box).filter(fits))
        .find(({ length }) => length > 0);
  const element = parts?.length === 1 ? parts[0] : named;
  element?.scrollIntoView({ block: "nearest", inline: "nearest" });
  const box = element?.getBoundingClientRect();
  return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}
