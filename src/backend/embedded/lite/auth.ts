import { randomBytes, randomUUID } from "node:crypto";
import type { PGlite } from "@electric-sql/pglite";
import type { App } from "@supabase/lite";
import { decodeJwt, SignJWT } from "jose";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { MailMessage } from "../../../api/backend.ts";
import { callerOf, checkApiKey } from "../caller.ts";
import type { Keys, Site } from "../messages.ts";
import { isPostgresError } from "../postgres.ts";
import { isRecord } from "../rest/plan.ts";
import { fetchAdmin } from "./auth-admin.ts";
import { AuthError } from "./auth-error.ts";
import { takeFailure } from "./lite.ts";
import { Mailer } from "./mailer.ts";
import { codeFor, redeemCode, rememberChallenge } from "./pkce.ts";
import { attributesSchema, Users } from "./users.ts";

const SERVED =
  /^(signup|token|user|logout|settings|health|recover|otp|magiclink|verify|resend|reauthenticate|\.well-known\/jwks\.json)$/;
const ESCAPED_NUL = /(?<!\\)(\\\\)*\\u0000/;
const MAX_WRONG_CODES = 10;

/** A code has six digits, so guesses at one address's are counted. */
const wrongCodes = new LRUCache<string, number>({ max: 10_000, ttl: 15 * 60_000 });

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
type Body = Record<string, unknown>;
type Parts = { app: App; postgres: PGlite; keys: Keys; site: Site; isScratch: boolean };

function notAvailable(): AuthError {
  const message =
    "The embedded database signs users in by email and anonymously, and has no social sign-in, phone or MFA. Connect a Supabase project for this.";
  return new AuthError(400, "not_available", message);
}

async function bodyOf(request: Request): Promise<Body> {
  const text = await request.clone().text();
  if (ESCAPED_NUL.test(text) || request.url.includes("%00")) {
    throw new AuthError(400, "validation_failed", "Text can't hold the NUL character. Remove it.");
  }
  let body: unknown;
  try {
    body = JSON.parse(text || "{}");
  } catch {
    // Answered below.
  }
  const texts = isRecord(body) && [
    body.email,
    body.password,
    body.token,
    body.token_hash,
    body.refresh_token,
  ];
  if (!isRecord(body) || !texts || texts.some((value) => typeof (value ?? "") !== "string")) {
    throw new AuthError(400, "bad_json", "Could not parse request body as JSON");
  }
  return body;
}

/** One request to lite's Auth, and what lite lacks: anonymous users, Supabase's claims, PKCE and the admin API. */
export class Auth {
  /** Why the database failed the request. The caller of a real one is not told. */
  failure: string | undefined;
  readonly #parts: Parts;
  readonly #mailer: Mailer;
  readonly #users: Users;

  constructor(parts: Parts) {
    const { app, site, postgres } = parts;
    this.#parts = parts;
    this.#mailer = new Mailer(site);
    this.#users = new Users(postgres);
    Object.assign(app, { _mailer: this.#mailer });
    Object.assign(app.config.auth?.email ?? {}, { enable_confirmations: site.confirmsEmail });
  }

  get mail(): MailMessage[] {
    return this.#mailer.messages;
  }

  async fetch(request: Request): Promise<Response> {
    takeFailure();
    const path = new URL(request.url).pathname.slice("/auth/v1/".length);
    try {
      const body = await bodyOf(request);
      const response = await this.#route(request, path, body);
      if (response.status === 500) {
        throw this.#databaseError(path, takeFailure());
      }
      for (const tokenHash of this.#mailer.tokenHashes) {
        await rememberChallenge(this.#parts.postgres, tokenHash, body);
      }
      return response;
    } catch (error) {
      this.mail.length = 0;
      if (error instanceof z.ZodError) {
        return new AuthError(400, "validation_failed", error.issues[0]?.message ?? "").toResponse();
      }
      const known = isPostgresError(error) ? this.#databaseError(path, error) : error;
      return known instanceof AuthError ? known.toResponse() : Promise.reject(error);
    }
  }

  #databaseError(path: string, cause: Error | undefined): AuthError {
    this.failure = cause?.message;
    const message = /^(signup|otp|invite|admin\/users)$/.test(path)
      ? "Database error saving new user"
      : "Database error";
    return new AuthError(
      500,
      "unexpected_failure",
      message,
      this.#parts.isScratch ? this.failure : undefined,
    );
  }

  async #route(request: Request, path: string, body: Body): Promise<Response> {
    const { app, keys, postgres, site } = this.#parts;
    const { searchParams } = new URL(request.url);
    const route = `${request.method} ${path}`;
    if (route === "GET verify") {
      return this.#followLink(searchParams);
    }
    if (/^(admin\/|invite$)/.test(path) && (await callerOf(keys, request)).role === "service_role") {
      const parts = { users: this.#users, mailer: this.#mailer, redirectTo: site.redirectTo };
      return (await fetchAdmin(parts, request, body)) ?? Promise.reject(notAvailable());
    }
    if (!SERVED.test(path) || body.phone) {
      throw notAvailable();
    }
    if (!path.startsWith(".well-known")) {
      checkApiKey(keys, request);
    }
    if (route === "POST signup" && !body.email && !body.password) {
      return this.#signInAnonymously(body);
    }
    if (route === "POST token" && searchParams.get("grant_type") === "pkce") {
      return this.#refresh(await redeemCode(postgres, body));
    }
    if (route === "POST otp" && body.email && body.create_user !== false) {
      await this.#createForLink(body);
    }
    if (route === "POST verify") {
      return body.email ? this.#tryCode(body, String(body.email).toLowerCase()) : this.#verify(body);
    }
    return this.#completed(await app.fetch(request));
  }

  /** Lite would make the user without the sign-up's data, and confirmed before the link was followed. */
  async #createForLink({ email, data }: Body): Promise<void> {
    const attributes = attributesSchema.parse({ email, user_metadata: data });
    if (!(await this.#users.withEmail(attributes.email ?? ""))) {
      await this.#users.create({ ...attributes, email_confirm: !this.#parts.site.confirmsEmail });
    }
  }

  /** Lite knows two of Supabase's kinds of token by other names. */
  #verify(body: Body): Promise<Response> {
    const type = body.type === "email" ? "magiclink" : body.type === "invite" ? "signup" : body.type;
    return this.#post("verify", { ...body, type });
  }

  async #tryCode(body: Body, email: string): Promise<Response> {
    const wrong = wrongCodes.get(email) ?? 0;
    if (wrong >= MAX_WRONG_CODES && !this.#parts.isScratch) {
      throw new AuthError(
        429,
        "over_request_rate_limit",
        "Too many wrong codes. Follow the link, or try again in 15 minutes.",
      );
    }
    const response = await this.#verify(body);
    wrongCodes.set(email, response.ok ? 0 : wrong + 1);
    return response;
  }

