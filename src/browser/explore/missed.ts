// Moves that another took away before their turn came, as "Accept" does "Decline".
import { marksIn } from "../agreements/agreement.ts";
import { inSequence } from "./attempts.ts";
import { type Graph, isWaiting, type Move, pathTo, RANKS, wasTaken } from "./graph.ts";
import type { Offer } from "./offers.ts";
import type { Past } from "./walk.ts";

const MAX_RETURNS = 4;
/** For all returns together, since each starts from a fresh state. */
const MAX_STEPS = 300;

/** A state to return to, and which of this person's moves wait for it, with those that they bring up. */
type Chance = { who: string; round: string; past: Past; covers(move: Move): boolean };

const stepsTo = ({ entry, saves }: Past): number => inSequence([...saves, { entry, steps: [] }]).length;

export class Missed {
  readonly #graph: Graph;
  /** When each move was first seen on offer. */
  readonly #sightings = new Map<Move, Past>();
  /** By person, the state before their first move. */
  readonly #starts = new Map<string, Past>();
  readonly #returnedFor = new Set<Move>();
  #stepsLeft = MAX_STEPS;

  constructor(graph: Graph) {
    this.#graph = graph;
  }

  noteStart(who: string, past: Past): void {
    this.#starts.set(who, this.#starts.get(who) ?? past);
  }

  noteOffers(who: string, offers: Offer[], past: Past): void {
    const keys = new Set(offers.map(({ key }) => key));
    for (const move of this.#graph.moves) {
      if (move.who === who && isWaiting(move) && keys.has(move.key) && !this.#sightings.has(move)) {
        this.#sightings.set(move, past);
      }
    }
  }

  /** Unless `isWhole`, only for moves that the change bears on. */
  nextChance({ isWhole }: { isWhole: boolean }): Chance | undefined {
    const graph = this.#graph;
    const due = graph.moves.flatMap((move) => {
      const past = (isWhole || move.isTouched) && this.#isMissed(move) && this.#pastOf(move);
      return past && stepsTo(past) <= this.#stepsLeft ? [{ move, past }] : [];
    });
    if (!due[0] || this.#returnedFor.size === MAX_RETURNS) {
      return undefined;
    }
    const { move: first, past } = due[0];
    this.#returnedFor.add(first);
    this.#stepsLeft -= stepsTo(past);
    const together = due.flatMap((one) =>
      one.move.who === first.who && one.past.saves.length === past.saves.length ? [one.move] : [],
    );
    const covers = (move: Move) => pathTo(graph, move).some((one) => together.includes(one));
    for (const move of graph.moves.filter((one) => one.status === "gone" && covers(one))) {
      move.status = "waiting";
    }
    return { who: first.who, round: first.round, past, covers };
  }

  /** A check of an edit may not open the page on which an earlier one saw the move. */
  #pastOf(move: Move): Past | undefined {
    return this.#sightings.get(move) ?? (move.trace && this.#starts.get(move.who));
  }

  #isMissed(move: Move): boolean {
    const { status, trace, last, rank, isAccountForm, key, name } = move;
    return (
      status === "gone" &&
      (!trace || last === "apart") &&
      rank < RANKS.variant &&
      !isAccountForm &&
      // A record's own row is one of many, and has another name once the record changes.
      marksIn(name).length === 0 &&
      !this.#returnedFor.has(move) &&
      pathTo(this.#graph, move).slice(0, -1).every(wasTaken) &&
      !this.#graph.moves.some((other) => other.key === key && wasTaken(other))
    );
  }
}
