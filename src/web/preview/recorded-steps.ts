import { MAX_STEPS, type Step } from "../../api/journeys.ts";

/** Each key that is typed sends the field's whole value, which replaces the one before. */
export function withStep(steps: Step[], step: Step): Step[] {
  const fieldOf = (one?: Step) => one && "fill" in one && JSON.stringify([one.fill, one.in, one.nth]);
  const isSameField = fieldOf(step) && fieldOf(step) === fieldOf(steps.at(-1));
  return [...(isSameField ? steps.slice(0, -1) : steps), step].slice(0, MAX_STEPS);
}
