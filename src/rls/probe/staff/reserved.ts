import type { Column, Relation } from "../../catalog/catalog.ts";
import { wordsIn } from "../../catalog/mentions.ts";
import { INVITATION, RANK_COLUMN, ROLE_LIST, SELLERS_CHOICE, STATUS } from "../../names.ts";
import type { Scene } from "../scene.ts";
import { certified, consented, graded, moderated } from "./approvals.ts";
import { assessed, awaited, decided, employed, examined, issued, staged, suspended } from "./decisions.ts";
import { embedded } from "./embedded-plans.ts";
import { isHarmless } from "./harmless.ts";
import { capped, computed, guarded } from "./kept-by-sql.ts";
import {
  admitted,
  booked,
  charged,
  checkedOut,
  collected,
  entrusted,
  held,
  ledgered,
  owed,
  priced,
  recounted,
  rented,
  rewarded,
  settled,
  subscribed,
  summed,
  trialled,
  unlocked,
} from "./money.ts";
import { claimed, placed, preset, promoted, setElsewhere, withheld } from "./pages.ts";
import { isMoney, isNamed } from "./traits.ts";

/** Why a column is not its user's to set. It is `sure` where the schema's structure says so, and not only a name. */
export interface Reason {
  sure: boolean;
  text: string;
}

/** What was measured of a user's own row. */
export interface Standing {
  /** They can add one. */
  addsRow: boolean;
  /** They can change it at all. */
  changesRow: boolean;
  /** Some policy lets another party change it. */
  othersChange: boolean;
  /** Some policy shows it to another party, who may act on it. */
  othersRead: boolean;
  /** The columns that name the row's other parties. */
  otherParties?: string[];
  /** The policy that refuses the value which they set by another way. */
  refusedBy?: string;
}

/** Asked before any probe: whether some standing would make the column staff's. */
export function isSuspect(scene: Scene, table: Relation, column: Column): boolean {
  const refusedBy = table.policies.find(
    ({ command, check }) => /insert|update|all/.test(command) && wordsIn(check ?? "").has(column.name),
  )?.name;
  return [false, true].some((changesRow) =>
    reasonFor(scene, table, column, {
      addsRow: !changesRow,
      changesRow,
      othersChange: true,
      othersRead: true,
      otherParties: scene.model.linkedColumns(table),
      refusedBy,
    }),
  );
}

/** The strongest reason to think that only staff, or a payment, should set the column. */
export function reasonFor(
  scene: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const { model } = scene;
  const isForSale = ["title", "price"].every((stem) =>
    table.columns.some(({ name }) => name.startsWith(stem)),
  );
  if (isForSale && SELLERS_CHOICE.test(column.name) && standing.refusedBy === undefined) {
    return undefined;
  }
  if (INVITATION.test(table.name) && (RANK_COLUMN.test(column.name) || STATUS.test(column.name))) {
    return undefined;
  }
  const isLink = model.linkedColumns(table).includes(column.name);
  const rules = isLink
    ? [subscribed, admitted, placed, ...(ROLE_LIST.test(table.name) ? [withheld] : []), named]
    : [
        guarded,
        computed,
        capped,
        moderated,
        decided,
        consented,
        certified,
        awaited,
        assessed,
        examined,
        suspended,
        employed,
        issued,
        staged,
        summed,
        booked,
        subscribed,
        embedded,
        rented,
        trialled,
        owed,
        settled,
        collected,
        graded,
        unlocked,
        recounted,
        held,
        ledgered,
        rewarded,
        entrusted,
        priced,
        charged,
        checkedOut,
        setElsewhere,
        withheld,
        preset,
        promoted,
        claimed,
        named,
      ];
  const reasons = rules.flatMap((rule) => rule(scene, table, column, standing) ?? []);
  const reason = reasons.find(({ sure }) => sure) ?? reasons[0];
  return reason && isHarmless(scene, table, column) ? { ...reason, sure: false } : reason;
}

function named({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  if (isNamed(model, table, column)) {
    return { sure: false, text: "its name suggests that staff or a payment should set it" };
  }
  return isMoney(model, table, column) && model.isProfile(table)
    ? { sure: false, text: "it is a sum that each person starts with none of" }
    : undefined;
}
