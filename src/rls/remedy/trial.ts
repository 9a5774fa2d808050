import { type Relation, readCatalog } from "../catalog/catalog.ts";
import type { Scene } from "../probe/scene.ts";
import { ADMIN } from "../shadow/shadow.ts";

/** Runs `work` with the SQL applied, and undoes both. Undefined if the SQL fails. */
export function withSql<T>(scene: Scene, sql: string, work: () => T): T | undefined {
  const { shadow, model, notes } = scene;
  const noted = notes.length;
  // Probes choose their statements by the catalog, so it must show new grants and policies meanwhile.
  const stale = /^(grant|revoke \w+(, \w+)? on (?!function|procedure)|create policy|alter table)/m.test(sql)
    ? model.catalog.relations.filter((each) => sql.includes(` ${each.sql} `))
    : [];
  const saved = stale.map(accessOf);
  try {
    return shadow.trial(() => {
      if (shadow.write(ADMIN, sql).error) {
        return undefined;
      }
      const fresh =
        stale.length > 0
          ? readCatalog(
              shadow,
              stale.map((each) => each.sql),
            ).relations
          : [];
      for (const relation of stale) {
        setAccess(relation, accessOf(fresh.find(({ label }) => label === relation.label) ?? relation));
      }
      return work();
    });
  } finally {
    notes.length = noted;
    stale.forEach((relation, place) => {
      setAccess(relation, saved[place] ?? accessOf(relation));
    });
  }
}

type Access = Pick<Relation, "rls" | "privileges" | "policies"> & { grants: string[][] };

function accessOf({ rls, privileges, policies, columns }: Relation): Access {
  return { rls, privileges, policies, grants: columns.map(({ grants }) => grants) };
}

function setAccess(relation: Relation, { grants, ...rest }: Access): void {
  Object.assign(relation, rest);
  relation.columns.forEach((column, place) => {
    column.grants = grants[place] ?? [];
  });
}
