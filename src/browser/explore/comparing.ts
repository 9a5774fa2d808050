import { holdingBack, type Player } from "../actor.ts";
import type { Agreement, AgreementFacts, Probe, Scene } from "../agreements/agreement.ts";
import { AGREEMENTS, seenBy, tryAgreement } from "../agreements/agreements.ts";
import type { Notes } from "./notes.ts";
import type { Walk } from "./walk.ts";

export type Context = {
  player: Player;
  walk: Walk;
  notes: Notes;
  /** Whether this has not been done before in the check. */
  isFirst(what: string): boolean;
  /** Without them, nothing is compared. */
  facts?: Pick<
    AgreementFacts,
    | "hasTables"
    | "changed"
    | "links"
    | "unwritten"
    | "tallied"
    | "ownWords"
    | "textKeys"
    | "spared"
    | "keepsMarkup"
    | "missingPictures"
  > & { numbered?: string[] };
};

/** `standing` has the keys of head's faults on a page that the change leaves alone. */
export type Occasion = { round: string; isOfSignIn?: boolean; standing?: string[] } & Pick<
  AgreementFacts,
  | "earlier"
  | "sight"
  | "refusal"
  | "inside"
  | "commonPages"
  | "landing"
  | "openPages"
  | "keptAccess"
  | "blankOpener"
  | "adding"
>;

export const addedTo = (operations: Iterable<string>): string[] =>
  [...operations].flatMap((operation) => /^POST (.*)/.exec(operation)?.[1] ?? []);

/** `held` says by signature how the remembered comparisons came out. */
export type Outcome = { breached: Agreement[]; held: Map<string, boolean> };

/** Holds the move against each thing that must agree. */
export async function compare(
  scene: Scene,
  { round, isOfSignIn = false, standing, ...before }: Occasion,
  { player, walk, notes, isFirst, facts: given }: Context,
): Promise<Outcome> {
  const outcome: Outcome = { breached: [], held: new Map() };
  if (!given) {
    return outcome;
  }
  const added = addedTo(walk.works);
  const facts = { ...given, ...before, added, routes: [...player.routes] };
  const { route } = scene.after;
  const probe: Probe = (steps, { isBlind = false } = {}) =>
    holdingBack(player, isBlind, () => walk.aside(steps));
  const applies = ({ ofSession }: Agreement) => (isOfSignIn ? ofSession : ofSession !== "only");
  for (const agreement of AGREEMENTS.filter(applies)) {
    if (standing && agreement.isOfOwnCode) {
      walk.errand.faults.push(...standing.filter((key) => key.startsWith(agreement.name)));
      continue;
    }
    const seen = seenBy(agreement, scene, facts);
    for (const subject of seen.after.findings.length > 0 ? [] : agreement.subjects(seen, facts)) {
      const trial = {
        agreement: agreement.name,
        needs: agreement.needs,
        subject,
        facts,
        own: scene.steps.length,
      };
      const isDue = isFirst(`${agreement.name} ${subject} ${agreement.isPersonal ? round : ""}`);
      const finding = isDue ? await tryAgreement(trial, scene, probe) : undefined;
      if (finding?.weight === "warning") {
        notes.warn({ message: finding.message, route, places: finding.places }, finding.signature);
      } else if (finding?.weight === "fault") {
        await walk.suspect(finding, trial);
      }
      outcome.breached.push(...(finding ? [agreement] : []));
      if (isDue && agreement.isRemembered) {
        outcome.held.set(`${agreement.name} ${subject}`, !finding);
      }
    }
  }
  return outcome;
}
