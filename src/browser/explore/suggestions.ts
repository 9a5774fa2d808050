// A field that looks records up as one types, and wants one of them chosen.
import type { Observation } from "../actor.ts";
import type { Control, Field } from "../observations.ts";
import { clickOn, entryFor } from "./forms.ts";
import type { Walk } from "./walk.ts";

/** The start of all that the check types, and then a letter that most other names have. */
const BEGINNINGS = ["sample", "a"];

const lacks = ({ screen }: Observation, { name }: Control): boolean =>
  screen.controls.every((other) => other.name !== name);

/** Says whether the field is dealt with. One that suggests nothing and narrows no list takes a text like any other. */
export async function chooseSuggestion(field: Field, walk: Walk): Promise<boolean> {
  const before = walk.here as Observation;
  let narrows = false;
  for (const beginning of BEGINNINGS) {
    await walk.take(entryFor(field, beginning));
    const seen = await walk.observe();
    const suggestion = seen.screen.controls.find(
      (control) => !control.field && control.name.toLowerCase().includes(beginning) && lacks(before, control),
    );
    if (suggestion) {
      await walk.take(clickOn(suggestion));
      return true;
    }
    narrows ||= before.screen.controls.some((control) => lacks(seen, control));
  }
  await walk.take(entryFor(field, ""));
  return narrows;
}
