// Asking for a mailed link or code, and coming back with it.
import { z } from "zod";
import type { ApiReply } from "../api/gateway.ts";
import { Fragment, type Query, sql } from "../sql/database.ts";
import { AuthError, tooManyRequests } from "./auth-error.ts";
import { type AuthCall, emailSchema, metadataSchema } from "./call.ts";
import type { LinkType } from "./mailer.ts";
import { codeFor } from "./pkce.ts";
import { type Session, startSession } from "./sessions.ts";
import { checkMayJoin } from "./sign-in.ts";
import { COLUMNS, checkMayMail, hashOfCode, mailToken } from "./tokens.ts";
import { accountsWhere, change, confirm, createUser, setEmail, type User, withEmail } from "./users.ts";

const LIFE = "1 hour";

const askSchema = z.object({
  email: emailSchema,
  data: metadataSchema,
  create_user: z.boolean().default(true),
});
const resendSchema = z.object({
  email: emailSchema,
  type: z.enum(["signup", "email_change"], { error: "Missing one of these types: signup, email_change" }),
});
const typeSchema = z.enum(["signup", "invite", "recovery", "magiclink", "email_change", "email"], {
  error: "Verify requires a verification type",
});
const verifySchema = z.union(
  [
    z.object({ type: typeSchema, token_hash: z.string().min(1) }),
    z.object({ type: typeSchema, email: emailSchema, token: z.string().min(1) }),
  ],
  { error: "Verify requires a type, and a token hash or an email address with its token" },
);

const expired = () => new AuthError(403, "otp_expired", "Token has expired or is invalid");

export async function askForRecovery(call: AuthCall): Promise<object> {
  const { email } = askSchema.parse(call.body);
  await checkMayMail(call, email);
  await call.transaction(async (query) => {
    const account = await withEmail(query, email);
    await (account && mailToken(call, query, account.user.id, "recovery", email));
  });
  return {};
}

export async function askForMagicLink(call: AuthCall): Promise<object> {
  const { email, data, create_user } = askSchema.parse(call.body);
  await checkMayMail(call, email);
  const known = await call.transaction((query) => withEmail(query, email));
  if (!known && !create_user) {
    throw new AuthError(422, "otp_disabled", "Signups not allowed for otp");
  }
  await (known || checkMayJoin(call, "signUpsOfCaller"));
  await call.transaction(async (query) => {
    const id = known?.user.id ?? (await createUser(query, { email, userMetadata: data }));
    await mailToken(call, query, id, "magiclink", email);
  });
  return {};
}

export async function askAgain(call: AuthCall): Promise<object> {
  const { email, type } = resendSchema.parse(call.body);
  await checkMayMail(call, email);
  await call.transaction(async (query) => {
    const user = (await withEmail(query, email))?.user;
    const to = type === "signup" ? !user?.email_confirmed_at && user?.email : user?.new_email;
    await (user && to && mailToken(call, query, user.id, type, to));
  });
  return {};
}

async function accept(query: Query, user: User, type: LinkType): Promise<void> {
  if (type === "email_change") {
    return setEmail(query, user.id, user.new_email ?? "", true);
  }
  // Whoever gave an unconfirmed address its password may not be who owns it, unless this is that sign-up's link.
  const isDoubtful = !user.email_confirmed_at && type !== "signup";
  await change(
    query,
    user.id,
    `${COLUMNS[type].token} = null${isDoubtful ? ", encrypted_password = null" : ""}`,
  );
  await confirm(query, user, true);
}

/** Spends a token. Supabase's type `email` stands for a sign-up's or a magic link's. */
async function redeem(
  call: AuthCall,
  query: Query,
  given: z.infer<typeof typeSchema>,
  hash: string,
): Promise<Session | undefined> {
  const isEither = ["email", "signup", "magiclink"].includes(given);
  for (const type of isEither ? (["signup", "magiclink"] as const) : [given as LinkType]) {
    const { token, sentAt } = COLUMNS[type];
    const [account] = await accountsWhere(
      query,
      sql`where ${new Fragment(token)} = ${hash} and ${new Fragment(sentAt)} > now() - ${LIFE}::interval for update of u`,
    );
    if (account) {
      await accept(query, account.user, type);
      return startSession(call, query, account.user.id, "otp");
    }
  }
  return undefined;
}

export async function verify(call: AuthCall): Promise<Session> {
  const { guard, caller } = call;
  const given = verifySchema.parse(call.body);
  // A code has six digits, so tries are counted before they are made, and given back if they were right.
  const count = async (amount: number) => {
    const rates =
      "email" in given
        ? [
            guard.take("wrongCodesOfAddress", given.email, amount),
            guard.take("wrongCodesOfCaller", caller, amount),
          ]
        : [];
    return (await Promise.all(rates)).every(Boolean);
  };
  if (!(await count(1))) {
    throw tooManyRequests();
  }
  const hash = "email" in given ? hashOfCode(call, given.email, given.token) : given.token_hash;
  const session = await call.transaction((query) => redeem(call, query, given.type, hash));
  await (session && count(-1));
  return session ?? Promise.reject(expired());
}

/** The session goes in the fragment, or as a code to the browser that asked with PKCE. */
export async function followLink(call: AuthCall): Promise<ApiReply> {
  const { searchParams } = call.request.url;
  const [hash, type] = [searchParams.get("token") ?? "", typeSchema.parse(searchParams.get("type"))];
  const target = new URL(call.site.redirectTo);
  try {
    await call.transaction(async (query) => {
      const redeemed = hash ? await redeem(call, query, type, hash) : undefined;
      if (!redeemed) {
        throw expired();
      }
      const { user: _user, ...session } = redeemed;
      const code = await codeFor(query, hash, session.refresh_token);
      if (code) {
        target.searchParams.set("code", code);
      } else {
        target.hash = String(
          new URLSearchParams(
            Object.entries({ ...session, type }).map(([key, value]) => [key, String(value)]),
          ),
        );
      }
    });
  } catch (error) {
    if (!(error instanceof AuthError)) {
      throw error;
    }
    const error_description =
      error.code === "otp_expired" ? "Email link is invalid or has expired" : error.message;
    target.hash = String(
      new URLSearchParams({ error: "access_denied", error_code: error.code, error_description }),
    );
  }
  return { status: 303, headers: { location: target.href } };
}
