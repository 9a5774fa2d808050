// What to do about a provider's refusal. Their codes differ, so the words count too.
import type { Model, ModelFault } from "./model.ts";

export type FaultKind = "busy" | "passing" | "out_of_credit" | "context_full" | "no_vision" | "fatal";

const OUT_OF_CREDIT =
  /insufficient_quota|credit balance|spend(ing)? (cap|limit)|usage limits?|billing_error|PerDay/i;
const CONTEXT_FULL =
  /prompt is too long|context[ _](length|window|size|limit)|maximum number of tokens|too many tokens|request_too_large/i;
const NO_VISION = /image|vision|multi-?modal/i;

export function kindOf({ status, headers, body }: ModelFault, hasImages: boolean): FaultKind {
  if (status === 402 || (status !== undefined && OUT_OF_CREDIT.test(body))) {
    return "out_of_credit";
  }
  if (status === 429 || status === 529) {
    return headers.get("x-should-retry") === "false" ? "out_of_credit" : "busy";
  }
  if (status === 413 || CONTEXT_FULL.test(body)) {
    return "context_full";
  }
  if (hasImages && NO_VISION.test(body)) {
    return "no_vision";
  }
  const isPassing = status === undefined || status === 408 || status >= 500;
  return isPassing && headers.get("x-should-retry") !== "false" ? "passing" : "fatal";
}

export function adviceOn({ status, body }: ModelFault, kind: FaultKind, { settings }: Model): string {
  if (kind === "out_of_credit") {
    return "Add credit or raise the spending limit with the provider, or choose another model.";
  }
  if (status === 401 || status === 403 || /API key/i.test(body)) {
    return `Check ${settings.key}, or the key that was entered in the studio.`;
  }
  if (status === 404) {
    return `Check STAGEWRIGHT_MODEL and ${settings.url}.`;
  }
  return status === undefined
    ? `Check the network and ${settings.url}.`
    : "Try again later, or choose another model.";
}
