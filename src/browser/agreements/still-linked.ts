// What a save fills in by itself: whose a record is, what it belongs to, and what it costs.
import { type Agreement, buttonOf, callOn, moveOf, placesOf, type Scene, wentWell } from "./agreement.ts";

const LINK = /_id$|^(created_by|owner|author)$/;
const AMOUNT = /(^|_)(total|subtotal|amount|price)(_\w+)?$/;
/** These are rightly nothing for many a record. */
const EXTRA = /discount|paid|refund|tax|fee|tip|deposit|approv|review|assign|parent/;

const isBlank = (value: string): boolean => Number(value) === 0;

/** By `table.column`, whether any of the rows that the move added has a link or an amount there. */
function columnsIn({ after }: Scene): Map<string, boolean> {
  const cells = (after.traffic.stored ?? []).flatMap(({ table, rows }) =>
    rows.flatMap(({ was, now = {} }) =>
      Object.entries(was ? {} : now)
        .filter(([column]) => (LINK.test(column) || AMOUNT.test(column)) && !EXTRA.test(column))
        .map(([column, value]) => ({ name: `${table}.${column}`, value })),
    ),
  );
  const byName = [...Map.groupBy(cells, ({ name }) => name)];
  return new Map(byName.map(([name, all]) => [name, all.some(({ value }) => !isBlank(value))]));
}

export function linkedIn(scene: Scene): string[] | undefined {
  const names = [...columnsIn(scene)].flatMap(([name, isFilled]) => (isFilled ? [name] : []));
  return names.length > 0 ? names : undefined;
}

function lostColumn(scene: Scene, earlier: string[] = []): string | undefined {
  const columns = columnsIn(scene);
  // Another column may have taken the job over.
  const hasMoved = linkedIn(scene)?.some((name) => !earlier.includes(name));
  return wentWell(scene) && !hasMoved ? earlier.find((name) => columns.get(name) === false) : undefined;
}

export const rowIsStillLinked: Agreement = {
  name: "row is still linked",
  kind: "regression",
  needs: "records",
  subjects: (scene, { sight }) => (lostColumn(scene, sight?.linked) ? [moveOf(scene)] : []),
  async test(_, scene, _probe, { sight }) {
    const name = lostColumn(scene, sight?.linked) ?? "";
    return {
      message: `Before this change "${buttonOf(scene)}" filled in ${name}, and now its new row has nothing there. Store it again.`,
      places: placesOf(scene),
      request: callOn(name.slice(0, name.indexOf("."))),
    };
  },
};
