// The reasons to think that a price, a balance or an entry in a ledger is not its user's to set.

import type { Column, Relation } from "../../catalog/catalog.ts";
import {
  ADMISSION,
  BALANCE,
  BILL,
  BOUGHT_AT,
  CASH_OUT,
  CHARGE,
  CHECKOUT,
  COLLECTED,
  COST,
  CREDITED,
  END_DATE,
  ENTITLEMENT,
  FEE,
  LEDGER,
  MONEY,
  OWN_BOOKS,
  PAID_SPOT,
  PAYER,
  PAYMENT_SERVICE,
  PAYMENTS,
  PLAN,
  POINTS_PRICE,
  PRICE,
  PROVIDER,
  PURCHASE,
  REPUTATION,
  REQUEST,
  SELLER,
  STAKE,
  STATUS,
  SUBSCRIPTION,
  TERM_END,
  TRIAL_END,
  UNLOCKED,
  WAITING,
  YIELD,
} from "../../names.ts";
import { PART } from "../../seed/links.ts";
import { listedValues } from "../../seed/values.ts";
import type { Scene } from "../scene.ts";
import type { Reason, Standing } from "./reserved.ts";
import { categoryOf, holdsMoney, isAccount, isMeter, isMoney, payersIn, startOf } from "./traits.ts";
import { sends, writersOf } from "./writers.ts";

const startsWaiting = (table: Relation): boolean =>
  table.columns.some((each) => WAITING.test(startOf(each) ?? ""));

