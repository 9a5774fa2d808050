import { isInPage, type Step } from "../../api/journeys.ts";
import type { Action, Observation, Player } from "../actor.ts";
import type { Trial } from "../agreements/agreement.ts";
import { type Finding, isFatal } from "../findings.ts";
import type { Done } from "../page/actions.ts";
import { isVisitor } from "../people.ts";
import type { Spans } from "../spans.ts";
import { attemptsFor, inSequence, isSeed, type Save } from "./attempts.ts";
import { distinct, feeds, type Links, type Trace } from "./graph.ts";
import { faultKey, type Notes } from "./notes.ts";
import { recounted } from "./offers.ts";

/** The steps that followed one page load. */
type Stretch = { steps: Step[]; hasChanged: boolean };

/** The move in hand: the ways to it, what the pages on the way read, and what it has done so far. */
type Errand = Pick<Trace, "steps" | "reads" | "writes" | "faults" | "notReached"> & {
  ways: Step[][];
  readBefore: string[];
};

/** How the person got in, and what had been achieved by then. */
export type Past = { entry: Step[]; saves: Save[] };

type Judging = (finding: Finding, seen: Observation) => boolean;

/** No value in a row explains these: an unknown name, hooks out of order, and the UI kit's rules for its markup. */
const MISTAKE =
  /ReferenceError|React error #3[01]0\b|Rendered (more|fewer) hooks|must be used within|must have a value prop/;

const newErrand = (ways: Step[][] = [], readBefore: string[] = []): Errand => ({
  ...{ ways, readBefore },
  ...{ steps: [], reads: [], writes: [], faults: [], notReached: [] },
});

/** Where the explorer is, as whom, and all that it has done since the fresh state. */
export class Walk {
  /** The keys of what went wrong in the move in hand at head. Proved or not, the change didn't bring it. */
  oldFaults: string[] = [];
  /** The same for all moves. What comes again among made-up rows is no more certain than it was. */
  metAtHead: ReadonlySet<string> = new Set();
  readonly #player: Player;
  readonly #notes: Notes;
  readonly #links: Links;
  readonly #works = new Set<string>();
  #here: Observation | undefined;
  #lastOpen: Observation | undefined;
  #session: "none" | "guest" | "member" = "none";
  #entry: Step[] = [];
  #saves: Save[] = [];
  #stretches: Stretch[] = [];
  #errand = newErrand();
  #hasUncountedCode = false;
  #isNewcomer = false;

  constructor(player: Player, notes: Notes, links: Links) {
    this.#player = player;
    this.#notes = notes;
    this.#links = links;
  }

  get here(): Observation | undefined {
    return this.#here;
  }

  /** The latest page with no menu or dialog over it. */
  get lastOpen(): Observation | undefined {
    return this.#lastOpen;
  }

  get session(): "none" | "guest" | "member" {
    return this.#session;
  }

  /** The operations that have succeeded at least once. */
  get works(): ReadonlySet<string> {
    return this.#works;
  }

  get errand(): Readonly<Errand> {
    return this.#errand;
  }

