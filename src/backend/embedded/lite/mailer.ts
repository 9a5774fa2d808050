import { html } from "hono/html";
import type { MailMessage } from "../../../api/backend.ts";
import type { Site } from "../messages.ts";

type LinkType = "signup" | "recovery" | "magiclink" | "email_change" | "invite";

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

/** Lite's mailer drops the path of the API's URL from its links. This one has the same methods, for one request. */
export class Mailer {
  readonly messages: MailMessage[] = [];
  readonly tokenHashes: string[] = [];
  readonly #site: Site;

  constructor(site: Site) {
    this.#site = site;
  }

  linkTo(type: LinkType, tokenHash: string): string {
    const { apiUrl, redirectTo } = this.#site;
    return `${apiUrl}/auth/v1/verify?${new URLSearchParams({ token: tokenHash, type, redirect_to: redirectTo })}`;
  }

  send(type: LinkType, to: string, tokenHash: string, code: string): void {
    const [subject, text, action] = WORDS[type];
    const link = this.linkTo(type, tokenHash);
    const body = html`<h2>${subject}</h2><p>${text}</p><p><a href="${link}">${action}</a></p><p>Or enter the code ${code}.</p>`;
    this.messages.push({ to, subject, html: String(body), links: [link] });
    this.tokenHashes.push(tokenHash);
  }

  sendConfirmation = this.send.bind(this, "signup");
  sendRecovery = this.send.bind(this, "recovery");
  sendMagicLink = this.send.bind(this, "magiclink");
  sendEmailChange = this.send.bind(this, "email_change");

  sendReauthentication(to: string, code: string): void {
    this.messages.push({
      to,
      subject: "Confirm that it is you",
      html: String(html`<p>Enter the code ${code}.</p>`),
      links: [],
    });
  }
}
