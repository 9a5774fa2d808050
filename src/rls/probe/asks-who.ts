import type { Model } from "../seed/model.ts";

/** `USER` counts only outside quotes, since messages and ranks are full of that word. */
export const ASKS_WHO =
  /\b(uid|jwt|email|role)"?\s*\(|current_setting|(current|session)_(user|role)|\bUSER\b(?=[^']*('[^']*'[^']*)*$)|pg_has_role|_privilege\b/i;
const SIGNED_IN =
  /^(auth\.uid ?IS NOT NULL|(auth\.role|auth\.jwt ?->> 'role'::text) ?= 'authenticated'::text)$/;

export function asksWho({ mentions }: Model, term: string): boolean {
  return ASKS_WHO.test(mentions.closure(term).text);
}

export function isSignedInTest(term: string): boolean {
  return SIGNED_IN.test(
    term
      .replace(/SELECT|AS \w+|[()]/g, "")
      .replace(/\s+/g, " ")
      .trim(),
  );
}
