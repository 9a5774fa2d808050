// `npm run test:deep` runs every file that imports this one, with all of its cases.
import { test } from "vitest";

export const isDeep = process.env.TEST_TIER === "deep";

/** All the cases in the deep tier, and in the others those that stand for the rest. */
export function sample(cases, standsForTheRest) {
  const chosen = cases.filter(standsForTheRest);
  if (chosen.length === 0) {
    throw new Error("The sample is empty. Was a case renamed?");
  }
  return isDeep ? cases : chosen;
}

/** For a slow test that repeats another, with a second framework, store or input. */
export const deepTest = test.runIf(isDeep);
