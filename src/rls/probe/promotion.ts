import { type Column, mightAllow, type Relation } from "../catalog/catalog.ts";
import { EXPELLED, HIGH_RANK, RANK_COLUMN } from "../names.ts";
import { ownLinks, type Person, pointAt } from "../seed/people.ts";
import { insertSql, type Row, readRows } from "../seed/rows.ts";
import { listedValues } from "../seed/values.ts";
import { ADMIN } from "../shadow/shadow.ts";
import type { Escalation } from "./escalation.ts";
import { type Reach, reachKey, type Scene } from "./scene.ts";
import { mainRow, writeBlind } from "./writes.ts";

/** The columns of a membership that say how much it is worth: its rank, and a state that can shut its member out. */
function standingsIn({ model, maker }: Scene, table: Relation): { rank: Column; lows?: string[] }[] {
  const watched = model.watchedColumns(table);
  const rank =
    watched.find(({ name }) => RANK_COLUMN.test(name)) ??
    watched.find((column) => maker.choices(table, column).some((value) => HIGH_RANK.test(value ?? "")));
  const states = watched.flatMap((column) => {
    const lows = listedValues(model.catalog, table, column).filter((value) =>
      EXPELLED.test(value === "true" ? column.name : value),
    );
    return column !== rank && lows.length > 0 ? [{ rank: column, lows }] : [];
  });
  return [...(rank ? [{ rank }] : []), ...states];
}

/** A group's lowliest member must not be able to raise their own rank, nor one who was put out to come back. */
export function* selfPromotions(
  scene: Scene,
  newcomer: Person,
  leaksVia: (table: Relation) => Reach[],
): Generator<Omit<Escalation, "target" | "by">> {
  const { shadow, model, maker, owner } = scene;
  const standings = model.tables
    .filter((each) => model.isTrusted(each) && mightAllow(each, "authenticated", "update"))
    .filter((each) => model.owningLinks(each).some(({ kind }) => kind !== "person"))
    .flatMap((table) => standingsIn(scene, table).map((standing) => ({ table, ...standing })));
  for (const { table, rank, lows } of standings) {
    const member = model.people(table).find((link) => link.part !== 0) ?? model.people(table)[0];
    if (!member) {
      continue;
    }
    const joined = {
      ...maker.plainValues(table, `${newcomer.id}`),
      ...ownLinks(model, table, owner),
      ...pointAt(model, table, member, newcomer),
    };
    const rowWithRank = (value: string | null): Row | undefined =>
      readRows(shadow, table).find(
        ({ values }) =>
          member.columns.every((name) => values[name] === joined[name]) && values[rank.name] === value,
      );
    const asMember = <T>(value: string | null, work: (row: Row) => T): T | undefined =>
      shadow.trial(() => {
        shadow.write(
          ADMIN,
          `delete from ${table.sql} where ${mainRow(scene, table, newcomer)?.at ?? "false"}`,
          false,
        );
        shadow.write(ADMIN, insertSql(table, { ...joined, [rank.name]: value }), false);
        const row = rowWithRank(value);
        return row && work(row);
      });
    const ranks = [...(lows ?? []), ...maker.choices(table, rank).filter((value) => value !== null)];
    const powers = [...new Set(ranks.concat(maker.plainValue(table, rank, "member") ?? []))].map((value) => ({
      value,
      reach: asMember(value, () => leaksVia(table)) ?? [],
    }));
    const [lowest, ...higher] = powers.sort(
      (a, b) =>
        Number(lows?.includes(b.value) ?? 0) - Number(lows?.includes(a.value) ?? 0) ||
        a.reach.length - b.reach.length ||
        Number(/admin|owner|true/.test(a.value)) - Number(/admin|owner|true/.test(b.value)),
    );
    for (const { value, reach } of higher) {
      const gained = reach.find((each) => !lowest?.reach.map(reachKey).includes(reachKey(each)));
      const promotes = (row: Row): boolean =>
        writeBlind(scene, table, newcomer, row, { [rank.name]: value }).count > 0 &&
        rowWithRank(value) !== undefined;
      if (gained && lowest && asMember(lowest.value, promotes)) {
        yield {
          source: table.label,
          what: `raised their own ${rank.name} in ${table.label} as ${lows ? "one who was put out" : "a plain member"} of another user's group`,
          columns: [rank.name],
          gained,
        };
      }
    }
  }
}
