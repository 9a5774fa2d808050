import { html } from "hono/html";
import type { CheckoutSession } from "./account.ts";

/** On the answer to a payment: what each webhook said, as URL-encoded JSON. */
export const WEBHOOK_HEADER = "x-stand-in-webhooks";

export async function checkoutPage({
  amount_total,
  currency,
  cancel_url,
}: CheckoutSession): Promise<Response> {
  const page = await html`<!doctype html>
    <html lang="en">
      <title>Checkout</title>
      <link rel="icon" href="data:," />
      <main>
        <h1>Stand-in for Stripe's checkout</h1>
        <p>Total: ${(amount_total / 100).toFixed(2)} ${currency.toUpperCase()}</p>
        <form method="post"><button>Pay</button></form>
        ${cancel_url && /^https?:/.test(cancel_url) ? html`<a href="${cancel_url}">Cancel</a>` : ""}
      </main>
    </html>`;
  return new Response(String(page), { headers: { "content-type": "text/html; charset=utf-8" } });
}
