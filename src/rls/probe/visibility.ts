import { grantedColumns, mightAllow, type Relation } from "../catalog/catalog.ts";
import type { Person } from "../seed/people.ts";
import { fingerprint, keyColumns, type Row } from "../seed/rows.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { readAs, type Scene } from "./scene.ts";

export function roleOf(person: Person): "anon" | "authenticated" {
  return person.id === null ? "anon" : "authenticated";
}

/** Those of `rows` that the person can select. */
export function visibleRows(
  scene: Scene,
  table: Relation,
  person: Person,
  rows: Row[],
  label = table.label,
): Row[] {
  if ((rows.length === 0 && table.platform) || !mightAllow(table, roleOf(person), "select")) {
    return [];
  }
  const readable = grantedColumns(table, roleOf(person), "select").map(({ name }) => name);
  const hasKey = keyColumns(table).every((name) => readable.includes(name));
  const identity = fingerprint(hasKey ? keyColumns(table) : readable);
  const seen = readAs(scene, person, label, `select ${identity} from ${table.sql}`).rows;
  if (hasKey) {
    return rows.filter(({ key }) => seen.includes(key));
  }
  // With the key hidden, a row counts as seen only if all the rows that look the same were.
  const identities = (where: string): (string | null)[] =>
    scene.shadow.read(ADMIN, `select ${identity} from ${table.sql} where ${where}`).rows;
  const others = identities(`not (${rows.map(({ at }) => at).join(" or ") || "false"})`);
  const count = (list: (string | null)[], wanted: unknown): number =>
    list.filter((each) => each === wanted).length;
  return rows.filter(({ at }) => {
    const [own] = identities(at);
    return count(seen, own) > count(others, own);
  });
}
