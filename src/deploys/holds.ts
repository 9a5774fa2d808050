import type { Hold } from "../api/deploys.ts";
import type { ColumnChange, TableChange } from "../backend/sql/row-changes.ts";
import type { Fault } from "../gates/report.ts";
import type { Finding } from "../rls/index.ts";

export type Consent = { confirm: boolean; holdIfBroken: boolean };

const isBroken = ({ holdIfBroken }: Consent) => !holdIfBroken;
const isConfirmed = ({ confirm }: Consent) => confirm;

/** For each kind, whether the request has accepted it. */
const ACCEPTED: Record<Hold["kind"], (consent: Consent) => boolean> = {
  fault: isBroken,
  leak: isBroken,
  not_checked: isBroken,
  drift: isBroken,
  trusts_address: isBroken,
  provider_not_set_up: isBroken,
  open_tabs: (consent) => isBroken(consent) || isConfirmed(consent),
  changes_rows: isConfirmed,
  sql_to_run: isConfirmed,
  moves_database: isConfirmed,
  replaces_hosted: isConfirmed,
  migration_failed: () => false,
  superseded: () => false,
};
const MAX_OF_A_KIND = 10;

/** Those that stand. Of a kind with many, the first few and a count of the rest. */
export function standing(holds: Hold[], consent: Consent): Hold[] {
  const distinct = [...new Map(holds.map((hold) => [hold.message, hold])).values()];
  return [
    ...Map.groupBy(
      distinct.filter(({ kind }) => !ACCEPTED[kind](consent)),
      ({ kind }) => kind,
    ),
  ].flatMap(([kind, all]) => [
    ...all.slice(0, MAX_OF_A_KIND),
    ...(all.length > MAX_OF_A_KIND
      ? [{ kind, message: `And ${all.length - MAX_OF_A_KIND} more of this kind.` }]
      : []),
  ]);
}

const rows = (count: number, table: string) =>
  `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"} of ${table.replace(/^public\./, "")}`;

function columnSentence({ name, count, isDropped, value }: ColumnChange, table: string): string {
  if (isDropped) {
    return `This removes the column ${name}, with its values in ${rows(count, table)}.`;
  }
  if (value === undefined) {
    return `This changes ${name} in ${rows(count, table)}.`;
  }
  const shown =
    value === null ? "nothing" : /^(-?[\d.]+|true|false)$/.test(value) ? value : JSON.stringify(value);
  return `This sets ${name} to ${shown} in ${rows(count, table)}.`;
}

/** Added rows count where the SQL makes them from other rows, since only then can their number be a surprise. */
export function rowHolds(changes: TableChange[], copiesRows: boolean): Hold[] {
  return changes
    .flatMap(({ table, isNew, added, changed, removed, columns }) => [
      ...columns.map((column) => columnSentence(column, table)),
      ...(changed > 0 && columns.length === 0 ? [`This changes ${rows(changed, table)}.`] : []),
      ...(removed > 0 ? [`This deletes ${rows(removed, table)}.`] : []),
      ...(added > 0 && copiesRows && !isNew
        ? [`This adds ${rows(added, table).replace(" of ", " to ")}, made from existing ones.`]
        : []),
    ])
    .map((message) => ({ kind: "changes_rows", message }));
}

export function faultHold(kind: "fault" | "open_tabs", { route, message }: Fault): Hold {
  const what = `${route ? `On ${route}: ` : ""}${message.split("\n")[0]}`;
  return {
    kind,
    message:
      kind === "fault"
        ? what
        : `Visitors who have the present version open will meet this until they reload. ${what}`,
  };
}

export function findingHold({ code, object, message }: Finding): Hold {
  const kind =
    code === "unproven" ? "not_checked" : code === "broken" ? "fault" : code === "drift" ? "drift" : "leak";
  return { kind, message: `${object}: ${message}` };
}
