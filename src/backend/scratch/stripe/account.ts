// The part of a Stripe account that a checkout needs: customers, sessions and the subscriptions that they start.
import { randomBytes } from "node:crypto";
import { type Form, partIn, textIn } from "./form.ts";

/** A price that is named by its id lives in the real account, so this stands for its amount. */
const UNKNOWN_AMOUNT = 1000;
const MONTH_SECONDS = 30 * 86_400;

type StripeObject = { id: string; object: string; [field: string]: unknown };
type LineItem = StripeObject & {
  amount_total: number;
  currency: string;
  price: StripeObject;
  quantity: number;
};

export type CheckoutSession = StripeObject & {
  amount_total: number;
  currency: string;
  mode: string;
  status: string;
  customer: string | null;
  customer_email: string | null;
  success_url: string | null;
  cancel_url: string | null;
};

export const newId = (prefix: string): string => `${prefix}_1${randomBytes(11).toString("hex")}`;
export const nowInSeconds = (): number => Math.floor(Date.now() / 1000);

const listOf = (data: StripeObject[]) => ({ object: "list", data, has_more: false });

function lineItem({ price, price_data, quantity: count }: Form): LineItem {
  const { currency, unit_amount, product, product_data, recurring } = partIn(price_data);
  const [quantity, amount] = [Number(textIn(count) ?? 1), Number(textIn(unit_amount) ?? UNKNOWN_AMOUNT)];
  const money = { currency: textIn(currency) ?? "usd" };
  return {
    ...{ id: newId("li"), object: "item", quantity, amount_total: amount * quantity, ...money },
    description: textIn(partIn(product_data).name),
    price: {
      ...{ id: textIn(price) ?? newId("price"), object: "price", unit_amount: amount, ...money },
      ...{ product: textIn(product) ?? newId("prod"), recurring: recurring ?? null, metadata: {} },
    },
  };
}

export class StripeAccount {
  readonly #objects = new Map<string, StripeObject>();
  readonly #orders = new Map<string, { items: LineItem[]; form: Form }>();

  session(id: string): CheckoutSession | undefined {
    return this.#orders.has(id) ? (this.#objects.get(id) as CheckoutSession) : undefined;
  }

  /** Nothing for a call that it doesn't know. `pageUrl` is where a session is paid. */
  answer(method: string, path: string, form: Form, pageUrl: string): object | undefined {
    const [, kind, id, part] = /^v1\/(checkout\/sessions|\w+)(?:\/(\w+))?(?:\/(\w+))?$/.exec(path) ?? [];
    if (method === "POST" && !id && (kind === "checkout/sessions" || kind === "customers")) {
      return kind === "customers" ? this.#addCustomer(form) : this.#addSession(form, pageUrl);
    }
    if (method !== "GET") {
      return undefined;
    }
    if (!id) {
      const fits = (one: StripeObject) =>
        ["email", "customer", "status"].every(
          (key) => !form[key] || form[key] === "all" || one[key] === form[key],
        );
      const isListed = kind === "customers" || kind === "subscriptions";
      return isListed
        ? listOf([...this.#objects.values()].filter((one) => `${one.object}s` === kind && fits(one)))
        : undefined;
    }
    const items = this.#orders.get(id)?.items;
    if (part) {
      return part === "line_items" && items ? listOf(items) : undefined;
    }
    const found = this.#objects.get(id);
    const expanded = Object.values(partIn(form.expand)).map((field) => {
      const [name = ""] = String(field).split(".");
      return [
        name,
        name === "line_items"
          ? listOf(items ?? [])
          : (this.#objects.get(String(found?.[name])) ?? found?.[name]),
      ];
    });
    return found && { ...found, ...Object.fromEntries(expanded) };
  }

  /** Completes the session, and gives the events that Stripe would send, each as its type and its object. */
  pay(session: CheckoutSession): [type: string, object: StripeObject][] {
    const { items = [], form = {} } = this.#orders.get(session.id) ?? {};
    const email =
      session.customer_email ??
      (this.#objects.get(session.customer ?? "")?.email as string | undefined) ??
      "buyer@example.com";
    Object.assign(session, {
      status: "complete",
      payment_status: "paid",
      url: null,
      customer_details: { email, name: "Test Buyer" },
    });
    if (session.mode !== "subscription") {
      const { amount_total: amount, currency, customer } = session;
      const metadata = partIn(partIn(form.payment_intent_data).metadata);
      const intent = this.#add({
        id: newId("pi"),
        object: "payment_intent",
        status: "succeeded",
        amount,
        amount_received: amount,
        currency,
        customer,
        metadata,
      });
      session.payment_intent = intent.id;
      return [
        ["payment_intent.succeeded", intent],
        ["checkout.session.completed", session],
      ];
    }
    session.customer ??= this.#addCustomer({ email }).id;
    // Newer versions of the API have the period on each item, and older ones on the subscription.
    const period = {
      current_period_start: nowInSeconds(),
      current_period_end: nowInSeconds() + MONTH_SECONDS,
    };
    const subscription = this.#add({
      ...{
        id: newId("sub"),
        object: "subscription",
        status: "active",
        customer: session.customer,
        cancel_at_period_end: false,
        ...period,
      },
      metadata: partIn(partIn(form.subscription_data).metadata),
      items: listOf(
        items.map(({ price, quantity }) => ({
          id: newId("si"),
          object: "subscription_item",
          price,
          quantity,
          ...period,
        })),
      ),
    });
    session.subscription = subscription.id;
    return [
      ["customer.subscription.created", subscription],
      ["checkout.session.completed", session],
    ];
  }

  #add(object: StripeObject): StripeObject {
    this.#objects.set(object.id, Object.assign(object, { created: nowInSeconds(), livemode: false }));
    return object;
  }

  #addCustomer({ email, name, metadata }: Form): StripeObject {
    return this.#add({
      id: newId("cus"),
      object: "customer",
      email: textIn(email),
      name: textIn(name),
      metadata: partIn(metadata),
    });
  }

  #addSession(form: Form, pageUrl: string): StripeObject {
    const id = newId("cs_test");
    const items = Object.values(partIn(form.line_items)).map((item) => lineItem(partIn(item)));
    const total = items.reduce((sum, item) => sum + item.amount_total, 0);
    const given = ["client_reference_id", "customer", "customer_email", "success_url", "cancel_url"];
    this.#orders.set(id, { items, form });
    for (const { price } of items) {
      this.#add(price);
    }
    return this.#add({
      ...{ id, object: "checkout.session", url: pageUrl + id, status: "open", payment_status: "unpaid" },
      ...{ amount_subtotal: total, amount_total: total, currency: items[0]?.currency ?? "usd" },
      ...{
        mode: textIn(form.mode) ?? "payment",
        metadata: partIn(form.metadata),
        payment_intent: null,
        subscription: null,
      },
      ...Object.fromEntries(given.map((key) => [key, textIn(form[key])])),
    });
  }
}
