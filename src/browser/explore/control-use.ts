// The steps that use a control which stands alone.
import type { Action, Observation } from "../actor.ts";
import { searchSteps, typing } from "../agreements/searching.ts";
import type { Control, Form } from "../observations.ts";
import { clickOn, entryFor } from "./forms.ts";
import type { Move } from "./graph.ts";
import { isForm } from "./offers.ts";
import type { Walk } from "./walk.ts";

export function actionsOn(control: Control, { choice = 0 }: Move, seen: Observation): Action[] {
  const { role, name, field, dropOn } = control;
  if (role === "search") {
    return searchSteps(control, seen);
  }
  if (dropOn) {
    return [{ drag: name, to: dropOn }];
  }
  return [role === "window" ? { phone: true } : field ? entryFor(field, choice) : clickOn(control)];
}

/** What is left in a search would hide rows from the next moves. */
export async function endSearch(used: Control | Form, walk: Walk): Promise<void> {
  const searches = walk.here?.screen.controls.filter(({ role, field }) => role === "search" && field?.value);
  const own = isForm(used) ? undefined : searches?.find(({ name }) => name === used.name);
  if (own && !walk.isBroken) {
    await walk.aside(typing(own, ""));
  }
}
