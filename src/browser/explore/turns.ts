// Lets one person take move after move, and keeps them signed in and able to go on.
import type { Observation, Player } from "../actor.ts";
import { stepsBackIn } from "./first-run.ts";
import { nextMove } from "./frontier.ts";
import {
  ARRIVAL,
  addMove,
  type Graph,
  isInBackend,
  isWaiting,
  MEMBER,
  type Move,
  ROLE_PREFIX,
  VISITOR,
} from "./graph.ts";
import { Missed } from "./missed.ts";
import type { Mover } from "./mover.ts";
import type { Notes } from "./notes.ts";
import { offersIn } from "./offers.ts";
import type { ExploreRequest } from "./request.ts";
import { refusedSignIns } from "./rounds.ts";
import { hasLostStanding } from "./standing.ts";
import type { Walk } from "./walk.ts";

/** What a move costs a role if someone else has made it, so that a role with nothing of its own is soon done. */
const REPEAT_COST = 6;
const MAX_SCANS = 2;

export type Person = {
  who: string;
  caption: string;
  budget: { left: number };
  /** Called before each of their moves. It says whether they could get in. */
  arrive(): Promise<boolean>;
  /** Another holder of their role goes on for them. */
  relieve?(): Promise<unknown>;
};

type Parts = {
  player: Player;
  request: ExploreRequest;
  graph: Graph;
  notes: Notes;
  walk: Walk;
  mover: Mover;
};

export class Turns {
  /** The rounds so far. The last is under way. */
  readonly rounds = [ARRIVAL];
  /** How many more new moves may be taken that the change didn't touch. */
  untouchedLeft = Number.POSITIVE_INFINITY;
  readonly #player: Player;
  readonly #request: ExploreRequest;
  readonly #graph: Graph;
  readonly #notes: Notes;
  readonly #walk: Walk;
  readonly #mover: Mover;
  readonly #missed: Missed;
  #scansLeft: number;

  constructor({ player, request, graph, notes, walk, mover }: Parts) {
    this.#player = player;
    this.#request = request;
    this.#graph = graph;
    this.#notes = notes;
    this.#walk = walk;
    this.#mover = mover;
    this.#missed = new Missed(graph);
    this.#scansLeft = request.facts ? (request.earlier ? 1 : MAX_SCANS) : 0;
  }

  get round(): string {
    return this.rounds.at(-1) as string;
  }

