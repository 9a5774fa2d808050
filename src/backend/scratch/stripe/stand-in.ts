// Stripe as a check's functions meet it: the calls that a checkout needs, a page to pay on, and signed events.
import { createHmac } from "node:crypto";
import { CHECKOUT_PATH, STRIPE_PATH } from "../../../browser/stand-ins.ts";
import type { AppEnvironment } from "../../../preview/app.ts";
import { BACKEND_PATH } from "../../../preview/serve.ts";
import type { FunctionSource } from "../../functions/sources.ts";
import { standInFor } from "../../owner/variables.ts";
import { type CheckoutSession, newId, nowInSeconds, StripeAccount } from "./account.ts";
import { checkoutPage, WEBHOOK_HEADER } from "./checkout-page.ts";
import { parseForm } from "./form.ts";

type Parts = {
  functions(): FunctionSource[];
  /** Calls the check's own backend. */
  call(request: Request): Promise<Response>;
  environment: AppEnvironment;
};

type Delivery = { name: string; status: number; said: string };

const codeOf = ({ files }: FunctionSource): string => [...files.files.values()].join("\n");

export class StripeStandIn {
  readonly #parts: Parts;
  #account = new StripeAccount();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  forget(): void {
    this.#account = new StripeAccount();
  }

  /** Nothing if the request is for something else. */
  async answer(request: Request): Promise<Response | undefined> {
    const { pathname } = new URL(request.url);
    if (pathname.startsWith(STRIPE_PATH)) {
      return this.#api(request, pathname.slice(STRIPE_PATH.length));
    }
    const session =
      pathname.startsWith(CHECKOUT_PATH) && this.#account.session(pathname.slice(CHECKOUT_PATH.length));
    if (!session) {
      return undefined;
    }
    return request.method === "POST" ? this.#pay(session, request) : checkoutPage(session);
  }

  async #api(request: Request, path: string): Promise<Response> {
    const { origin, search } = new URL(request.url);
    const form = parseForm(request.method === "GET" ? search : await request.text());
    const reply = this.#account.answer(request.method, path, form, origin + BACKEND_PATH + CHECKOUT_PATH);
    if (reply) {
      return Response.json(reply);
    }
    const message = `A check reaches no outside host, and its stand-in for api.stripe.com has no ${request.method} /${path}.`;
    this.#parts.environment.log({ source: "outbound", level: "warn", message });
    return Response.json(
      { error: { type: "invalid_request_error", code: "resource_missing", message } },
      { status: 404 },
    );
  }

  async #pay(session: CheckoutSession, { url }: Request): Promise<Response> {
    const deliveries: Delivery[] = [];
    for (const [type, object] of session.status === "open" ? this.#account.pay(session) : []) {
      const event = {
        id: newId("evt"),
        object: "event",
        type,
        created: nowInSeconds(),
        livemode: false,
        data: { object },
      };
      // An endpoint gets the types that it asked for, which its code names.
      for (const source of this.#parts.functions().filter((one) => codeOf(one).includes(type))) {
        deliveries.push(await this.#deliver(source, JSON.stringify(event), url));
      }
    }
    const target = URL.parse(
      (session.success_url ?? "/").replaceAll("{CHECKOUT_SESSION_ID}", session.id),
      url,
    );
    const headers = {
      location: target?.href ?? "/",
      [WEBHOOK_HEADER]: encodeURIComponent(JSON.stringify(deliveries)),
    };
    return new Response(null, { status: 303, headers });
  }

  /** As Stripe does: with no token, and a signature of the time and the body. */
  async #deliver(source: FunctionSource, body: string, url: string): Promise<Delivery> {
    const { call, environment } = this.#parts;
    const time = nowInSeconds();
    // The header may hold several signatures, so there is no need to know which secret is the endpoint's.
    const secrets = new Set([...source.needs.map(standInFor), ...Object.values(environment.secrets)]);
    const signatures = [...secrets].map(
      (secret) => `v1=${createHmac("sha256", secret).update(`${time}.${body}`).digest("hex")}`,
    );
    const headers = {
      "content-type": "application/json",
      "stripe-signature": [`t=${time}`, ...signatures].join(","),
    };
    const response = await call(
      new Request(new URL(`/functions/v1/${source.name}`, url), { method: "POST", headers, body }),
    );
    return {
      name: source.name,
      status: response.status,
      said: (await response.text()).slice(0, 400).toWellFormed(),
    };
  }
}
