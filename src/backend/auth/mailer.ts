import { html } from "hono/html";
import type { MailMessage } from "../../api/backend.ts";
import type { Site } from "./call.ts";

export type LinkType = "signup" | "recovery" | "magiclink" | "email_change" | "invite";

/** A one-time token, as a link carries it and as a person types it. */
export type Token = { type: LinkType; to: string; hash: string; code: string };

const WORDS: Record<LinkType, [subject: string, text: string, action: string]> = {
  signup: ["Confirm your email address", "Follow this link to finish signing up.", "Confirm email address"],
  recovery: ["Reset your password", "Follow this link to choose a new password.", "Reset password"],
  magiclink: ["Your sign-in link", "Follow this link to sign in.", "Sign in"],
  email_change: [
    "Confirm your new email address",
    "Follow this link to use this address.",
    "Confirm email address",
  ],
  invite: ["You have been invited", "Follow this link to accept the invitation.", "Accept invitation"],
};

export function linkTo({ apiUrl, redirectTo }: Site, { type, hash }: Token): string {
  return `${apiUrl}/auth/v1/verify?${new URLSearchParams({ token: hash, type, redirect_to: redirectTo })}`;
}

export function linkMessage(site: Site, token: Token): MailMessage {
  const [subject, text, action] = WORDS[token.type];
  const link = linkTo(site, token);
  const body = html`<h2>${subject}</h2><p>${text}</p><p><a href="${link}">${action}</a></p><p>Or enter the code ${token.code}.</p>`;
  return { to: token.to, subject, html: String(body), links: [link] };
}

export function codeMessage(to: string, code: string): MailMessage {
  return {
    to,
    subject: "Confirm that it is you",
    html: String(html`<p>Enter the code ${code}.</p>`),
    links: [],
  };
}
