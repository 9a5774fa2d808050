// Takes one move: goes to its place, uses the control or the form, and writes what came of it into the graph.
import { createHash } from "node:crypto";
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { type Agreement, resultsOf, type Scene, type Sight, viewOf } from "../agreements/agreement.ts";
import { landingsIn } from "../agreements/landing.ts";
import { saveKeepsAccess } from "../agreements/shut-out.ts";
import { movedIn } from "../agreements/still-counted.ts";
import { hiddenBy } from "../agreements/still-filtered.ts";
import { linkedIn } from "../agreements/still-linked.ts";
import { asksForPassword, sightOf } from "../agreements/still-shown.ts";
import { layoutFinding } from "../layout-findings.ts";
import type { Control, Form, Visit } from "../observations.ts";
import { hasParameter, routeOf } from "../routes.ts";
import { covers, type Spans, union } from "../spans.ts";
import { approach } from "./approach.ts";
import { isCarrying, raisedCount } from "./carrying.ts";
import { addedTo, type Context, compare, type Occasion } from "./comparing.ts";
import { actionsOn, endSearch } from "./control-use.ts";
import { discover, giveUp, pressOn } from "./discovery.ts";
import { endingOf, enter, type Filled, submit } from "./form-filler.ts";
import { isAccountForm } from "./forms.ts";
import {
  distinct,
  filesOf,
  type Graph,
  hasSaved,
  isInBackend,
  MEMBER,
  type Move,
  pathTo,
  readsOnPathTo,
  type Trace,
  turnsAway,
  waysTo,
} from "./graph.ts";
import { Hindsight } from "./hindsight.ts";
import { isTranslated } from "./languages.ts";
import {
  blankOpenerFor,
  isForm,
  locate,
  offersIn,
  type Seen,
  staticLinksIn,
  type Touched,
} from "./offers.ts";
import { addingAfter, visitLogs } from "./records.ts";
import { pagesAtStake } from "./standing.ts";
import { addVariants, type Use } from "./variants.ts";

const MAX_LEAD_UP = 120;

type Parts = Omit<Context, "isFirst"> & {
  graph: Graph;
  touched: Touched;
  /** Routes that only the source names may belong to a router under another path. */
  guessedRoutes: ReadonlySet<string>;
};

/** A sign-in page stands at every address, and has the same digest at each. */
function lookOf({ screen: { heading, forms, controls } }: Seen): string | undefined {
  const look = JSON.stringify([heading, forms, controls.map(({ name, places }) => [name, places[0]])]);
  return forms.some(isAccountForm) ? createHash("sha1").update(look).digest("base64url") : undefined;
}

/** The change leaves this save alone, so what was found in it before stands. */
const isForRecordAlone = (move: Move): boolean => hasSaved(move) && !move.isTouched;

export class Mover {
  readonly #parts: Parts & Context;
  /** What was done once and needn't be again: a record's page reloaded, a subject compared, a sight measured. */
  readonly #done = new Set<string>();
  readonly #hindsight: Hindsight;
  readonly #lastOldMove: number;
  #order: number;
  /** All the code that moves have run. */
  #ran: Spans;
  /** Where the first sign-in led. */
  #landing: string | undefined;

  constructor(parts: Parts) {
    this.#parts = { ...parts, isFirst: (what) => this.#isFirst(what) };
    this.#hindsight = new Hindsight(parts.graph, parts.touched);
    this.#lastOldMove = parts.graph.moves.at(-1)?.id ?? 0;
    this.#order = Math.max(0, ...parts.graph.moves.map(({ trace }) => trace?.order ?? 0));
    this.#ran = union(...parts.graph.moves.map(({ trace }) => trace?.code ?? {}));
  }

  /** Gives what came of it, or nothing if it was held back or is no longer there. */
  async take(move: Move, round: string): Promise<Observation | undefined> {
    return move.kind === "page" ? this.#open(move, round) : this.#use(move, round);
  }

