// A finding counts only if it comes again from a fresh state. The shortest steps that bring it are kept.
import type { Step } from "../../api/journeys.ts";
import { Actor } from "../actor.ts";
import { type Confirmed, type Finding, overflowFinding } from "../findings.ts";
import { People } from "../people.ts";
import type { Tabs } from "../tab-supply.ts";
import type { World } from "../world.ts";

/** What was on the page a moment ago needs no waiting for. */
export const NO_PATIENCE = { milliseconds: 0, frames: 1 };
const MAX_SINGLE_TRIES = 3;

export type Suspect = {
  finding: Finding;
  /** The steps that led to it from a fresh page. */
  own: Step[];
  /** How the person signed in, and what they had saved before. */
  entry: Step[];
  writes: Step[][];
  /** The steps that were really taken: without the visits that changed nothing, and then all of them. */
  taken: Step[][];
};

async function reproduce(
  actor: Actor,
  wanted: Finding,
  steps: Step[],
): Promise<Confirmed | "stopped" | undefined> {
  await actor.restart();
  actor.holdsBack = false;
  for (const [index, step] of steps.entries()) {
    const { problem } = await actor.act(step);
    const isLast = index === steps.length - 1;
    if ("as" in step ? !problem : "fill" in step && !isLast && actor.tab?.usable) {
      continue;
    }
    const { findings, route } = await actor.observe();
    let image: Uint8Array | undefined;
    const photograph = async () => {
      image = await actor.tab?.screenshot();
    };
    const overflow = wanted.kind === "overflow" ? await actor.tab?.overflow(photograph) : undefined;
    const found = [...findings, ...(overflow ? [overflowFinding(overflow, route)] : [])].find(
      ({ signature }) => signature === wanted.signature,
    );
    if (found) {
      return { ...found, steps: steps.slice(0, index + 1), image: image ?? (await actor.tab?.screenshot()) };
    }
    if (problem) {
      return "stopped";
    }
  }
  return undefined;
}

export async function confirm(
  actor: Actor,
  { finding, own, entry, writes, taken }: Suspect,
): Promise<Confirmed | undefined> {
  const singles = writes.slice(-MAX_SINGLE_TRIES).reverse();
  const attempts = [[], ...singles].map((before) => [...entry, ...before, ...own]);
  for (const steps of new Map(
    [...attempts, ...taken].map((attempt) => [JSON.stringify(attempt), attempt]),
  ).values()) {
    const confirmed = await reproduce(actor, finding, steps);
    if (typeof confirmed === "object") {
      return confirmed;
    }
  }
  return undefined;
}

/** Those of the findings that their own steps bring about in this app, which is another version. */
export type Comparison = {
  confirmed: Confirmed[] /** Some steps don't fit this version. */;
  isUnsure: boolean;
};

export async function confirmAll(
  tabs: Tabs,
  world: World,
  { suspects, routes }: { suspects: Confirmed[]; routes: string[] },
): Promise<Comparison> {
  const actor = new Actor(new People(tabs, world), world, { patience: NO_PATIENCE, routes });
  const comparison: Comparison = { confirmed: [], isUnsure: false };
  for (const suspect of suspects) {
    const again = await reproduce(actor, suspect, suspect.steps);
    comparison.confirmed.push(...(typeof again === "object" ? [again] : []));
    comparison.isUnsure ||= again === "stopped";
  }
  return comparison;
}
