import type { TriedAs } from "../../api/runs.ts";
import {
  type Graph,
  MEMBER,
  ROLE_PREFIX,
  SECOND_MEMBER,
  VISITOR,
  wasTaken,
} from "../../browser/explore/graph.ts";

const KINDS = new Map<string, TriedAs["kind"]>([
  [VISITOR, "visitor"],
  [MEMBER, "member"],
  [SECOND_MEMBER, "second_member"],
]);

/** Those who made a move, in the order in which they came. */
export function triedAs({ moves }: Graph): TriedAs[] {
  return [...new Set(moves.filter(wasTaken).map(({ who }) => who))].flatMap((who): TriedAs[] => {
    if (who.startsWith(ROLE_PREFIX)) {
      return [{ kind: "role", role: who.slice(ROLE_PREFIX.length) }];
    }
    const kind = KINDS.get(who);
    return kind ? [{ kind }] : [];
  });
}
