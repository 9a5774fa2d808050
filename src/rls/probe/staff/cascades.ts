// A foreign key's cascade asks no policy, so a row that a user may delete can take with it rows that they may not.

import { mightAllow, type Relation } from "../../catalog/catalog.ts";
import type { Fault } from "../../faults.ts";
import { BILL, CART, isContact, PAYER, PAYMENTS, PURCHASE, SELLER } from "../../names.ts";
import type { Link } from "../../seed/links.ts";
import { isSelfSet } from "../../sql/openings.ts";
import type { Strangers } from "../cast.ts";
import { dismiss } from "../dismissal.ts";
import { isGuarded, type Scene } from "../scene.ts";
import { mainRow, writeBlind } from "../writes.ts";
import { holdsMoney } from "./traits.ts";

/** The table's rows are a record of money, and go when a user deletes a row of their own elsewhere. It needs the app's code. */
export function lostByCascade(scene: Scene, table: Relation, strangers: Strangers): Fault[] {
  const { model, shadow, app, openings } = scene;
  const { settled } = strangers;
  const erasedBy = (deleted: Relation): boolean =>
    shadow.trial(() => {
      dismiss(scene, strangers);
      const row = mainRow(scene, deleted, settled);
      if (!row || isGuarded(scene, deleted, row) || !mainRow(scene, table, settled)) {
        return false;
      }
      return writeBlind(scene, deleted, settled, row, "delete").count > 0 && !mainRow(scene, table, settled);
    });
  for (const link of app && holdsMoney(model, table) ? model.links(table) : []) {
    const { parent, columns } = link;
    const loss = lossThrough(scene, table, link);
    if (!parent || !loss || isSelfSet(openings, table.label, `${columns}`) || !erasedBy(parent)) {
      continue;
    }
    // Whoever can delete it outright gains nothing by the way round.
    if (link.kind === "person" && erasedBy(table)) {
      continue;
    }
    const page = app?.queries.find(({ name, operation }) => name === parent.name && operation === "delete");
    return [
      {
        code: "write_leak",
        severity: page ? "review" : "error",
        object: table.label,
        message: `A user who deletes their own row of ${parent.label} deletes ${loss} in ${table.label} with it, by a cascade.${page ? ` The app does so in ${page.place}.` : ""}`,
        fix: `Make the foreign key on ${columns} ON DELETE RESTRICT, and hide a row of ${parent.label} in place of deleting it. If they are meant to go together, declare:\n-- stagewright: access ${table.label}.${columns} self_set`,
        evidence: ["cascade"],
        involves: [table.label, parent.label],
      },
    ];
  }
  return [];
}

/** What is lost with the link's parent, where somebody else has a stake in it. */
function lossThrough({ model, readByStrangers }: Scene, table: Relation, link: Link): string | undefined {
  const { parent, kind } = link;
  const cascades = table.foreignKeys.some((key) => key.cascades && `${key.columns}` === `${link.columns}`);
  if (!parent || !cascades || !mightAllow(parent, "authenticated", "delete")) {
    return undefined;
  }
  if (kind === "person") {
    const isDebtor = PAYER.test(`${link.columns}`) || !mightAllow(table, "authenticated", "insert");
    return BILL.test(table.name) && isDebtor ? "what they owe" : undefined;
  }
  const isSale = (PURCHASE.test(table.name) || PAYMENTS.test(table.name)) && !CART.test(table.name);
  const hasBuyer =
    table.columns.some(isContact) || model.people(table).some(({ columns }) => !SELLER.test(`${columns}`));
  const isOnOffer =
    readByStrangers.has(parent.label) &&
    !PURCHASE.test(parent.name) &&
    parent.columns.some(({ name }) => /^price|^title$/i.test(name));
  return isSale && hasBuyer && isOnOffer ? "what others bought" : undefined;
}