  async #followLink(query: URLSearchParams): Promise<Response> {
    const { postgres, site } = this.#parts;
    const [token, type] = [query.get("token") ?? "", query.get("type") ?? ""];
    const response = await this.#verify({ token_hash: token, type });
    const { user: _, ...reply } = await response.json();
    const target = new URL(site.redirectTo);
    const code = response.ok && (await codeFor(postgres, token, reply.refresh_token));
    if (code) {
      target.searchParams.set("code", code);
    } else {
      const refusal = { error: "access_denied", error_code: reply.error_code, error_description: reply.msg };
      target.hash = new URLSearchParams(response.ok ? { ...reply, type } : refusal).toString();
    }
    return new Response(null, { status: 303, headers: { location: target.href } });
  }

  /** Makes the user and a session, and lets lite's refresh grant answer for them. */
  async #signInAnonymously({ data }: Body): Promise<Response> {
    const { id } = await this.#users.create({ user_metadata: isRecord(data) ? data : {} });
    const token = randomBytes(16).toString("hex");
    await this.#parts.postgres.query(
      `with session as (
         insert into auth.sessions (id, user_id, aal, created_at, updated_at) values ($1, $2, 'aal1', now(), now())
       ), signed_in as (update auth.users set last_sign_in_at = now() where id = $2)
       insert into auth.refresh_tokens (id, token, user_id, session_id) values ($3, $4, $2, $1)`,
      [randomUUID(), id, randomUUID(), token],
    );
    return this.#refresh(token);
  }

  #refresh(token: string): Promise<Response> {
    return this.#post("token?grant_type=refresh_token", { refresh_token: token });
  }

  async #post(path: string, body: object): Promise<Response> {
    const { app, keys } = this.#parts;
    const init = {
      method: "POST",
      body: JSON.stringify(body),
      headers: { apikey: keys.anonKey, "content-type": "application/json" },
    };
    return this.#completed(await app.fetch(new Request(`http://localhost/auth/v1/${path}`, init)));
  }

  async #completed(response: Response): Promise<Response> {
    if (response.status !== 200) {
      return response;
    }
    const reply: Reply = await response.json();
    const user = reply.user ?? (reply.id ? (reply as User) : undefined);
    if (user) {
      await this.#complete(user);
      reply.access_token &&= await this.#withClaims(reply.access_token, user);
    }
    return Response.json(reply);
  }

  async #complete(user: User): Promise<void> {
    const { postgres, site } = this.#parts;
    if (user.new_email && !site.confirmsEmail) {
      await postgres.query(
        `update auth.users set email = email_change, email_change = null, email_change_token_new = null,
           email_change_token_current = null, email_confirmed_at = now() where id = $1`,
        [user.id],
      );
      Object.assign(user, { email: user.new_email, new_email: undefined });
      this.mail.length = 0;
    }
    const { rows } = await postgres.query<{ is_anonymous: boolean; is_banned: boolean }>(
      "select is_anonymous, banned_until > now() as is_banned from auth.users where id = $1",
      [user.id],
    );
    if (rows[0]?.is_banned) {
      throw new AuthError(400, "user_banned", "User is banned");
    }
    user.is_anonymous = Boolean(rows[0]?.is_anonymous) && !user.email;
    if (rows[0]?.is_anonymous && user.email) {
      await postgres.query("update auth.users set is_anonymous = false where id = $1", [user.id]);
    }
  }

  #withClaims(
    token: string,
    { email = "", phone = "", app_metadata, user_metadata, is_anonymous }: User,
  ): Promise<string> {
    return new SignJWT({
      ...decodeJwt(token),
      email,
      phone,
      app_metadata,
      user_metadata,
      is_anonymous,
      aal: "aal1",
    })
      .setProtectedHeader({ alg: "HS256", typ: "JWT" })
      .sign(Buffer.from(this.#parts.keys.jwtSecret));
  }
}
