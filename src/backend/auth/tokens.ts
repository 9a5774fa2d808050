import { createHmac, randomInt } from "node:crypto";
import { Fragment, type Query, sql } from "../sql/database.ts";
import { AuthError, tooManyRequests } from "./auth-error.ts";
import type { AuthCall } from "./call.ts";
import { type LinkType, linkMessage, type Token } from "./mailer.ts";
import { rememberChallenge } from "./pkce.ts";
import { change } from "./users.ts";

const CONFIRMATION = { token: "confirmation_token", sentAt: "confirmation_sent_at" };
const RECOVERY = { token: "recovery_token", sentAt: "recovery_sent_at" };

/** Where `auth.users` keeps each kind. A new one takes the place of the last. */
export const COLUMNS: Record<LinkType, { token: string; sentAt: string }> = {
  signup: CONFIRMATION,
  invite: CONFIRMATION,
  recovery: RECOVERY,
  magiclink: RECOVERY,
  email_change: { token: "email_change_token_new", sentAt: "email_change_sent_at" },
};

export const newCode = (): string => String(randomInt(1_000_000)).padStart(6, "0");

/** Keyed, or anyone could work out the million links that an address can have. */
export function hashOfCode({ keys }: AuthCall, email: string, code: string): string {
  return createHmac("sha256", keys.jwtSecret).update(`${email} ${code}`).digest("hex");
}

export async function issueToken(
  call: AuthCall,
  query: Query,
  userId: string,
  type: LinkType,
  to: string,
): Promise<Token> {
  const code = newCode();
  const hash = hashOfCode(call, to, code);
  const { token, sentAt } = COLUMNS[type];
  const more =
    { invite: ", invited_at = now()", email_change: sql`, email_change = ${to}` }[type as string] ?? "";
  await change(query, userId, sql`${new Fragment(token)} = ${hash}, ${new Fragment(sentAt)} = now()` + more);
  await rememberChallenge(query, hash, call.body);
  return { type, to, hash, code };
}

export async function mailToken(
  call: AuthCall,
  query: Query,
  userId: string,
  type: LinkType,
  to: string,
): Promise<void> {
  call.outbox.push(linkMessage(call.site, await issueToken(call, query, userId, type, to)));
}

/** Asked whether or not the address has an account, so that the answer doesn't tell. */
export async function checkMayMail({ guard, caller }: AuthCall, to: string): Promise<void> {
  if (!(await guard.take("mailsOfCaller", caller))) {
    throw tooManyRequests();
  }
  if (await guard.isSpent("mails", "app")) {
    throw new AuthError(429, "over_email_send_rate_limit", "email rate limit exceeded");
  }
  if (!(await guard.take("mailsToAddress", to))) {
    throw new AuthError(
      429,
      "over_email_send_rate_limit",
      "For security purposes, you can only request this after 60 seconds.",
    );
  }
}
