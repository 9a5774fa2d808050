/** Below the backend's address, where a check serves what stands in for Stripe's checkout page and its API. */
export const CHECKOUT_PATH = "/stand-in/checkout/";
export const STRIPE_PATH = "/stand-in/stripe/";
