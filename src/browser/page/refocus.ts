// Leaves the tab and comes back, as a person does to look something up.
import { effects } from "./effects.ts";
import { all, nameOf } from "./elements.ts";
import { placesOf } from "./fibers.ts";
import { settle } from "./settle.ts";

const AWAY_MS = 2000;

export const typedInto = new WeakSet<Element>();

function show(state: DocumentVisibilityState): void {
  Object.defineProperty(document, "visibilityState", { value: state, configurable: true });
  Object.defineProperty(document, "hidden", { value: state === "hidden", configurable: true });
  document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
}

export async function refocus(): Promise<{ hasLostInput: boolean }> {
  // What the page's own timers would clear anyway doesn't count.
  await settle(AWAY_MS);
  const boxes = () => all("input:not([type=password]),textarea") as HTMLInputElement[];
  const held = boxes()
    .filter((box) => typedInto.has(box) && box.value !== "")
    .map((box) => ({ box, value: box.value, name: nameOf(box), places: placesOf(box) }));
  show("hidden");
  await settle(0);
  show("visible");
  dispatchEvent(new Event("focus"));
  await settle(AWAY_MS);
  const lost = held.find(({ value }) => boxes().every((box) => box.value !== value));
  effects.lostInput = lost && { name: lost.name, places: lost.places, isReplaced: !lost.box.isConnected };
  return { hasLostInput: lost !== undefined };
}
