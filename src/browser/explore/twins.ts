// Doing to another row of a list what a move did to the first.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import type { Scene } from "../agreements/agreement.ts";
import type { Control } from "../observations.ts";
import { clickOn } from "./forms.ts";
import { general } from "./offers.ts";

/** Splits the steps of a move where they leave the page for a row: at its button, or the one that opened its menu or question. */
export function atRow({ way, steps, before }: Scene): { toPage: Step[]; fromRow: Step[] } {
  const at = way.length - (before?.screen.isCovered ? 1 : 0);
  return { toPage: way.slice(0, at), fromRow: [...way.slice(at), ...steps] };
}

/** The same steps in another row of this page, if it has one. */
export function inAnotherRow(
  [first, ...rest]: Step[],
  { screen: { controls } }: Observation,
): Step[] | undefined {
  const own = controls.find(
    ({ name, nth }) => first && "click" in first && name === first.click && nth === first.nth,
  );
  const originOf = ({ name, shape, places }: Control) => JSON.stringify([general(name), shape, places]);
  const twin = own && controls.find((other) => other !== own && originOf(other) === originOf(own));
  return twin && [clickOn(twin) as Step, ...rest];
}