  next({ who, budget }: Person, isWanted: (move: Move) => boolean): Move | undefined {
    const { here } = this.#walk;
    const keys = new Set(here ? offersIn(here, this.#player.routes).map(({ key }) => key) : []);
    const isAffordable = ({ kind, isTouched, trace, last }: Move) =>
      kind === "page" ||
      (budget.left > 0 && (this.untouchedLeft > 0 || isTouched || trace !== undefined || last === "signOut"));
    const isBroken = ({ route }: Move) => who === VISITOR && this.#request.broken.includes(route);
    const isDue = (move: Move) =>
      move.who === who &&
      this.rounds.includes(move.round) &&
      isAffordable(move) &&
      !isBroken(move) &&
      isWanted(move);
    return this.#notes.hasEnough
      ? undefined
      : nextMove(this.#graph, { here: here && { route: here.route, keys }, budget: budget.left }, isDue);
  }

  /** Takes the wanted moves, while the budget lasts. */
  async work(person: Person, isWanted: (move: Move) => boolean): Promise<void> {
    const walk = this.#walk;
    for (
      let move = this.next(person, isWanted);
      move && (await person.arrive());
      move = this.next(person, isWanted)
    ) {
      const { session } = walk;
      const cost = move.kind === "page" ? 0 : 1;
      person.budget.left -= cost * (this.#isRolesRepeat(move) ? REPEAT_COST : 1);
      this.untouchedLeft -= move.isTouched || move.trace ? 0 : cost;
      walk.oldFaults = (this.#request.isAfterHead && move.trace?.faults) || [];
      this.#missed.noteStart(move.who, walk.past);
      const after = await this.#mover.take(move, this.round);
      if (after && move.kind === "page") {
        walk.notePage(after);
        await this.#afterPage(move, person);
      } else if (after) {
        await this.#followSession(move, after, session);
        await walk.undo(stepsBackIn(this.#graph, move));
      }
      if (after && !move.last) {
        this.#missed.noteOffers(move.who, offersIn(after, this.#player.routes), walk.past);
      }
      // What was just saved may bring the page down at each load, so it is undone.
      const isPoisoned =
        after &&
        cost > 0 &&
        walk.isBroken &&
        move.trace?.writes.some(isInBackend) &&
        session === walk.session;
      if (!this.#player.isUsable || isPoisoned) {
        await walk.recover();
      } else if (after && person.relieve && (await this.#hasLostStanding(move, after))) {
        await person.relieve();
      }
    }
  }

  /** Returns to when each missed move was on offer, and takes it and what it brings up. All else must be done. */
  async goBack(moves: number): Promise<void> {
    const { earlier, maxUntouched } = this.#request;
    const budget = { left: moves };
    while (budget.left > 0 && !this.#notes.hasEnough) {
      const chance = this.#missed.nextChance({ isWhole: !earlier && maxUntouched === undefined });
      if (!chance) {
        return;
      }
      const { who, round, past, covers } = chance;
      this.rounds.push(round);
      await this.#walk.recover(past);
      await this.work({ who, caption: "", budget, arrive: async () => true }, covers);
      for (const move of this.#graph.moves.filter((one) => one.trace && covers(one))) {
        move.last ??= "apart";
      }
    }
  }

  #hasLostStanding(move: Move, { traffic }: Observation): Promise<boolean> {
    const { roleTables = [] } = this.#request.facts ?? {};
    return hasLostStanding(move, traffic, {
      graph: this.#graph,
      walk: this.#walk,
      routes: this.#player.routes,
      roleTables,
    });
  }

  #isRolesRepeat({ who, key, isTouched, isOnward, trace }: Move): boolean {
    const isTheirs = (other: Move) => other.key === key && other.who !== who && other.trace;
    return (
      who.startsWith(ROLE_PREFIX) && !trace && (!isTouched || !!isOnward) && this.#graph.moves.some(isTheirs)
    );
  }

  async #afterPage({ key, round, trace }: Move, { who, caption }: Person): Promise<void> {
    const { here, isBroken } = this.#walk;
    if (!here?.screen.hasContent || isBroken || here.route !== key || round === ARRIVAL) {
      return;
    }
    const isNewSight = this.#graph.moves.every(
      (other) =>
        other.key !== key ||
        other.who === who ||
        other.who === VISITOR ||
        `${other.trace?.offers}` !== `${trace?.offers}`,
    );
    if ((round === who || caption) && isNewSight) {
      const isOfPage = !who.startsWith(ROLE_PREFIX);
      await this.#notes.photograph(this.#player, `Opened ${here.screen.heading || key}${caption}`, {
        isOfPage,
        screen: here.screen,
      });
    }
    if (this.#scansLeft > 0) {
      this.#scansLeft -= 1;
      for (const message of await this.#player.accessibilityProblems()) {
        this.#notes.warn({ message, route: key }, message);
      }
    }
  }

  async #followSession(move: Move, { traffic }: Observation, before: Walk["session"]): Promise<void> {
    const walk = this.#walk;
    const wasOutside = before !== "member";
    if (wasOutside && traffic.sentMail && walk.session !== "member") {
      await walk.take({ open_mail: true });
      await walk.observe();
    }
    if (wasOutside && (traffic.signedUp || walk.session !== before)) {
      move.isWayIn ||= this.rounds.length === 1;
      walk.keepAsEntry();
      if (walk.session === "none") {
        this.retrySignIn((other) => !isWaiting(other));
      }
    } else if (walk.session === "none" && !wasOutside && move.last !== "signOut") {
      // The app's server signed the person out, which can't be held back.
      await walk.recover();
    } else if (traffic.session && (traffic.signedUp || (move.isAccountForm && move.who !== MEMBER))) {
      // The form signed another account in, which lacks this person's role and records.
      await walk.recover();
    }
  }

  retrySignIn(isDue: (move: Move) => boolean): void {
    for (const draft of refusedSignIns(this.#graph, this.round, isDue)) {
      addMove(this.#graph, draft);
    }
  }
}
