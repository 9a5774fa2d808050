import { z } from "zod";
import { callerOf, checkApiKey } from "../api/caller.ts";
import { type ApiReply, type ApiRequest, jsonReply } from "../api/gateway.ts";
import { addressOf } from "../api/guard.ts";
import { type Data, inTransaction } from "../api/session.ts";
import { RestError } from "../rest/errors.ts";
import { isRecord } from "../rest/plan.ts";
import { SqlError } from "../sql/database.ts";
import { deleteUser, generateLink, getUser, invite, listUsers, saveUser } from "./admin.ts";
import { AuthError, invalid } from "./auth-error.ts";
import type { AuthCall } from "./call.ts";
import { askAgain, askForMagicLink, askForRecovery, followLink, verify } from "./links.ts";
import { authorize, callBack } from "./oauth.ts";
import { reauthenticate, updateOwnUser } from "./own-user.ts";
import { signedIn, signOut } from "./sessions.ts";
import { grantToken, signUp } from "./sign-in.ts";

const MAX_BODY_BYTES = 2 ** 20;
const MAX_DEPTH = 100;

type Parts = Pick<AuthCall, "keys" | "site" | "guard" | "isScratch"> & { data: Data };
type Route = { needs: "nothing" | "a key" | "the secret key"; answer(call: AuthCall): Promise<ApiReply> };

/** A handler that gives nothing answers 204. */
function route(
  handle: (call: AuthCall) => Promise<object | undefined>,
  needs: Route["needs"] = "a key",
): Route {
  return {
    needs,
    answer: (call) => handle(call).then((value) => (value ? jsonReply(value) : { status: 204 })),
  };
}

async function settings({ site }: AuthCall): Promise<object> {
  const { google, github } = site.providers ?? {};
  const external = {
    email: true,
    google: Boolean(google),
    github: Boolean(github),
    anonymous_users: site.allowsGuests,
    phone: false,
  };
  return {
    external,
    disable_signup: false,
    mailer_autoconfirm: !site.confirmsEmail,
    phone_autoconfirm: false,
  };
}

const ROUTES = new Map<string, Route>([
  ["POST signup", route(signUp)],
  ["POST token", route(grantToken)],
  ["POST logout", route(signOut)],
  ["GET user", route(async (call) => (await signedIn(call)).user)],
  ["PUT user", route(updateOwnUser)],
  ["GET reauthenticate", route(reauthenticate)],
  ["POST recover", route(askForRecovery)],
  ["POST otp", route(askForMagicLink)],
  ["POST magiclink", route(askForMagicLink)],
  ["POST resend", route(askAgain)],
  ["POST verify", route(verify)],
  ["GET verify", { needs: "nothing", answer: followLink }],
  ["GET authorize", { needs: "nothing", answer: authorize }],
  ["GET callback", { needs: "nothing", answer: callBack }],
  ["GET settings", route(settings)],
  ["GET health", route(async () => ({ name: "GoTrue", description: "The embedded backend's Auth" }))],
  // Tokens are signed with a secret, so a client that finds no key here asks `user`.
  ["GET .well-known/jwks.json", route(async () => ({ keys: [] }), "nothing")],
  ["GET admin/users", { needs: "the secret key", answer: listUsers }],
  ["POST admin/users", route(saveUser, "the secret key")],
  ["GET admin/users/:id", route(getUser, "the secret key")],
  ["PUT admin/users/:id", route(saveUser, "the secret key")],
  ["DELETE admin/users/:id", route(deleteUser, "the secret key")],
  ["POST admin/generate_link", route(generateLink, "the secret key")],
  ["POST invite", route(invite, "the secret key")],
]);

function notAvailable(): AuthError {
  const message =
    "The embedded database signs users in by email, by Google or GitHub and as guests, and has no phone, MFA or manual linking. Connect a Supabase project for this.";
  return new AuthError(400, "not_available", message);
}

/** Postgres's JSON holds neither NUL nor half of a surrogate pair. */
function checkStorable(value: unknown, depth = 0): void {
  if (typeof value === "string" && (value.includes("\0") || !value.isWellFormed())) {
    throw invalid("Text can't hold the NUL character, or half of a surrogate pair. Remove it.");
  }
  if (depth > MAX_DEPTH) {
    throw invalid(`JSON may be nested ${MAX_DEPTH} deep at most.`);
  }
  for (const part of typeof value === "object" && value !== null ? Object.entries(value).flat() : []) {
    checkStorable(part, depth + 1);
  }
}

function bodyOf({ body, url }: ApiRequest): AuthCall["body"] {
  if (body.length > MAX_BODY_BYTES) {
    throw new AuthError(413, "request_entity_too_large", "Request body too large (max 1048576 bytes)");
  }
  let value: unknown;
  try {
    value = JSON.parse(body.toString() || "{}");
  } catch {
    // Answered below.
  }
  if (!isRecord(value)) {
    throw new AuthError(400, "bad_json", "Could not parse request body as JSON");
  }
  checkStorable([value, [...url.searchParams]]);
  return value;
}

async function answer({ data, ...parts }: Parts, request: ApiRequest, path: string): Promise<ApiReply> {
  const found = ROUTES.get(`${request.method} ${path.replace(/^(admin\/users)\/[^/]+$/, "$1/:id")}`);
  const body = bodyOf(request);
  if (!found || body.phone) {
    throw notAvailable();
  }
  if (found.needs !== "nothing") {
    checkApiKey(parts.keys, request);
  }
  if (found.needs === "the secret key" && (await callerOf(parts.keys, request)).role !== "service_role") {
    throw new AuthError(403, "not_admin", "User not allowed");
  }
  const call: AuthCall = {
    ...parts,
    request,
    body,
    caller: addressOf(request),
    outbox: [],
    transaction: (work) => inTransaction(data, "auth", work),
  };
  const reply = await found.answer(call);
  for (const message of call.outbox) {
    await parts.guard.take("mails", "app");
    await parts.site.deliver(message);
  }
  return reply;
}

/** Supabase Auth: passwords, mailed links and codes, providers, guests, sessions and the admin API. */
export async function fetchAuth(parts: Parts, request: ApiRequest): Promise<ApiReply> {
  const path = request.url.pathname.slice("/auth/v1/".length);
  try {
    return await answer(parts, request, path);
  } catch (error) {
    if (error instanceof z.ZodError) {
      return invalid(error.issues[0]?.message ?? "").toReply();
    }
    if (error instanceof SqlError && error.code === "23505" && error.message.includes('"users_email_key"')) {
      return new AuthError(422, "user_already_exists", "User already registered").toReply();
    }
    if (error instanceof SqlError) {
      // A trigger's error may quote rows, so a real caller is not told.
      const message = /^(signup|otp|invite|admin\/users)$/.test(path)
        ? "Database error saving new user"
        : "Database error";
      const refusal = new AuthError(
        500,
        "unexpected_failure",
        message,
        parts.isScratch ? error.message : undefined,
      );
      return { ...refusal.toReply(), failure: error.message };
    }
    return error instanceof AuthError || error instanceof RestError ? error.toReply() : Promise.reject(error);
  }
}