  /** A page that the render gate has opened needn't be loaded again. */
  adopt(move: Move, visit: Visit, route: string): void {
    const reads = [...(visit.hasAsked ? ["*"] : []), ...visit.storage.read.map((key) => `browser/${key}`)];
    this.#parts.walk.begin();
    this.#record(move, { screen: visit, route }, { steps: [{ goto: visit.path }], reads, code: visit.code });
    discover(move, { seen: { screen: visit, route } }, move.round, this.#parts);
  }

  async #open(move: Move, round: string): Promise<Observation | undefined> {
    const { walk, player, guessedRoutes } = this.#parts;
    const path = move.key;
    const isUnmatched = ({ screen }: Observation) => !screen.matched && path !== "/";
    const mayBeAbsent = guessedRoutes.has(path) || move.trace !== undefined;
    await walk.takeCode();
    walk.begin();
    await walk.take({ goto: path });
    const after = await walk.observe(
      ({ kind }, seen) => kind !== "blank" || !mayBeAbsent || !isUnmatched(seen),
    );
    const { routes, answer } = after.screen;
    const isRemoved =
      routes.length > 0 ? !player.routes.has(routeOf(path, player.routes)) : answer?.status === 404;
    if (move.trace && path !== "/" && isRemoved) {
      move.status = "gone";
      return undefined;
    }
    await this.#measureLayout();
    const atHead = this.#hindsight.of(move);
    const standing = move.isTouched ? undefined : move.trace?.faults;
    this.#record(move, after, { code: await walk.takeCode() });
    if (!walk.isBroken) {
      discover(move, { seen: after }, round, this.#parts);
      await compare(
        { way: [], steps: [{ goto: path }], after },
        { ...atHead, round, standing, landing: this.#landingOf(move) },
        this.#parts,
      );
    }
    // A reload starts the app in another order, which matters once there is a session to read.
    if (
      !standing &&
      walk.session === "member" &&
      walk.here === after &&
      !walk.isBroken &&
      this.#isFirst("reload")
    ) {
      await this.#reload(move);
    }
    return after;
  }

  async #use(move: Move, round: string, longWay?: Step[]): Promise<Observation | undefined> {
    const { player, walk, graph } = this.#parts;
    player.holdsBack = true;
    await walk.follow(longWay ?? [], () => false);
    const isRetaken = move.kind === "form" && move.isTouched && hasSaved(move);
    if (move.attempt === "again" || (isRetaken && this.#isFirst(`load ${move.key}`))) {
      // The form must show what is stored, and not what is still typed in.
      walk.leave();
    }
    const way = await approach(move, { walk, graph, routes: player.routes });
    const before = walk.here;
    const used = way && before && locate(move.key, before, player.routes);
    if (!used) {
      giveUp(move, this.#parts);
      return undefined;
    }
    await walk.takeCode();
    walk.begin(distinct([way, ...waysTo(graph, move)]), readsOnPathTo(graph, move));
    player.holdsBack = !move.last;
    const { sinceLoad: leadUp, lastOpen } = walk;
    const filled = await this.#operate(move, used);
    const after = await walk.observe();
    if (after.screen.effects.heldBack) {
      move.last = after.screen.effects.heldBack;
      walk.leave();
      // What is changed just before signing out may be the end of the account.
      const { writes, works } = after.traffic;
      if (move.last === "signOut" && writes.some((target) => !addedTo(works).includes(target))) {
        await walk.recover();
      }
      return undefined;
    }
    if (filled.hasLostInput) {
      const lost = walk.errand.faults;
      walk.leave();
      return this.#use(move, round, longWay).finally(() => move.trace?.faults.push(...lost));
    }
    const sentTyped = isForm(used) && after.traffic.sent.some((body) => body.includes(`sample${move.id}`));
    if (!sentTyped && after.screen.address !== before.screen.address) {
      const added = addedTo(after.traffic.works);
      walk.disown(visitLogs(graph, move.who).filter((table) => added.includes(table)));
    }
    const isRefused = filled.isLacking || after.screen.tone === "error" || after.traffic.wasRefused;
    // A function that failed halfway has left rows which a second try would clash with.
    const effects = [...walk.errand.writes, ...(after.traffic.stored ?? []), ...after.findings];
    const isInVain = isRefused && effects.length === 0;
    const hasTwin = graph.moves.some((one) => one.key === move.key && one.status === "done" && hasSaved(one));
    if (isInVain && !hasTwin && !longWay && move.trace?.leadUp) {
      walk.leave();
      return this.#use(move, round, move.trace.leadUp);
    }

    const translates = !isForm(used) && isTranslated(lastOpen, walk.errand.steps, after);
    await this.#noteUse(move, round, { way, leadUp, used, filled, before, after }, translates);
    return after;
  }

  /** Records the move, and looks into what it brought about. */
  async #noteUse(move: Move, round: string, use: Use, translates: boolean): Promise<void> {
    const { walk, graph, facts } = this.#parts;
    const { way, used, before, after } = use;
    const { steps, writes, faults } = walk.errand;
    const scene = { way, steps: [...steps], before, after };
    const earlier = move.isTouched ? move.trace?.results : undefined;
    const standing = isForRecordAlone(move) ? move.trace : undefined;
    const { sight, commonPages } = this.#hindsight.of(move, writes);
    const isSaved = writes.some(isInBackend);
    const keptAccess = move.isTouched && hasSaved(move) && !move.last;
    const code = union(await walk.takeCode(), standing?.code ?? {});
    const shown = {
      ...sightOf(after),
      view: viewOf(scene),
      landed: landingsIn(scene),
      linked: linkedIn(scene),
      moved: movedIn(scene),
      hid: hiddenBy(scene),
      held: move.trace?.sight.held,
    };
    this.#record(move, after, { code, sight: shown, ...this.#traceOf(move, use, isSaved) });
    move.trace?.faults.push(...(standing?.faults ?? []).filter((key) => !faults.includes(key)));
    addVariants(move, use, this.#parts);
    if (after.traffic.session === "member" && !after.screen.hasState && !asksForPassword(after)) {
      this.#landing ??= after.route;
    }
    if (after.traffic.endedAccount) {
      return this.#putLast(move);
    }
    if (walk.isBroken || after.screen.outcome === "left") {
      return;
    }
    if (after.traffic.session !== undefined) {
      await this.#compare(move, scene, { round, sight, commonPages, isOfSignIn: true });
      return;
    }
    if (translates) {
      await this.#measureLayout();
      await this.#compare(move, scene, { round });
      return writes.length > 0 ? this.#putLast(move) : walk.leave();
    }
    if (standing && writes.length > 0) {
      (move.trace as Trace).sinceLoad = standing.sinceLoad;
      walk.keepAsSave();
      return;
    }

    const isNew = discover(move, { seen: after, before }, round, this.#parts);
    if (!isSaved) {
      pressOn(move, { used, before, after, isNew }, this.#parts);
    }
    if (isNew || isSaved || move.trace?.showedText) {
      await this.#measureLayout();
    }
    if (!standing) {
      await this.#photograph(move, after);
      const breached = await this.#compare(move, scene, {
        ...{ round, sight, keptAccess },
        earlier: this.#mayHaveGainedAStep(move, scene, sight) ? undefined : earlier,
        openPages: pagesAtStake(graph, move, facts?.links ?? {}),
        blankOpener: blankOpenerFor(graph, move),
        adding: addingAfter(graph, move, facts?.numbered ?? []),
      });
      if (breached.includes(saveKeepsAccess)) {
        return this.#putLast(move);
      }
    }
    if (writes.length > 0) {
      walk.keepAsSave();
    }
    await this.#reloadRecord(move, after);
    await endSearch(used, walk);
  }

  /** What it did may now come after a question. Not if it leads on to the page that it did. */
  #mayHaveGainedAStep(move: Move, { before, after }: Scene, sight?: Sight): boolean {
    const isOffered = ({ id, from, isOnward }: Move) =>
      from === move.id && !isOnward && id > this.#lastOldMove;
    const leadsOnAsBefore = after.route !== before?.route && after.route === sight?.route;
    return !leadsOnAsBefore && this.#parts.graph.moves.some(isOffered);
  }

  /** Gives the agreements that the move breached. */
  async #compare({ trace }: Move, scene: Scene, occasion: Occasion): Promise<Agreement[]> {
    const { sight, code } = trace as Trace;
    const { breached, held } = await compare(scene, occasion, this.#parts);
    if (held.size > 0) {
      // A change to what those comparisons ran must bring this move back.
      (trace as Trace).code = union(code, await this.#parts.walk.takeCode());
    }
    const all = [...new Set([...(sight.held ?? []), ...held.keys()])];
    sight.held = all.length > 0 ? all.filter((signature) => held.get(signature) ?? true) : undefined;
    return breached;
  }

  /** Undoes a move that shut its maker out, or changed the language. Later checks take it when the person has done all else. */
  #putLast(move: Move): Promise<void> {
    move.last ??= "apart";
    return this.#parts.walk.recover();
  }

  #traceOf(move: Move, { way, leadUp, used, filled, before, after }: Use, isSaved: boolean): Partial<Trace> {
    // Without React nothing names a control's components, so all that ran on the way to it stands for them.
    const parent = pathTo(this.#parts.graph, move).at(-2);
    const owners = filled.owners.length > 0 ? filled.owners : parent?.trace ? filesOf(parent.trace) : [];
    const { graph } = this.#parts;
    const isAddressed =
      !hasParameter(after.route) && !isCarrying(graph, move) && !turnsAway(graph, move.who, after.route);
    const ending = isForm(used) ? endingOf({ form: used, filled, before, after }) : undefined;
    return {
      owners: [...new Set(owners)],
      leadUp: isSaved && leadUp.length > way.length && leadUp.length <= MAX_LEAD_UP ? leadUp : undefined,
      results: resultsOf(before, after),
      showedText:
        !isForm(used) && !isSaved && after.screen.text.some((line) => !before.screen.text.includes(line)),
      raisedCount: raisedCount(before, after) || undefined,
      isLasting: isSaved || (after.route !== before.route && isAddressed),
      ending: ending ?? (after.traffic.wasRefused && !isSaved ? "refused" : undefined),
      isTurnedDown: isForm(used) && !ending && after.screen.tone === "error",
    };
  }

  #operate(move: Move, used: Control | Form): Promise<Filled> {
    const { player, walk, facts } = this.#parts;
    if (!isForm(used)) {
      return enter(walk, actionsOn(used, move, walk.here as Observation));
    }
    const { id, key, variant = { fills: "all", choice: 0 } } = move;
    const refocuses =
      facts !== undefined &&
      !move.isAccountForm &&
      !isForRecordAlone(move) &&
      variant.fills === "all" &&
      this.#isFirst(`refocus ${key}`);
    return submit(used, { id, variant }, { walk, player, refocuses });
  }

  #isFirst(what: string): boolean {
    return this.#done.size < this.#done.add(what).size;
  }