  get past(): Past {
    return { entry: this.#entry, saves: [...this.#saves] };
  }

  /** Nothing more can be done in the page as it is. */
  get isBroken(): boolean {
    return this.#here?.findings.some(isFatal) ?? false;
  }

  /** All that was done since the page was loaded. */
  get sinceLoad(): Step[] {
    return [...(this.#stretches.at(-1)?.steps ?? [])];
  }

  /** What follows belongs to a new move. */
  begin(ways: Step[][] = [], readBefore: string[] = []): void {
    this.#errand = newErrand(ways, readBefore);
  }

  /** The page must be loaded again before it is of use. */
  leave(): void {
    this.#here = undefined;
  }

  /** These are no doing of the move in hand. */
  disown(targets: string[]): void {
    this.#errand.writes = this.#errand.writes.filter((target) => !targets.includes(target));
  }

  /** The move in hand saved something that later ones may meet. */
  keepAsSave(): void {
    const { ways, steps, writes } = this.#errand;
    this.#saves.push({ entry: this.#entry, steps: [...(ways[0] ?? []), ...steps], writes: [...writes] });
  }

  /** The move in hand is part of how this person gets in, as is what they saved on the way there. */
  keepAsEntry(): void {
    const { ways, steps } = this.#errand;
    const own = this.#saves.filter(({ entry }) => entry === this.#entry).flatMap((save) => save.steps);
    this.#saves = this.#saves.filter(({ entry }) => entry !== this.#entry);
    this.#entry = [...this.#entry, ...own, ...(ways[0] ?? []), ...steps];
    this.#saves.push({ entry: this.#entry, steps: [], writes: ["auth"] });
  }

  /** Takes steps that become part of how this person gets in. */
  async enter(steps: Step[]): Promise<void> {
    if (steps.length > 0) {
      this.begin([await this.follow(steps, () => false)]);
      this.keepAsEntry();
    }
  }

  /** Takes steps that undo the move in hand, which is then no save. */
  async undo(steps: Step[]): Promise<void> {
    const last = this.#errand.steps.at(-1);
    if (steps.length > 0) {
      this.#saves = this.#saves.filter((save) => !last || save.steps.at(-1) !== last);
      this.begin();
      await this.follow(steps, () => false);
    }
  }

  /** A welcome that covers a person's first page shows only once, so that visit is part of how they get in. */
  notePage({ screen }: Observation): void {
    if (this.#isNewcomer && screen.isCovered) {
      this.#errand.steps = [...this.#errand.steps.slice(0, 1), { press: "Escape" }];
      this.keepAsEntry();
    }
    this.#isNewcomer = false;
  }

  /** Goes on as someone else, who first takes these steps. Gives what stood in the way. */
  async become(person: Extract<Step, { as: string }>, firstSteps: Step[] = []): Promise<string | undefined> {
    const { problem } = await this.#act(person);
    this.leave();
    if (!problem) {
      this.#player.holdsBack = false;
      this.#isNewcomer = true;
      this.#entry = [person, ...(await this.follow(firstSteps, () => false))];
      this.#saves.push({ entry: this.#entry, steps: [], writes: ["auth"] });
    }
    return problem;
  }

  async seed(): Promise<void> {
    const { step } = await this.#act({ seed: true });
    this.#saves.push({ entry: this.#entry, steps: [step], writes: [] });
    this.leave();
  }

  async restart(): Promise<void> {
    await this.takeCode();
    await this.#player.restart();
    this.leave();
    this.#session = "none";
    this.#isNewcomer = false;
    this.#entry = [];
    this.#saves = [];
    this.#stretches = [];
  }

  /** Starts again, and repeats what had been achieved. */
  async recover({ entry, saves } = this.past): Promise<void> {
    await this.restart();
    this.#player.holdsBack = false;
    this.#entry = entry;
    this.#saves = [...saves];
    await this.follow(inSequence([...saves, { entry, steps: [] }]), () => false);
  }

  /** Takes a step of the move in hand. One that can't be taken is no part of it. */
  async take(action: Action): Promise<Done> {
    const { step, ...done } = await this.#act(action);
    // Coming back to the tab matters to later steps only if it did harm.
    if ("refocus" in action ? done.hasLostInput : !done.problem || !this.#player.isUsable) {
      this.#errand.steps.push(step);
    }
    return done;
  }

  /** Takes known steps, and gives those that could be taken. One that is past, such as a first-run page's, is left out. */
  async follow(steps: Step[], counts?: Judging, { isLoose = false } = {}): Promise<Step[]> {
    const taken: Step[] = [];
    for (const [index, given] of steps.entries()) {
      const step = isLoose ? recounted(given, this.#here) : given;
      if ((await this.#act(step)).problem && this.#player.isUsable) {
        continue;
      }
      taken.push(step);
      if (isInPage(step) && (!("fill" in step) || index === steps.length - 1)) {
        const { screen } = await this.observe(counts);
        if (screen.effects.heldBack) {
          this.leave();
        }
        if (screen.effects.heldBack || !this.#player.isUsable) {
          break;
        }
      }
    }
    return taken;
  }

  /** Takes steps that are no part of the move in hand, and judges none. Gives nothing if one can't be taken. */
  async aside(steps: Step[]): Promise<Observation | undefined> {
    const errand = this.#errand;
    this.begin();
    const taken = await this.follow(steps, () => false);
    this.#errand = errand;
    const seen = this.#here;
    if (!steps.every(isInPage) || this.isBroken) {
      // The page shows another time zone or fewer rows than the next move expects.
      this.leave();
    }
    return steps.every((step) => taken.includes(step) || "fill" in step) ? seen : undefined;
  }

  async observe(counts: Judging = () => true): Promise<Observation> {
    const seen = await this.#player.observe();
    const { traffic, route, screen } = seen;
    const inBrowser = (keys: string[]) => keys.map((key) => `browser/${key}`);
    const errand = this.#errand;
    const stretch = this.#stretches.at(-1);
    if (stretch) {
      const hasWritten = traffic.writes.length + screen.storage.changed.length > 0;
      stretch.hasChanged ||=
        hasWritten || traffic.session !== undefined || traffic.sentMail || traffic.signedUp;
      // Taken again, a step that was held back would run in earnest.
      stretch.steps.splice(stretch.steps.length - (screen.effects.heldBack ? 1 : 0));
    }
    this.#here = seen;
    this.#lastOpen = screen.isCovered ? this.#lastOpen : seen;
    this.#session = traffic.session ?? this.#session;
    errand.reads.push(...traffic.reads, ...inBrowser(screen.storage.read));
    errand.writes.push(...traffic.writes, ...inBrowser(screen.storage.changed));
    for (const operation of traffic.works) {
      this.#works.add(operation);
    }
    for (const { verdict, message, signature } of traffic.problems) {
      if (verdict === "warning") {
        this.#notes.warn({ message, route }, signature);
      } else if (verdict === "notReached") {
        errand.notReached.push(message);
      }
    }
    for (const finding of seen.findings.filter((one) => counts(one, seen))) {
      await this.suspect(finding);
    }
    return seen;
  }

  /** Notes a finding of the move in hand, with the ways to bring it about again. */
  async suspect(finding: Finding, trial?: Trial): Promise<void> {
    const { ways, steps: last, readBefore, reads, writes, faults } = this.#errand;
    faults.push(faultKey(finding));
    const isOld = finding.kind !== "regression" && this.oldFaults.includes(faultKey(finding));
    if (isOld || !this.#notes.wants(finding, trial?.needs)) {
      return;
    }
    const targets = [...reads, ...writes, finding.request?.call?.target ?? ""];
    const circumstance = { entry: this.#entry, ways, last, targets, readBefore, saves: this.#saves };
    const needs = trial?.needs ?? (finding.kind === "regression" ? "records" : undefined);
    const short = attemptsFor({ ...circumstance, needs }, this.#links);
    const { guessed, madeUp } = this.#player.seeding;
    // Made-up text is seldom null, so such a crash comes from a column that was left empty or a row that is hidden.
    const doubted = /\bof null\b/.test(finding.message) ? guessed : [...guessed, ...madeUp];
    const doubtsSeed =
      !MISTAKE.test(finding.message) &&
      finding.request?.cause !== "misfit" &&
      feeds(doubted, [...readBefore, ...targets], this.#links);
    if (doubtsSeed && finding.kind !== "regression" && this.metAtHead.has(faultKey(finding))) {
      return;
    }
    // A comparison or a role's rights may be upset by any earlier step, such as a filter that is still set. And what
    // took a made-up row seldom comes without one, so only a crash is worth all the steps.
    const staysShort = trial || finding.request?.isForRole || (doubtsSeed && finding.kind !== "crash");
    const attempts = staysShort ? short : [...short, ...this.#histories()];
    const trusted = attempts.filter((steps) => !doubtsSeed || !steps.some(isSeed));
    await this.#notes.suspect({ finding, attempts: distinct(trusted), trial, doubtsSeed });
  }

  /** The code that ran since this was last called. */
  async takeCode(): Promise<Spans> {
    const code = this.#hasUncountedCode ? await this.#player.codeRun() : {};
    this.#hasUncountedCode = false;
    return code;
  }

  /** The steps that were really taken: without the visits that changed nothing, and then all of them. */
  #histories(): Step[][] {
    const all = this.#stretches;
    const needed = all.filter((stretch) => stretch.hasChanged || stretch === all.at(-1));
    return [needed, all].map((stretches) => stretches.flatMap(({ steps }) => steps));
  }

  /** Gives the step as it was taken, with a choice's name for its place. */
  async #act(action: Action): Promise<Done & { step: Step }> {
    const done = await this.#player.act(action);
    const step = (
      "fill" in action ? { ...action, with: done.chosen ?? String(action.with) } : action
    ) as Step;
    this.#hasUncountedCode ||= isInPage(step);
    if (!done.problem || !this.#player.isUsable) {
      if ("goto" in step || !isInPage(step) || this.#stretches.length === 0) {
        this.#stretches.push({ steps: [], hasChanged: !isInPage(step) });
      }
      this.#stretches.at(-1)?.steps.push(step);
    }
    if ("as" in action && !done.problem) {
      this.#session = isVisitor(action.as) ? "none" : "member";
    }
    return { ...done, step };
  }
}
