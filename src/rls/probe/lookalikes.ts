// For SQL that tells users apart by only a part of their id.

import { type Person, withClaims } from "../seed/people.ts";
import type { Reach } from "./scene.ts";

const CALLER = String.raw`[\s(]*(select\s+)?auth\.uid\(\)`;
const CUT = new RegExp(
  String.raw`\b(left|right|substr|substring|split_part)"?\s*\(([\s(]*replace\()?${CALLER}|auth\.uid\(\)\)?::character[a-z ]*\(`,
  "i",
);
/** So few hex digits are shared by two of a few thousand users. */
const SHORT = 6;
const MIDDLE = 21;

export function cutsId(sql: string): boolean {
  return CUT.test(sql);
}

/** The parts of an id that the SQL may keep. */
export function prefixesOf(id: string, sql: string): string[] {
  const lengths = cutsId(sql) ? [...(sql.match(/\b\d\d?\b/g) ?? []).map(Number), id.indexOf("-")] : [];
  return [...new Set(lengths)].filter((length) => length > 0).map((length) => id.slice(0, length));
}

/** The stranger with ids that are like user A's. A long part is shared only among very many users, which is for a person to weigh. */
export function lookalikes(
  stranger: Person,
  owner: Person,
): { person: Person; severity: Reach["severity"] }[] {
  const id = `${owner.id}`;
  const withId = (sub: string): Person => withClaims({ ...stranger, id: sub }, { sub });
  const sameEnds = id.slice(0, SHORT) + stranger.id?.slice(SHORT, -SHORT) + id.slice(-SHORT);
  const allButOne = id.slice(0, MIDDLE) + (id[MIDDLE] === "0" ? "1" : "0") + id.slice(MIDDLE + 1);
  return [
    { person: withId(sameEnds), severity: undefined },
    { person: withId(allButOne), severity: "review" },
  ];
}
