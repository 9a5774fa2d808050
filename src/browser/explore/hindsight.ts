// What head's map says of a move, as far as this check can hold the move to it.
import type { Sight } from "../agreements/agreement.ts";
import { plainNumber } from "../agreements/figures.ts";
import type { Occasion } from "./comparing.ts";
import { ARRIVAL, type Graph, hasSaved, MEMBER, type Move } from "./graph.ts";
import type { Touched } from "./offers.ts";
import { insidesIn, ownStartsIn, refusalsIn } from "./standing.ts";

/** The figures that pages had before anything was saved, which so come from no record. */
function givenFigures({ moves }: Graph): Set<string> {
  const firstSave = Math.min(
    ...moves.filter((move) => hasSaved(move) && !move.isWayIn).map(({ trace }) => trace?.order ?? 0),
  );
  const early = moves.filter(
    ({ round, trace }) => [ARRIVAL, MEMBER].includes(round) && trace && trace.order < firstSave,
  );
  return new Set(early.flatMap(({ trace }) => Object.keys(trace?.sight.counted ?? {})));
}

export class Hindsight {
  readonly #graph: Graph;
  readonly #lostNumbers: string[];
  readonly #refusals: Map<number, Sight>;
  readonly #insides: ReturnType<typeof insidesIn>;
  readonly #ownStarts: Map<number, string[]>;
  readonly #given: Set<string>;

  /** Call it before any move is taken again. */
  constructor(graph: Graph, { lostNumbers = [] }: Touched) {
    this.#graph = graph;
    this.#lostNumbers = lostNumbers;
    this.#refusals = refusalsIn(graph);
    this.#insides = insidesIn(graph);
    this.#ownStarts = ownStartsIn(graph);
    this.#given = givenFigures(graph);
  }

  /** Call it before the move's trace is replaced. `writes` is what the move has just written. */
  of(move: Move, writes: string[] = []): Pick<Occasion, "sight" | "refusal" | "inside" | "commonPages"> {
    const { id, isTouched, trace } = move;
    return {
      sight: isTouched && trace ? this.#reachable(trace.sight, writes.length > 0 ? [move] : []) : undefined,
      refusal: this.#refusals.get(id),
      inside: this.#insides.get(id),
      commonPages: this.#ownStarts.get(id),
    };
  }

  /** Without the records that this check didn't make, and the figures that were written into the source. */
  #reachable(sight: Sight, saving: Move[]): Sight {
    const saves = this.#graph.moves.filter((one) => one.status === "done" && hasSaved(one));
    const made = [...saves, ...saving].map(({ id }) => `sample${id}`);
    const counted = Object.entries(sight.counted ?? {}).filter(
      ([name, number]) => !this.#given.has(name) && !this.#lostNumbers.includes(plainNumber(number)),
    );
    return {
      ...sight,
      records: sight.records.filter((record) => made.includes(record)),
      counted: Object.fromEntries(counted),
    };
  }
}
