// A finding counts only if it comes again from a fresh state. The shortest steps that bring it are kept.
import { isInPage, type Step } from "../../api/journeys.ts";
import { holdingBack, type Observation, type Player } from "../actor.ts";
import { fillsIn, marksIn, type Probe, recordOf, type Scene, type Trial } from "../agreements/agreement.ts";
import { tryAgreement } from "../agreements/agreements.ts";
import { type Confirmed, type Finding, isFatal, type Suspect } from "../findings.ts";
import { layoutFinding } from "../layout-findings.ts";
import type { LayoutFault } from "../observations.ts";
import { recounted } from "./offers.ts";

/** For the attempts of all suspects that are longer than their first. */
const MAX_STEPS = 4000;
/** With more pages left out than this, an attempt has lost its way. */
const MAX_SKIPS = 3;

export type Confirmation = {
  confirmed: Confirmed[];
  /** The signatures of those whose steps end early in this version of the app, on a page that is down. */
  hidden: string[];
  /** Some steps don't fit this version. */
  isUnsure: boolean;
  /** The signatures of those that are neither proved nor disproved, since their longest steps don't fit. */
  undecided: string[];
};

type Stop = "stopped" | "hidden";
type Attempt = Confirmed | Stop | undefined;

/** An error that leaves the page standing hides nothing. */
const isDown = (seen?: Observation): boolean =>
  seen?.findings.some(
    (finding) =>
      isFatal(finding) &&
      (finding.kind !== "crash" || !seen.screen.hasContent || seen.screen.caught.length > 0),
  ) ?? false;

/** Filling in is judged with the step that follows it. */
const isWorthALook = (step: Step, isLast: boolean): boolean =>
  isInPage(step) && (isLast || !("fill" in step));

/** A step of an earlier page may name a time or a count that is another by now. Then the rest of that page is left out. */
async function reproduce(player: Player, wanted: Finding, steps: Step[]): Promise<Attempt> {
  const taken: Step[] = [];
  let seen: Observation | undefined;
  let [goesOnAt, skips] = [0, 0];
  for (const [index, given] of steps.entries()) {
    if (index < goesOnAt) {
      continue;
    }
    const step = recounted(given, seen);
    const isLast = index === steps.length - 1;
    const { problem } = await player.act(step);
    taken.push(step);
    if (problem && !isInPage(step)) {
      return "stopped";
    }
    if (!isWorthALook(step, isLast) && player.isUsable) {
      continue;
    }
    const wasDown = isDown(seen);
    seen = await player.observe();
    const { findings, route } = seen;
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
      const finding = { ...found, signature: wanted.signature };
      const again = { finding, attempts: [taken] };
      return { ...finding, steps: taken, image: image ?? (await player.screenshot()), again };
    }
    if (problem) {
      taken.pop();
      goesOnAt = steps.findIndex((next, at) => at > index && ("goto" in next || !isInPage(next)));
      skips += 1;
      if (wasDown || goesOnAt < 0 || skips > MAX_SKIPS || !player.isUsable) {
        return wasDown ? "hidden" : "stopped";
      }
    }
  }
  // A page that goes down in another way is no better than before.
  if (isDown(seen) && !isFatal(wanted)) {
    return "hidden";
  }
  return skips > 0 ? "stopped" : undefined;
}

/** Gives the page after the steps, or nothing if one of them finds no control. A field may be missing, unless `needsFills`. */
async function play(
  player: Player,
  steps: Step[],
  { looksOnce = false, needsFills = false, onLook = (_: Observation): unknown => undefined } = {},
): Promise<Observation | undefined> {
  let seen: Observation | undefined;
  for (const [index, step] of steps.entries()) {
    const isLast = index === steps.length - 1;
    if ((await player.act(step)).problem && (needsFills || !("fill" in step))) {
      return undefined;
    }
    if (isWorthALook(step, isLast) && (isLast || !looksOnce)) {
      seen = await player.observe();
      onLook(seen);
    }
  }
  return seen;
}

/** Steps that don't make a record can't show that it is lost. */
function forSteps(trial: Trial, steps: Step[]): Trial {
  const { sight } = trial.facts;
  const made = fillsIn(steps).flatMap((step) => marksIn(step.with).map(recordOf));
  const records = sight?.records.filter((record) => made.includes(record)) ?? [];
  return { ...trial, facts: { ...trial.facts, sight: sight && { ...sight, records } } };
}

