import type { Relation } from "../catalog/catalog.ts";
import type { State } from "../history.ts";
import { setScene } from "../probe/cast.ts";
import { findBuckets } from "../probe/storage.ts";
import { Model } from "../seed/model.ts";
import type { Shadow } from "../shadow/shadow.ts";
import { Versions } from "../shadow/versions.ts";
import type { AppDescription } from "./description.ts";
import { type Role, reachesOthers } from "./roles.ts";
import { sampleOf } from "./sample.ts";

/** One of a person's many records, such as a habit, that opens only their own rows beneath it. */
function isOwnRecord(model: Model, { storedIn, table, isCalledRole, powers, opens }: Role): boolean {
  const isBeneath = (other: Relation): boolean =>
    other === table ||
    model.links(other).some(({ parent }) => parent && (parent === table || opens.includes(parent)));
  return (
    storedIn === "table" &&
    !isCalledRole &&
    !model.isProfile(table) &&
    !reachesOthers({ powers }) &&
    opens.every(isBeneath)
  );
}

/** The roles and sample rows of the applied schema. */
export function describeApp(shadow: Shadow, { catalog, openings }: State): AppDescription {
  const model = new Model(catalog);
  const found = shadow.trial(() => {
    const [scene] = setScene(shadow, model, openings);
    findBuckets(scene);
    return [...scene.roles.global.filter((role) => !isOwnRecord(model, role)), ...scene.roles.members];
  });
  // A table that others point at, such as `sellers`, is needed for their rows.
  const isParent = (label: string): boolean =>
    model.tables.some((other) => model.links(other).some(({ parent }) => parent?.label === label));
  const reserved = found.filter(({ storedIn, table }) => storedIn === "table" && !isParent(table.label));
  shadow.versions = new Versions(catalog.relations.filter(({ kind }) => kind === "table"));
  return {
    roles: found.map(({ name, storedIn, table, opens, sql }) => ({
      name,
      storedIn,
      object: table.label,
      opens: opens.map(({ label }) => label),
      sql,
    })),
    sample: sampleOf(shadow, model, new Set(reserved.map(({ table }) => table))),
  };
}
