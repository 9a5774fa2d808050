import { randomUUID } from "node:crypto";
import { z } from "zod";
import { sql } from "../sql/database.ts";
import { AuthError, invalid, tooManyRequests } from "./auth-error.ts";
import { type AuthCall, emailSchema, metadataSchema } from "./call.ts";
import { hashPassword, tryPassword } from "./passwords.ts";
import { redeemCode } from "./pkce.ts";
import { refreshSession, type Session, startSession } from "./sessions.ts";
import { checkMayMail, mailToken } from "./tokens.ts";
import { change, confirm, createUser, type User, withEmail, withId } from "./users.ts";

const signUpSchema = z.object({
  email: emailSchema,
  password: z
    .string({ error: "Signup requires a valid password" })
    .min(1, "Signup requires a valid password"),
  data: metadataSchema,
});
const passwordSchema = z.object({
  email: z
    .string({ error: "missing email or phone" })
    .trim()
    .toLowerCase()
    .min(1, "missing email or phone")
    .max(255),
  password: z.string().max(1000).default(""),
});

export async function checkMayJoin(
  { guard, caller, request }: AuthCall,
  rate: "signUpsOfCaller" | "guestsOfCaller",
): Promise<void> {
  if (!(await guard.take(rate, caller))) {
    throw tooManyRequests();
  }
  const whyFull = await guard.claimRoom("rows", request.body.length);
  if (whyFull) {
    throw new AuthError(422, "signup_disabled", whyFull);
  }
}

async function signInAsGuest(call: AuthCall): Promise<Session> {
  if (!call.site.allowsGuests) {
    throw new AuthError(422, "anonymous_provider_disabled", "Anonymous sign-ins are disabled");
  }
  const userMetadata = metadataSchema.parse(call.body.data);
  await checkMayJoin(call, "guestsOfCaller");
  return call.transaction(async (query) =>
    startSession(call, query, await createUser(query, { userMetadata }), "anonymous"),
  );
}

/** Looks like a sign-up that waits for its link, so that nobody learns who has an account. */
function lookAlike(email: string, data: User["user_metadata"]): User {
  const now = new Date().toISOString();
  const times = { created_at: now, updated_at: now, confirmation_sent_at: now };
  const user = {
    id: randomUUID(),
    aud: "authenticated",
    role: "",
    email,
    phone: "",
    identities: [],
    is_anonymous: false,
  };
  return {
    ...user,
    ...times,
    app_metadata: { provider: "email", providers: ["email"] },
    user_metadata: data,
  };
}

export async function signUp(call: AuthCall): Promise<Session | User> {
  const { body, site } = call;
  if (!body.email && !body.password) {
    return signInAsGuest(call);
  }
  const { email, password, data } = signUpSchema.parse(body);
  await checkMayJoin(call, "signUpsOfCaller");
  const passwordHash = await hashPassword(call, password);
  await (site.confirmsEmail && checkMayMail(call, email));
  return call.transaction(async (query) => {
    const known = (await withEmail(query, email))?.user;
    if (known && !site.confirmsEmail) {
      throw new AuthError(422, "user_already_exists", "User already registered");
    }
    if (known?.email_confirmed_at) {
      return lookAlike(email, data ?? {});
    }
    const id = known?.id ?? (await createUser(query, { email, passwordHash, userMetadata: data }));
    if (!site.confirmsEmail) {
      await confirm(query, { id, email }, false);
      return startSession(call, query, id, "password");
    }
    // The link goes with this password, and not with that of whoever tried the address before.
    await (known && change(query, id, sql`encrypted_password = ${passwordHash}, recovery_token = null`));
    await mailToken(call, query, id, "signup", email);
    return (await withId(query, id)).user;
  });
}

async function signInWithPassword(call: AuthCall): Promise<Session> {
  const { email, password } = passwordSchema.parse(call.body);
  const account = await call.transaction((query) => withEmail(query, email));
  if (!(await tryPassword(call, email, password, account?.passwordHash)) || !account) {
    throw new AuthError(400, "invalid_credentials", "Invalid login credentials");
  }
  if (!account.user.email_confirmed_at) {
    throw new AuthError(400, "email_not_confirmed", "Email not confirmed");
  }
  return call.transaction((query) => startSession(call, query, account.user.id, "password"));
}

export async function grantToken(call: AuthCall): Promise<Session> {
  switch (call.request.url.searchParams.get("grant_type")) {
    case "password":
      return signInWithPassword(call);
    case "refresh_token":
      return refreshSession(
        call,
        z.string({ error: "Refresh token is not valid" }).parse(call.body.refresh_token),
      );
    case "pkce":
      return refreshSession(call, await call.transaction((query) => redeemCode(query, call.body)));
    default:
      throw invalid("unsupported_grant_type");
  }
}
