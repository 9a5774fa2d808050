import { grantedColumns, isGranted, type Relation } from "../catalog/catalog.ts";
import { isSensitive } from "../names.ts";
import type { Person } from "../seed/people.ts";
import { insertSql, only, updateSql } from "../seed/rows.ts";
import { ADMIN, type Outcome } from "../shadow/shadow.ts";
import { identifier } from "../sql/quote.ts";
import { type Reach, readAs, type Scene, type Target } from "./scene.ts";
import {
  effectsSince,
  noteSensitive,
  type Snapshot,
  showsHiddenCell,
  snapshot,
  withoutHidden,
} from "./snapshots.ts";
import { roleOf } from "./visibility.ts";
import { linkChoices } from "./writes.ts";

export function viewTarget(scene: Scene, view: Relation): Target {
  const { shadow, model } = scene;
  const closure = model.mentions.closure([view.definition, ...view.triggers].join("\n"));
  const sources = closure.dynamic ? [...model.tables, model.users] : closure.tables;
  const stored = model.catalog.relations.filter(
    (each) => each.kind === "materialized" && (each === view || closure.words.has(each.name)),
  );
  const select = (person: Person): Outcome => {
    for (const each of stored) {
      shadow.write(ADMIN, `refresh materialized view ${each.sql}`);
    }
    const columns = grantedColumns(view, roleOf(person), "select").map(({ name }) => identifier(name));
    const sql = `select row(${columns.join(", ")})::text from ${view.sql} limit 2000`;
    const read = (): Outcome => shadow.trial(() => readAs(scene, person, view.label, sql, "anew"));
    const outcome = view.invoker ? read() : shadow.trial(() => shadow.read(person.caller, sql));
    // A value that the view can't handle hides what it would show, and `readAs` reports that.
    return !view.invoker && outcome.error?.code.startsWith("22") ? read() : outcome;
  };
  const reads = (person: Person, before: Snapshot): Reach[] => {
    const { rows } = select(person);
    if (rows.length === 0) {
      return [];
    }
    if (!view.columns.some(isSensitive)) {
      noteSensitive(scene, view.label, before, person, [["", rows.join()]]);
    }
    const innocent = withoutHidden(scene, before, person, () => select(person).rows);
    const unstable = (): boolean => `${select(person).rows.toSorted()}` !== `${rows.toSorted()}`;
    const differs =
      rows.length > innocent.length || (rows.some((row) => !innocent.includes(row)) && !unstable());
    const leaks = differs || showsHiddenCell(scene, before, person, rows.join());
    const through = sources.map(({ label }) => label).join(", ");
    return leaks ? [{ object: view.label, operation: "read", how: "row", plain: true, through }] : [];
  };
  const writes = (person: Person, before: Snapshot): Reach[] => {
    const role = roleOf(person);
    const statements = isGranted(view, role, "delete") ? [`delete from ${view.sql}`] : [];
    for (const table of sources.filter((each) => !each.platform)) {
      const values = only(scene.owner.rows.get(table) ?? {}, grantedColumns(view, role, "update"));
      statements.push(
        ...Object.entries(values)
          .slice(-4)
          .map(([name, value]) => updateSql(view, { [name]: value })),
      );
      const rows = linkChoices(scene, table, person, 4).map((links) => ({
        ...scene.maker.plainValues(table, `${person.id}`),
        ...links,
      }));
      statements.push(...rows.map((row) => insertSql(view, only(row, grantedColumns(view, role, "insert")))));
    }
    if (sources.includes(model.users)) {
      statements.push(...view.columns.slice(-4).map(({ name }) => updateSql(view, { [name]: null })));
    }
    return statements.flatMap((sql) =>
      shadow.trial(() =>
        shadow.write(person.caller, sql).error ? [] : effectsSince(scene, before, person, view.label, sql),
      ),
    );
  };
  return {
    label: view.label,
    kind: "view",
    onlyReads: true,
    consults: new Set([...sources, ...model.consultedBy(sources)]),
    text: closure.text,
    probe(person, depth, wanted) {
      const before = snapshot(scene, sources);
      const read = isGranted(view, roleOf(person), "select") ? reads(person, before) : [];
      const obeysPolicies = view.kind === "materialized" || (view.invoker && view.triggers.length === 0);
      return [
        ...read,
        ...(depth === "full" && wanted !== "read" && !obeysPolicies ? writes(person, before) : []),
      ];
    },
  };
}