/** A ledger whose rows the server adds up before it lets money go. */
export function summed({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const isAmount =
    categoryOf(model, column) === "N" && (MONEY.test(column.name) || /^numeric/.test(column.type));
  // What a user asks to take out is theirs to say.
  const isRequest = startsWaiting(table);
  if (!isAmount || isRequest || model.people(table).length === 0) {
    return undefined;
  }
  const sum = new RegExp(
    `(?<!-\\s*(\\(\\s*select\\s+)?(coalesce\\s*\\(\\s*)?)\\bsum\\s*\\([^()]*\\b${column.name.replace(/\W/g, ".")}\\b`,
    "i",
  );
  const { relations, routines } = model.catalog;
  const sums = (text: string): boolean =>
    text.split(";").some((part) => sum.test(part) && model.mentions.relationsIn(part).includes(table));
  const spender = routines.find((routine) => {
    const { text } = model.mentions.ofRoutine(routine);
    return routine.definer && routine.returns !== "trigger" && model.mayWrite(routine) && sums(text);
  });
  const total = [...routines, ...relations].find(
    (each) => BALANCE.test(each.name) && sums("body" in each ? each.body : each.definition),
  );
  const isPersonal = model.owningLinks(table).every(({ kind }) => kind === "person");
  const source = spender ?? (isPersonal ? total : undefined);
  return source && { sure: !!spender, text: `${source.label} sums money from it` };
}

/** A ledger that users add to and can't correct is the app's own record, unlike the books that they keep for themselves. */
export function booked(
  { model }: Scene,
  table: Relation,
  column: Column,
  { changesRow }: Standing,
): Reason | undefined {
  const isAmount =
    categoryOf(model, column) === "N" && /^(amount(_cents)?|points|credits|coins)$/i.test(column.name);
  const isRequest = startsWaiting(table);
  if (categoryOf(model, column) === "N" && CREDITED.test(column.name) && !changesRow) {
    return { sure: true, text: "it is what the app gave them, in a row that they can't correct" };
  }
  if (!isAmount || !LEDGER.test(table.name)) {
    return undefined;
  }
  const keeper = model.catalog.routines.find(
    (routine) => routine.definer && model.mayWrite(routine) && model.tablesUsedBy(routine).includes(table),
  );
  if (keeper && changesRow) {
    return { sure: true, text: `it is an entry in a ledger that ${keeper.label} keeps` };
  }
  return !isRequest && !changesRow
    ? { sure: true, text: "it is an entry in a ledger that users can't correct" }
    : undefined;
}

/**
 * A subscription to the app itself, unlike a list of their own that users keep: they can't edit it, or have only one,
 * or it names a plan of the app or an account with a payment service.
 */
export function subscribed(
  { model, readByStrangers }: Scene,
  table: Relation,
  column: Column,
  { changesRow, othersChange }: Standing,
): Reason | undefined {
  const isTerm = categoryOf(model, column) === "D" && END_DATE.test(column.name);
  if (!SUBSCRIPTION.test(table.name) || !(isTerm || PLAN.test(column.name))) {
    return undefined;
  }
  const hasPlans = model
    .links(table)
    .some(
      ({ parent, columns }) =>
        !!parent && PLAN.test(`${columns}`) && readByStrangers.has(parent.label) && holdsMoney(model, parent),
    );
  const isBilled = table.columns.some(({ name }) => PAYMENT_SERVICE.test(name));
  const isToApp =
    hasPlans ||
    isBilled ||
    (model.isProfile(table) && table.columns.some(({ name }) => PLAN.test(name))) ||
    (!changesRow && (othersChange || holdsMoney(model, table)));
  return isToApp
    ? { sure: true, text: "it is a term of a subscription, which a payment should start" }
    : undefined;
}

/** The trial of the app itself, unlike those of other services that a user keeps track of. */
export function trialled({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const isOfApp = column.default !== null || model.isProfile(table);
  return categoryOf(model, column) === "D" && TRIAL_END.test(column.name) && isOfApp
    ? { sure: true, text: "it says when they must start to pay" }
    : undefined;
}

/** The state of a bill that names the user as its payer, unlike the bills that users send. */
export function owed(
  { model }: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const [payer, ...others] = model.people(table);
  const isTheirDebt = BILL.test(table.name) && PAYER.test(`${payer?.columns}`) && others.length === 0;
  return isTheirDebt && standing.othersRead && holdsMoney(model, table) && WAITING.test(startOf(column) ?? "")
    ? { sure: true, text: "it says whether they have paid" }
    : undefined;
}

/** The state of a user's payment to the app: it is for something that the app offers, or went through a payment service. */
export function settled(
  { model, readByStrangers }: Scene,
  table: Relation,
  column: Column,
): Reason | undefined {
  const isState = STATUS.test(column.name) && WAITING.test(startOf(column) ?? "");
  const [payer, ...others] = model.people(table);
  const isPayment = PAYMENTS.test(table.name) || (PURCHASE.test(table.name) && /^pay/i.test(column.name));
  if (!isPayment || !isState || !payer || others.length > 0 || SELLER.test(`${payer.columns}`)) {
    return undefined;
  }
  const isToApp =
    table.columns.some(({ name }) => PAYMENT_SERVICE.test(name)) ||
    model
      .links(table)
      .some(({ parent }) => parent && readByStrangers.has(parent.label) && holdsMoney(model, parent));
  return isToApp ? { sure: true, text: "it says whether they have paid" } : undefined;
}

/** Whoever can clear it collects the same prize again. */
export function collected(
  scene: Scene,
  table: Relation,
  column: Column,
  { changesRow }: Standing,
): Reason | undefined {
  const isFlag =
    COLLECTED.test(column.name) && startOf(column) === "false" && scene.model.people(table).length > 0;
  const place = isFlag && changesRow && cashOutIn(scene);
  return place
    ? { sure: true, text: `it keeps them from collecting twice, and users take money out in ${place}` }
    : undefined;
}

/** How long a paid plan or advert runs, in a row that starts at once and names its own fee. */
export function rented({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const isTerm = categoryOf(model, column) === "D" && TERM_END.test(column.name);
  const isSold =
    PAID_SPOT.test(table.name) ||
    (model.isProfile(table) && table.columns.some(({ name }) => PLAN.test(name) && name !== "type"));
  const hasFee = table.columns.some((each) => FEE.test(each.name) && categoryOf(model, each) === "N");
  return isTerm && isSold && hasFee && !startsWaiting(table) && model.people(table).length > 0
    ? { sure: true, text: "it is the end of something that has a fee, which a payment should start" }
    : undefined;
}

/** A place in something that has a price, in a row that has no word on whether it was paid. */
export function admitted(
  { model }: Scene,
  table: Relation,
  column: Column,
  { addsRow }: Standing,
): Reason | undefined {
  const sold = model.links(table).find(({ columns }) => `${columns}` === column.name)?.parent;
  const awaitsPayment = table.columns.some(
    (each) => WAITING.test(startOf(each) ?? "") || ENTITLEMENT.test(each.name),
  );
  const isPriced = sold?.columns.some(
    (each) => (/^price/i.test(each.name) || POINTS_PRICE.test(each.name)) && categoryOf(model, each) === "N",
  );
  return sold &&
    isPriced &&
    addsRow &&
    (ADMISSION.test(table.name) || table.columns.some(({ name }) => BOUGHT_AT.test(name))) &&
    !awaitsPayment &&
    !holdsMoney(model, table)
    ? { sure: true, text: `it lets them into what ${sold.label} has a price for` }
    : undefined;
}

/** The switch that opens something which has a cost. */
export function unlocked({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const hasCost = ({ columns }: Relation): boolean => columns.some(({ name }) => COST.test(name));
  const sold =
    UNLOCKED.test(column.name) &&
    model.people(table).length > 0 &&
    model.links(table).find(({ parent }) => parent && hasCost(parent))?.parent;
  return sold ? { sure: true, text: `it lets them into what ${sold.label} has a price for` } : undefined;
}

/** A person's balance, or what they have had of an allowance, which the browser adds to or takes from. */
export function recounted(scene: Scene, table: Relation, column: Column): Reason | undefined {
  const { model } = scene;
  const isSpendable =
    BALANCE.test(column.name) ||
    (REPUTATION.test(column.name) &&
      model.tables.some(({ columns }) => columns.some(({ name }) => POINTS_PRICE.test(name))));
  const isBalance =
    categoryOf(model, column) === "N" && (isMeter(model, table) || (isSpendable && isAccount(model, table)));
  const query =
    isBalance &&
    writersOf(scene, table)?.user.find(({ values }) => {
      const sent = values?.[column.name] ?? "";
      return sent.includes(column.name) && / [+-] /.test(sent);
    });
  return query ? { sure: true, text: `the browser works it out in ${query.place}` } : undefined;
}

/** A person's balance that staff look at is the app's debt to them, unlike a figure in their own books. */
export function held(
  { model }: Scene,
  table: Relation,
  column: Column,
  { othersRead }: Standing,
): Reason | undefined {
  const links = model.owningLinks(table);
  const isOnesOwn = links.length === 1 && model.people(table).length === 1;
  return othersRead &&
    isOnesOwn &&
    isMoney(model, table, column) &&
    BALANCE.test(column.name) &&
    startOf(column) !== undefined
    ? { sure: true, text: "it is a balance that staff rely on" }
    : undefined;
}

/** A person's one balance, beside the ledger of its movements. */
export function ledgered({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const isBalance = categoryOf(model, column) === "N" && BALANCE.test(column.name) && isAccount(model, table);
  const { relations } = model.catalog;
  const ledger =
    isBalance &&
    !relations.some(({ name }) => OWN_BOOKS.test(name)) &&
    relations.find((each) => LEDGER.test(each.name) && model.owningLinks(each).length > 0);
  return ledger ? { sure: true, text: `it is the balance of the ledger ${ledger.label}` } : undefined;
}

/** A function pays out for the rows that have left their first state. */
export function rewarded({ model }: Scene, table: Relation, column: Column): Reason | undefined {
  const start = startOf(column) ?? "";
  const test = new RegExp(
    `\\b${column.name.replace(/\W/g, ".")}\\s*=\\s*'(?!${start.replace(/\W/g, ".")}')`,
    "i",
  );
  const asks = (statement: string): boolean =>
    /^(?!.*\bupdate\s+\S+\s+set\b).*\bselect\b/is.test(statement) &&
    test.test(statement) &&
    model.mentions.relationsIn(statement).includes(table);
  const payer = WAITING.test(start) && payersIn(model).find(({ body }) => body.split(";").some(asks));
  return payer ? { sure: true, text: `${payer.label} pays out by it` } : undefined;
}

/** Where users can take money out, what they hold, gain and put in is the app's to record. */
export function entrusted(
  scene: Scene,
  table: Relation,
  column: Column,
  { changesRow }: Standing,
): Reason | undefined {
  const { model } = scene;
  const isRequest = startsWaiting(table);
  const isSum =
    categoryOf(model, column) === "N" &&
    (BALANCE.test(column.name) ||
      (YIELD.test(column.name) && (Number(startOf(column) ?? 0) === 0 || !changesRow)) ||
      (/^(amount|quantity)$/.test(column.name) && STAKE.test(table.name) && !isRequest));
  const isSettlement =
    WAITING.test(startOf(column) ?? "") &&
    holdsMoney(model, table) &&
    (STAKE.test(table.name) || REQUEST.test(table.name));
  const place = (isSum || isSettlement) && model.people(table).length > 0 && cashOutIn(scene);
  return place ? { sure: true, text: `it counts towards money that users take out in ${place}` } : undefined;
}

function cashOutIn({ model, app }: Scene): string | undefined {
  if (model.catalog.relations.some(({ name }) => OWN_BOOKS.test(name))) {
    return undefined;
  }
  // A withdrawal may also be one kind of row in a table of requests.
  const holdsWithdrawals = (each: Relation): boolean =>
    CASH_OUT.test(each.name) ||
    (startsWaiting(each) &&
      each.columns.some((column) =>
        listedValues(model.catalog, each, column).some((value) => CASH_OUT.test(value)),
      ));
  const table = model.catalog.relations.find((each) => !each.platform && holdsWithdrawals(each));
  const query = app?.queries.find(({ place, operation }) => operation !== "read" && CASH_OUT.test(place));
  return table?.label ?? query?.place;
}

/** A sum in a purchase that the buyer writes, and that somebody else goes by. */
export function charged(
  scene: Scene,
  table: Relation,
  column: Column,
  standing: Standing,
): Reason | undefined {
  const { model, readByStrangers } = scene;
  const isSum = categoryOf(model, column) === "N" && (PRICE.test(column.name) || CHARGE.test(column.name));
  if (!isSum || !(PURCHASE.test(table.name) || SUBSCRIPTION.test(table.name))) {
    return undefined;
  }
  const [buyer] = model.people(table);
  // In a firm's own books, its people write down what they sold.
  const isBookkeeping =
    !buyer ||
    SELLER.test(`${buyer.columns}`) ||
    model
      .links(table)
      .some(
        ({ kind, parent }) =>
          kind === "group" || (!!parent && model.isGroup(parent) && !readByStrangers.has(parent.label)),
      );
  const isShop = model.tables.some(
    (each) => readByStrangers.has(each.label) && each.columns.some(({ name }) => PRICE.test(name)),
  );
  return !isBookkeeping && (standing.othersChange || (standing.othersRead && isShop))
    ? { sure: true, text: "it is a sum of a purchase that another party goes by" }
    : undefined;
}

/** The price of something that a list, which the user only reads, already prices. */
export function priced(
  { model, readByStrangers }: Scene,
  table: Relation,
  column: Column,
): Reason | undefined {
  // An amount may be a bid or a gift, unless what it is for has one fixed price.
  const isAmount = /^amount$/i.test(column.name) && /^(numeric|money)/.test(column.type);
  const isInPoints = /^points_(used|spent|cost)$/i.test(column.name);
  // Whoever sells a ticket on names their own price.
  const isSellers =
    PROVIDER.test(`${model.people(table).map(({ columns }) => columns)}`) && model.people(table).length === 1;
  if (
    categoryOf(model, column) !== "N" ||
    !(isAmount || isInPoints || PRICE.test(column.name)) ||
    isSellers
  ) {
    return undefined;
  }
  const price = isInPoints ? POINTS_PRICE : isAmount ? /^price$/i : /price/i;
  const isList = (each: Relation): boolean =>
    readByStrangers.has(each.label) && each.columns.some((other) => price.test(other.name));
  const listsOf = (each: Relation): Relation[] =>
    model.links(each).flatMap(({ parent }) => (parent && parent !== each && isList(parent) ? parent : []));
  const lines = model.tables.filter((each) => model.links(each).some(({ parent }) => parent === table));
  const [list] = [table, ...(isList(table) ? [] : lines)].flatMap(listsOf);
  const isCatalogue = list && model.people(list).every(({ part }) => part === PART.stamp);
  return list && (isCatalogue || !isAmount)
    ? { sure: !!isCatalogue || PURCHASE.test(table.name), text: `${list.label} has the prices` }
    : undefined;
}

/** The price of a purchase, which the buyer's browser works out. */
export function checkedOut(scene: Scene, table: Relation, column: Column): Reason | undefined {
  const isPrice =
    categoryOf(scene.model, column) === "N" && PRICE.test(column.name) && PURCHASE.test(table.name);
  const query =
    isPrice &&
    writersOf(scene, table)?.user.find(
      (each) => CHECKOUT.test(each.place) && sends(each, column.name, startOf(column)),
    );
  return query ? { sure: true, text: `the buyer's browser works it out in ${query.place}` } : undefined;
}
