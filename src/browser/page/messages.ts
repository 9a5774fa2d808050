// What the page says of the last action. A banner that was there before, or an earlier action's toast, says nothing of it.
import type { PageState } from "../observations.ts";
import { linesOf } from "./content.ts";
import { alerts } from "./effects.ts";
import { all, isVisible, tidy } from "./elements.ts";

const MAX_COMPLAINT = 300;
const COMPLAINTS = "[data-type=error],.destructive";
const ERRORS = `[role=alert],${COMPLAINTS}`;
const SUCCESSES = "[data-type=success]";

let lastRead = new Map<Element, string | null>();
let old = lastRead;

/** A message that has been read is old once the person does something else. */
export function noteMessages(): void {
  lastRead = new Map(all(`${ERRORS},${SUCCESSES}`).map((message) => [message, message.textContent]));
}

export function ageMessages(): void {
  old = lastRead;
}

const fresh = (selector: string): HTMLElement[] =>
  all(selector).filter((one) => isVisible(one) && tidy(one.textContent) && old.get(one) !== one.textContent);

export function readMessages(): Pick<PageState, "tone" | "complaint"> {
  const isError = fresh(ERRORS).length + all("[aria-invalid=true],:user-invalid").length > 0;
  return {
    complaint:
      [...alerts, ...fresh(COMPLAINTS).flatMap(linesOf)].join(" ").slice(0, MAX_COMPLAINT) || undefined,
    tone: isError ? "error" : fresh(SUCCESSES).length > 0 ? "success" : undefined,
  };
}
