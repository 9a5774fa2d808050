// A finding counts only if it comes again from a fresh state. The shortest steps that bring it are kept.
import { isInPage, type Step } from "../../api/journeys.ts";
import type { Observation, Player } from "../actor.ts";
import type { Trial } from "../agreements/agreement.ts";
import { tryAgreement } from "../agreements/agreements.ts";
import type { Confirmed, Finding, Suspect } from "../findings.ts";
import { layoutFinding } from "../layout-findings.ts";
import type { LayoutFault } from "../observations.ts";

/** For the attempts of all suspects that are longer than their first. */
const MAX_STEPS = 4000;

/** `isUnsure`: some steps don't fit this version of the app. */
export type Confirmation = { confirmed: Confirmed[]; isUnsure: boolean };

type Attempt = Confirmed | "stopped" | undefined;

/** Filling in is judged with the step that follows it. */
const isWorthALook = (step: Step, isLast: boolean): boolean =>
  isInPage(step) && (isLast || !("fill" in step));

async function reproduce(player: Player, wanted: Finding, steps: Step[]): Promise<Attempt> {
  for (const [index, step] of steps.entries()) {
    const isLast = index === steps.length - 1;
    const { problem } = await player.act(step);
    if (problem && !isInPage(step)) {
      return "stopped";
    }
    if (!isWorthALook(step, isLast) && player.isUsable) {
      continue;
    }
    const { findings, route } = await player.observe();
    const mayDiffer = isLast && !problem && wanted.likeness !== undefined;
    const isWanted = ({ signature, likeness }: Finding) =>
      signature === wanted.signature || (mayDiffer && likeness === wanted.likeness);
    let image: Uint8Array | undefined;
    const photograph = async (fault: LayoutFault) => {
      image ??= isWanted(layoutFinding(fault, route)) ? await player.screenshot() : undefined;
    };
    const isOfLayout = wanted.kind === "overflow" || wanted.kind === "layout";
    const layout = isOfLayout ? await player.layoutFaults(photograph) : [];
    const found = [...findings, ...layout.map((fault) => layoutFinding(fault, route))].find(isWanted);
    if (found) {
      const taken = steps.slice(0, index + 1);
      const finding = { ...found, signature: wanted.signature };
      const again = { finding, attempts: [taken] };
      return { ...finding, steps: taken, image: image ?? (await player.screenshot()), again };
    }
    if (problem) {
      return "stopped";
    }
  }
  return undefined;
}

/** Gives the page after the steps, or nothing if a click among them finds no control. */
async function play(
  player: Player,
  steps: Step[],
  { looksOnce = false } = {},
): Promise<Observation | undefined> {
  let seen: Observation | undefined;
  for (const [index, step] of steps.entries()) {
    const isLast = index === steps.length - 1;
    if ((await player.act(step)).problem && !("fill" in step)) {
      return undefined;
    }
    seen = isWorthALook(step, isLast) && (isLast || !looksOnce) ? await player.observe() : seen;
  }
  return seen;
}

async function retry(player: Player, trial: Trial, steps: Step[]): Promise<Attempt> {
  const [lead, own] = [steps.slice(0, -trial.own), steps.slice(-trial.own)];
  const isPage = own.some((step) => "goto" in step);
  const before = await play(player, lead);
  const after = (before || isPage) && (await play(player, own, { looksOnce: true }));
  if (!after) {
    return "stopped";
  }
  const way = isPage
    ? []
    : lead.slice(
        Math.max(
          0,
          lead.findLastIndex((step) => "goto" in step),
        ),
      );
  const more: Step[] = [];
  let image = await player.screenshot();
  const probe = async (further: Step[], { isTelling = false } = {}) => {
    const seen = await play(player, further);
    if (isTelling) {
      more.splice(0, more.length, ...further);
      image = await player.screenshot();
    }
    return seen;
  };
  const found = await tryAgreement(
    trial,
    { way, steps: own, before: isPage ? undefined : before, after },
    probe,
  );
  if (!found || found.isWarning) {
    return undefined;
  }
  return { ...found, steps: [...steps, ...more], image, again: { finding: found, attempts: [steps], trial } };
}

export async function confirmAll(player: Player, suspects: Suspect[]): Promise<Confirmation> {
  const confirmation: Confirmation = { confirmed: [], isUnsure: false };
  let stepsLeft = MAX_STEPS;
  for (const { finding, attempts, trial } of suspects) {
    for (const [index, steps] of attempts.entries()) {
      if (index > 0 && steps.length > stepsLeft) {
        continue;
      }
      stepsLeft -= steps.length;
      await player.restart();
      player.holdsBack = false;
      const result = await (trial ? retry(player, trial, steps) : reproduce(player, finding, steps));
      await player.codeRun();
      confirmation.isUnsure ||= result === "stopped";
      if (typeof result === "object") {
        confirmation.confirmed.push(result);
        break;
      }
    }
  }
  return confirmation;
}