  #record(move: Move, seen: Seen, more: Partial<Trace> & Pick<Trace, "code">): void {
    const { walk, player } = this.#parts;
    const { steps, reads, writes, faults, notReached } = walk.errand;
    const isPage = move.kind === "page";
    const own = isPage ? offersIn(seen, player.routes).filter(({ target }) => !target.isFraming) : undefined;
    this.#order += 1;
    move.status = "done";
    move.trace = {
      order: move.trace?.order ?? this.#order,
      ...{ route: seen.route, address: seen.screen.address, isLasting: false, results: [], owners: [] },
      ...{ steps: [...steps], reads: distinct(reads), writes: distinct(writes), faults, notReached },
      ranNewCode: move.trace?.ranNewCode || !covers(this.#ran, more.code),
      sight: more.sight ?? sightOf(seen),
      isCovered: seen.screen.isCovered || undefined,
      offers: own?.map(({ key }) => key),
      links: isPage ? staticLinksIn(seen, player.routes) : undefined,
      look: isPage ? lookOf(seen) : undefined,
      ...more,
    };
    this.#ran = union(this.#ran, more.code);
  }

  async #measureLayout(): Promise<void> {
    const { player, walk } = this.#parts;
    const { here } = walk;
    if (!here?.screen.hasContent || walk.isBroken) {
      return;
    }
    const sight = `fits ${here.route} ${here.screen.text} ${here.screen.controls.map(({ name }) => name)}`;
    const faults = this.#done.has(sight) ? [] : await player.layoutFaults();
    for (const fault of faults) {
      await walk.suspect(layoutFinding(fault, here.route));
    }
    if (faults.length === 0) {
      this.#done.add(sight);
    }
  }

  async #photograph({ kind, last, name }: Move, { traffic, screen }: Observation): Promise<void> {
    const { player, notes } = this.#parts;
    if (traffic.writes.length > 0 && (kind === "form" || last === "delete")) {
      await notes.photograph(
        player,
        last === "delete" ? `Removed a record with "${name}"` : `Filled in a form and chose "${name}"`,
        { screen, showsSaved: last !== "delete" },
      );
    }
  }

  /** Another kind of person may be led elsewhere, so it counts only for the member. */
  #landingOf({ who }: Move): string | undefined {
    return who === MEMBER && this.#parts.walk.session === "member" ? this.#landing : undefined;
  }

  /** A record's page must work from its address alone. */
  async #reloadRecord(move: Move, after: Observation): Promise<void> {
    const { player, walk, notes } = this.#parts;
    if (hasParameter(after.route) && walk.here === after && this.#isFirst(`reload ${after.route}`)) {
      await notes.photograph(player, `Opened ${after.screen.heading || "a record"} at ${after.route}`, {
        isOfPage: true,
        screen: after.screen,
      });
      await this.#reload(move);
    }
  }

  async #reload(move: Move): Promise<void> {
    const { walk } = this.#parts;
    await walk.take({ reload: true });
    await walk.observe();
    const trace = move.trace as Trace;
    trace.code = union(trace.code, await walk.takeCode());
  }
}
