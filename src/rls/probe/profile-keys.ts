// Policies often compare auth.uid() with a link to a profile that has an id of its own, and so hold for nobody.
// Such an app works only once the two ids are the same, and that is the state in which it is tried.
import type { Relation } from "../catalog/catalog.ts";
import type { Model } from "../seed/model.ts";
import type { Person } from "../seed/people.ts";
import { matching, updateSql } from "../seed/rows.ts";
import { ADMIN, type Shadow } from "../shadow/shadow.ts";
import { comparedWithCaller } from "../sql/branches.ts";

export type ProfileKey = { profile: Relation; column: string };

/** The keys of profiles that some policy takes for their users' ids. */
export function keysTakenForUsers(model: Model): ProfileKey[] {
  return model.tables.flatMap((table) =>
    model.people(table).flatMap(({ parent, columns, parentColumns }) => {
      const column = `${parentColumns}`;
      if (!parent || parent.platform || model.linkedColumns(parent).includes(column)) {
        return [];
      }
      const isTaken = table.policies
        .flatMap(({ using, check }) => [using ?? [], check ?? []].flat())
        .flatMap(comparedWithCaller)
        .some((each) => each.by === "id" && each.column === `${columns}`);
      return isTaken ? [{ profile: parent, column }] : [];
    }),
  );
}

/** Call it before any other row points at the person's profiles. */
export function giveUsersId(shadow: Shadow, keys: ProfileKey[], person: Person): void {
  for (const { profile, column } of keys) {
    const row = person.rows.get(profile);
    const change = { [column]: person.id };
    if (row && shadow.write(ADMIN, updateSql(profile, change, matching(row, [column])), false).count > 0) {
      person.rows.set(profile, { ...row, ...change });
    }
  }
}
