import type { Step } from "../../api/journeys.ts";
import type { Action, Actor, Observation } from "../actor.ts";
import { type Finding, isFatal, overflowFinding, type Picture } from "../findings.ts";
import type { Place } from "../observations.ts";
import type { Done } from "../page/actions.ts";
import { accessibilityProblems } from "./accessibility.ts";
import type { Suspect } from "./confirm.ts";

const MAX_PICTURES = 10;
const MAX_SCANS = 2;

type Stretch = { steps: Step[]; hasChanged: boolean };

export type Warning = { message: string; route: string; places?: Place[] };

/** One person's way through an app: where they are, how they got there, and all that they noticed. */
export class Walk {
  readonly suspects = new Map<string, Suspect>();
  readonly warnings = new Map<string, Warning>();
  readonly notReached = new Set<string>();
  readonly reached = new Set<string>();
  /** The writes that have succeeded at least once. */
  readonly works = new Set<string>();
  readonly pictures: Picture[] = [];
  here: Observation | undefined;
  session: "none" | "guest" | "member" = "none";
  /** The steps that signed the person in, and those that saved something since. */
  entry: Step[] = [];
  writes: Step[][] = [];
  /** The steps of the task in hand, from a fresh page. */
  own: Step[] = [];
  readonly #actor: Actor;
  /** Every step since the fresh state, by the page load that it followed. */
  #stretches: Stretch[] = [];
  #scans = 0;

  constructor(actor: Actor) {
    this.#actor = actor;
  }

  /** Nothing more can be done in the page as it is. */
  get isBroken(): boolean {
    return this.here?.findings.some(isFatal) ?? false;
  }

  /** All that was done since the page was loaded. */
  get sinceLoad(): Step[] {
    return [...(this.#stretches.at(-1)?.steps ?? [])];
  }

  async restart(): Promise<void> {
    await this.#actor.restart();
    Object.assign(this, { here: undefined, session: "none", entry: [], writes: [], own: [] });
    this.#stretches = [];
  }

  /** Starts again, and repeats what had been achieved. */
  async recover(): Promise<void> {
    const { entry, writes } = this;
    await this.restart();
    this.#actor.holdsBack = false;
    Object.assign(this, { entry, writes });
    for (const steps of [entry, ...writes]) {
      await this.follow(steps, { isJudged: false });
    }
  }

  /** Gives the step as it was taken, with a choice's name for its place. */
  async take(action: Action): Promise<Done & { step: Step }> {
    const done = await this.#actor.act(action);
    const step = (
      "fill" in action ? { ...action, with: done.chosen ?? String(action.with) } : action
    ) as Step;
    if (!done.problem || !this.#actor.tab?.usable) {
      if ("goto" in step || this.#stretches.length === 0) {
        this.#stretches.push({ steps: [], hasChanged: "as" in step });
      }
      this.#stretches.at(-1)?.steps.push(step);
    }
    if ("as" in action && !done.problem) {
      this.session = "member";
    }
    return { ...done, step };
  }

  /** Takes known steps, and gives those that could be taken. One that is past, such as a first-run page's, is left out. */
  async follow(steps: Step[], { isJudged = true } = {}): Promise<Step[]> {
    const taken: Step[] = [];
    for (const [index, step] of steps.entries()) {
      if ((await this.take(step)).problem && this.#actor.tab?.usable !== false) {
        continue;
      }
      taken.push(step);
      if (!("as" in step) && (!("fill" in step) || index === steps.length - 1)) {
        const { screen } = await this.observe(isJudged ? undefined : () => false);
        if (screen.effects.heldBack || !this.#actor.tab?.usable) {
          this.here = screen.effects.heldBack ? undefined : this.here;
          break;
        }
      }
    }
    return taken;
  }

  async observe(counts: (finding: Finding, seen: Observation) => boolean = () => true): Promise<Observation> {
    const seen = await this.#actor.observe();
    const { traffic, route } = seen;
    const stretch = this.#stretches.at(-1);
    if (stretch) {
      stretch.hasChanged ||=
        traffic.works.length > 0 || traffic.session !== undefined || traffic.sentMail || traffic.signedUp;
      // Taken again, a step that was held back would run in earnest.
      stretch.steps.splice(stretch.steps.length - (seen.screen.effects.heldBack ? 1 : 0));
    }
    this.here = seen;
    this.reached.add(route);
    this.session = traffic.session ?? this.session;
    for (const operation of traffic.works) {
      this.works.add(operation);
    }
    for (const { verdict, message, signature } of traffic.problems) {
      if (verdict === "warning") {
        this.warnings.set(signature, { message, route });
      } else if (verdict === "notReached") {
        this.notReached.add(message);
      }
    }
    for (const finding of seen.findings.filter((one) => counts(one, seen))) {
      this.#suspect(finding);
    }
    return seen;
  }

  /** The checks that cost too much to repeat after every step. */
  async inspect({ scans }: { scans: boolean }): Promise<void> {
    const { tab } = this.#actor;
    if (!tab || !this.here?.screen.hasContent || this.isBroken) {
      return;
    }
    const { route } = this.here;
    const overflow = await tab.overflow();
    if (overflow) {
      this.#suspect(overflowFinding(overflow, route));
    }
    if (scans && this.#scans < MAX_SCANS) {
      this.#scans += 1;
      for (const message of await accessibilityProblems(tab)) {
        this.warnings.set(message, { message, route });
      }
    }
  }

  async photograph(caption: string): Promise<void> {
    const isWanted =
      this.pictures.length < MAX_PICTURES && this.pictures.every((other) => other.caption !== caption);
    const image = isWanted && !this.isBroken ? await this.#actor.tab?.screenshot() : undefined;
    if (image) {
      this.pictures.push({ caption, image });
    }
  }

  #suspect(finding: Finding): void {
    if (!this.suspects.has(finding.signature)) {
      const { entry, writes, own } = this;
      const all = this.#stretches;
      const needed = all.filter((stretch) => stretch.hasChanged || stretch === all.at(-1));
      const taken = [needed, all].map((stretches) => stretches.flatMap(({ steps }) => steps));
      const steps = { entry: [...entry], writes: [...writes], own: [...own], taken };
      this.suspects.set(finding.signature, { finding, ...steps });
    }
  }
}
