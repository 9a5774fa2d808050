// A button with no type submits its form, also one that was only meant to make a choice in it.
import type { Effects } from "../observations.ts";
import { all, nameOf } from "./elements.ts";
import { placesOf, reactProperty } from "./fibers.ts";

/** A pair of buttons may be two ways to save, such as a draft and the real thing. */
const MIN_CHOICES = 3;

/** The button that submitted, if it is one of a list with handlers of their own, in a form that has its submit button. */
export function strayButton({ submitter, target }: SubmitEvent): Effects["straySubmit"] {
  const form = target as HTMLFormElement;
  const choices = all("button:not([type])", form).filter(
    (button) => reactProperty<{ onClick?: unknown }>(button, "__reactProps$")?.onClick,
  );
  if (!submitter || !choices.includes(submitter) || !form.querySelector("[type=submit]")) {
    return undefined;
  }
  const places = placesOf(submitter);
  const alike = choices.filter((button) => JSON.stringify(placesOf(button)) === JSON.stringify(places));
  return places.length > 0 && alike.length >= MIN_CHOICES ? { name: nameOf(submitter), places } : undefined;
}
