import { createHmac, randomBytes, randomUUID } from "node:crypto";
import type { PGlite } from "@electric-sql/pglite";
import type { App } from "@supabase/lite";
import { noteFailure, takeFailure } from "./lite.ts";

const SERVED = /^\/auth\/v1\/(signup|token|user|logout|settings|health)$/;

type User = {
  id: string;
  email?: string;
  new_email?: string;
  phone?: string;
  app_metadata?: object;
  user_metadata?: object;
  is_anonymous?: boolean;
};
type Reply = Partial<User> & { access_token?: string; user?: User };
type Parts = { app: App; postgres: PGlite; jwtSecret: string; anonKey: string; isScratch: boolean };

function authError(status: number, code: string, msg: string, details?: string): Response {
  return Response.json({ code: status, error_code: code, msg, details }, { status });
}

/** Lite's Auth, and what it lacks: anonymous users, Supabase's claims, and a change of email with no mail. */
export class Auth {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async fetch(request: Request): Promise<Response> {
    takeFailure();
    const { pathname } = new URL(request.url);
    if (!SERVED.test(pathname)) {
      const message =
        "The embedded database has password and anonymous sign-in only, and sends no email. Connect a Supabase project for this.";
      return authError(400, "not_available", message);
    }
    if (/(?<!\\)(\\\\)*\\u0000/.test(await request.clone().text())) {
      return authError(400, "validation_failed", "Text can't hold the NUL character. Remove it.");
    }
    const isSignUp =
      pathname.endsWith("/signup") &&
      request.method === "POST" &&
      request.headers.get("apikey") === this.#parts.anonKey;
    const body = isSignUp
      ? await request
          .clone()
          .json()
          .catch(() => undefined)
      : undefined;
    const isAnonymous = body && typeof body === "object" && !body.email && !body.phone && !body.password;
    const response = await (isAnonymous
      ? this.#signInAnonymously(request, body.data)
      : this.#parts.app.fetch(request));
    if (response.status === 500 && isSignUp) {
      // Only a scratch database has no row to keep from the caller.
      const cause = this.#parts.isScratch ? takeFailure()?.message : undefined;
      return authError(500, "unexpected_failure", "Database error saving new user", cause);
    }
    if (response.status !== 200) {
      return response;
    }
    const reply: Reply = await response.json();
    const user = reply.user ?? (reply.id ? (reply as User) : undefined);
    if (user) {
      await this.#complete(user);
      reply.access_token &&= this.#withClaims(reply.access_token, user);
    }
    return Response.json(reply);
  }

  /** Makes the user and a session, and lets lite's refresh grant answer for them. */
  async #signInAnonymously({ url, headers }: Request, data: unknown): Promise<Response> {
    const [userId, sessionId, token] = [randomUUID(), randomUUID(), randomBytes(16).toString("hex")];
    const metadata = typeof data === "object" && data !== null && !Array.isArray(data) ? data : {};
    try {
      await this.#parts.postgres.transaction(async (transaction) => {
        await transaction.query(
          `insert into auth.users (id, aud, role, is_anonymous, raw_user_meta_data, last_sign_in_at)
           values ($1, 'authenticated', 'authenticated', true, $2, now())`,
          [userId, metadata],
        );
        await transaction.query(
          "insert into auth.sessions (id, user_id, aal, created_at, updated_at) values ($1, $2, 'aal1', now(), now())",
          [sessionId, userId],
        );
        await transaction.query(
          "insert into auth.refresh_tokens (id, token, user_id, session_id) values ($1, $2, $3, $4)",
          [randomUUID(), token, userId, sessionId],
        );
      });
    } catch (error) {
      noteFailure(error);
      return new Response(null, { status: 500 });
    }
    const refresh = new URL("token?grant_type=refresh_token", url);
    const init = { method: "POST", body: JSON.stringify({ refresh_token: token }) };
    const sent = { apikey: headers.get("apikey") ?? "", "content-type": "application/json" };
    return this.#parts.app.fetch(new Request(refresh, { ...init, headers: sent }));
  }

  async #complete(user: User): Promise<void> {
    const { postgres } = this.#parts;
    if (user.new_email) {
      await postgres.query(
        `update auth.users set email = email_change, email_change = null, email_change_token_new = null,
           email_change_token_current = null, email_confirmed_at = now(), is_anonymous = false where id = $1`,
        [user.id],
      );
      user.email = user.new_email;
      user.new_email = undefined;
    }
    const { rows } = await postgres.query<{ is_anonymous: boolean }>(
      "select is_anonymous from auth.users where id = $1",
      [user.id],
    );
    user.is_anonymous = rows[0]?.is_anonymous ?? false;
  }

  #withClaims(
    token: string,
    { email = "", phone = "", app_metadata, user_metadata, is_anonymous }: User,
  ): string {
    const [header, payload = ""] = token.split(".");
    const issued = JSON.parse(Buffer.from(payload, "base64url").toString());
    const claims = { ...issued, email, phone, app_metadata, user_metadata, is_anonymous, aal: "aal1" };
    const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
    return `${signed}.${createHmac("sha256", this.#parts.jwtSecret).update(signed).digest("base64url")}`;
  }
}