/** The move after its lead, from a fresh state. */
async function stage(player: Player, { kind }: Finding, trial: Trial, steps: Step[]): Promise<Scene | Stop> {
  const [lead, own] = [steps.slice(0, -trial.own), steps.slice(-trial.own)];
  const isPage = own.some((step) => "goto" in step);
  const looks: Observation[] = [];
  const onLook = (seen: Observation) => looks.push(seen);
  // A form that lacks its choices does nothing at head either.
  const needsFills = kind === "regression";
  const before = await play(player, lead, { onLook });
  // A page can be opened whatever came before, but it lacks the records that a broken-off lead didn't make.
  const isReady = before || (isPage && !(trial.needs && fillsIn(lead).length > 0));
  const after = isReady && (await play(player, own, { looksOnce: true, needsFills, onLook }));
  if (isDown(looks.at(-1))) {
    return "hidden";
  }
  if (!after) {
    return "stopped";
  }
  const lastLoad = lead.findLastIndex((step) => "goto" in step);
  return isPage
    ? { way: [], steps: own, after }
    : { way: lead.slice(Math.max(0, lastLoad)), steps: own, before, after };
}

class Prover {
  readonly #player: Player;
  /** The scene that the page still shows. The figures of one page are each a suspect, with the same steps. */
  #standing: { key: string; scene: Scene } | undefined;
  /** Steps that broke off would do so again. */
  readonly #stops = new Map<string, Stop>();

  constructor(player: Player) {
    this.#player = player;
  }

  async attempt({ finding, trial }: Suspect, steps: Step[]): Promise<Attempt> {
    const key = JSON.stringify([steps, finding.kind, trial?.own, trial?.needs]);
    if (this.#stops.has(key)) {
      return this.#stops.get(key);
    }
    if (this.#standing?.key !== key) {
      this.#standing = undefined;
      await this.#player.restart();
      this.#player.holdsBack = false;
    }
    let result: Attempt;
    if (trial) {
      const scene = this.#standing?.scene ?? (await stage(this.#player, finding, trial, steps));
      if (typeof scene === "string") {
        this.#stops.set(key, scene);
        result = scene;
      } else {
        this.#standing = { key, scene };
        result = await this.#retry(trial, scene, steps);
      }
    } else {
      result = await reproduce(this.#player, finding, steps);
    }
    await this.#player.codeRun();
    return result;
  }

  async #retry(trial: Trial, scene: Scene, steps: Step[]): Promise<Confirmed | undefined> {
    const player = this.#player;
    const more: Step[] = [];
    let image = await player.screenshot();
    const probe: Probe = async (further, { isTelling = false, isBlind = false } = {}) => {
      this.#standing = undefined;
      const seen = await holdingBack(player, isBlind, () => play(player, further));
      if (isTelling) {
        more.splice(0, more.length, ...further);
        image = await player.screenshot();
      }
      return seen;
    };
    const found = await tryAgreement(forSteps(trial, steps), scene, probe);
    if (found?.weight !== "fault") {
      return undefined;
    }
    const atHead = { ...trial, facts: { ...trial.facts, isAtHead: true } };
    const again = { finding: found, attempts: [steps], trial: atHead };
    return { ...found, steps: [...steps, ...more], image, again };
  }
}

export async function confirmAll(player: Player, suspects: Suspect[]): Promise<Confirmation> {
  const confirmation: Confirmation = { confirmed: [], hidden: [], isUnsure: false, undecided: [] };
  const prover = new Prover(player);
  let stepsLeft = MAX_STEPS;
  for (const suspect of suspects) {
    const { signature } = suspect.finding;
    let result: Attempt;
    for (const [index, steps] of suspect.attempts.entries()) {
      if (index > 0 && steps.length > stepsLeft) {
        continue;
      }
      stepsLeft -= steps.length;
      result = await prover.attempt(suspect, steps);
      confirmation.isUnsure ||= result === "stopped";
      confirmation.hidden.push(...(result === "hidden" ? [signature] : []));
      if (typeof result === "object") {
        confirmation.confirmed.push(result);
        break;
      }
    }
    confirmation.undecided.push(...(result === "stopped" ? [signature] : []));
  }
  return confirmation;
}
