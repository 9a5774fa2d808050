import type { Fault } from "../faults.ts";
import { primaryKey } from "../seed/links.ts";
import type { Person } from "../seed/people.ts";
import { identifier } from "../sql/quote.ts";
import { reachKey, type Scene, type Target } from "./scene.ts";
import { mainRow, writeBlind } from "./writes.ts";

/** Postgres spells out which table's `name` a subquery got. */
const OTHERS_NAME = /(?<=\b(?:storage\.foldername|split_part|string_to_array)\(\(?)(?!objects\.)\w+\.name\b/g;

/** In a subquery, `name` is the inner table's if it has one. Whoever names such a row then chooses the path that is tested. */
export function misreadPaths(scene: Scene, bucket: Target, person: Person): Fault[] {
  const { model, shadow } = scene;
  const policies = model.objects.policies.filter(
    ({ text }) => text.match(OTHERS_NAME) && bucket.text.includes(text),
  );
  if (policies.length === 0) {
    return [];
  }
  const known = new Set(bucket.probe(person, "quick").map(reachKey));
  const opens = (): boolean => bucket.probe(person, "quick").some((reach) => !known.has(reachKey(reach)));
  const table = [...bucket.consults]
    .filter(({ platform, columns }) => !platform && columns.some(({ name }) => name === "name"))
    .find((each) => {
      const row = mainRow(scene, each, person);
      const ids = [...primaryKey(each), ...model.linkedColumns(each)].flatMap(
        (key) => row?.values[key] ?? [],
      );
      const renames = (id: string): boolean =>
        !!row && writeBlind(scene, each, person, row, { name: `${id}/${id}/file` }).count > 0;
      return ids.some((id) => shadow.trial(() => renames(id) && opens()));
    });
  if (!table) {
    return [];
  }
  const names = policies.map(({ name }) => identifier(name)).join(", ");
  return [
    {
      code: "storage",
      severity: "error",
      object: bucket.label,
      message: `A signed-in stranger gave their own row of ${table.label} a path for its name, and then reached another user's files in ${bucket.label}.`,
      policy: policies[0]?.name,
      fix: `In the subquery of ${names}, name is that of ${table.label} and not the file's. Write objects.name.`,
      evidence: ["misread path"],
      involves: [bucket.label, table.label],
    },
  ];
}
