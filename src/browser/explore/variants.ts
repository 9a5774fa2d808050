// The other ways to use a form or a control that has been used once.
import type { Step } from "../../api/journeys.ts";
import type { Observation } from "../actor.ts";
import { recordsIn } from "../agreements/agreement.ts";
import { opensRecord } from "../agreements/reopening.ts";
import type { Control, Form } from "../observations.ts";
import { type Filled, forNewAccount, furtherVariants } from "./form-filler.ts";
import { MAX_CHOICES } from "./forms.ts";
import { addMove, type Draft, type Graph, type Move, RANKS } from "./graph.ts";
import type { Notes } from "./notes.ts";
import { isForm } from "./offers.ts";

/** One use of a control or a form. `way` leads to it, and `leadUp` is all that was done since the page was loaded. */
export type Use = {
  way: Step[];
  leadUp: Step[];
  used: Control | Form;
  filled: Filled;
  before: Observation;
  after: Observation;
};

type Context = { graph: Graph; notes: Notes; isFirst(what: string): boolean };

export function addVariants(move: Move, { used, ...rest }: Use, { graph, notes, isFirst }: Context): void {
  const {
    id: _id,
    status: _status,
    trace: _trace,
    last: _last,
    isWayIn: _isWayIn,
    isOnward: _isOnward,
    mayLackRecords: _mayLackRecords,
    ...same
  } = move;
  const add = (more: Partial<Draft>) => addMove(graph, { ...same, rank: RANKS.variant, ...more });
  if (isForm(used)) {
    const siblings = graph.moves.filter(({ who, key }) => who === move.who && key === move.key);
    const retry = forNewAccount(used, move, graph);
    (retry.length > 0 ? retry : furtherVariants({ form: used, ...rest }, move, siblings)).forEach(add);
    return;
  }
  for (
    let choice = 1;
    move.choice === undefined && choice < Math.min(rest.filled.choices, MAX_CHOICES);
    choice += 1
  ) {
    add({ choice });
  }
  // Switching it off is often another call than switching it on, and a second file may meet the first.
  const isUpload = rest.after.traffic.writes.some((target) => target.startsWith("storage/"));
  if ((used.isToggle || isUpload) && rest.after.traffic.writes.length > 0 && isFirst(`again ${move.shape}`)) {
    add({ attempt: "again" });
  }
  // The first record is opened as soon as it is listed, when there is no other to tell it from.
  if (opensRecord(rest) && recordsIn(rest.before).length < 2 && isFirst(`among others ${move.key}`)) {
    add({ attempt: "among others", last: "apart" });
  }
  const { name, isCurrent, href, hasTarget, field, places } = used;
  const leadsNowhere = !href || href.endsWith("#") || hasTarget === false;
  if (!rest.after.screen.effects.didSomething && !isCurrent && !field && leadsNowhere) {
    notes.warn({ message: `Clicking "${name}" does nothing.`, route: rest.after.route, places });
  }
}
