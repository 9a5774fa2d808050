import { randomBytes, randomUUID } from "node:crypto";
import { SignJWT } from "jose";
import { bearerOf, claimsOf } from "../api/caller.ts";
import { type Query, sql } from "../sql/database.ts";
import { AuthError, invalid } from "./auth-error.ts";
import type { AuthCall } from "./call.ts";
import { type Account, accountsWhere, type User, withId } from "./users.ts";

const TOKEN_SECONDS = 3600;
/** Two tabs may refresh at once. */
const REUSE_SECONDS = 10;

export type Session = {
  access_token: string;
  token_type: "bearer";
  expires_in: number;
  expires_at: number;
  refresh_token: string;
  user: User;
};

type Grant = { account: Account; sessionId: string; refreshToken: string; method: string };

async function sessionOf(
  { keys, site }: AuthCall,
  { account, sessionId, refreshToken, method }: Grant,
): Promise<Session> {
  const { user } = account;
  const { id: sub, email, phone, app_metadata, user_metadata, is_anonymous } = user;
  if (account.isBanned) {
    throw new AuthError(400, "user_banned", "User is banned");
  }
  const iat = Math.floor(Date.now() / 1000);
  const exp = iat + TOKEN_SECONDS;
  const claims = {
    ...{ iss: `${site.apiUrl}/auth/v1`, sub, aud: "authenticated", role: "authenticated", iat, exp },
    ...{ email, phone, app_metadata, user_metadata, is_anonymous },
    ...{ aal: "aal1", amr: [{ method, timestamp: iat }], session_id: sessionId },
  };
  const token = await new SignJWT(claims)
    .setProtectedHeader({ alg: "HS256", typ: "JWT" })
    .sign(Buffer.from(keys.jwtSecret));
  return {
    access_token: token,
    token_type: "bearer",
    expires_in: TOKEN_SECONDS,
    expires_at: exp,
    refresh_token: refreshToken,
    user,
  };
}

async function newRefreshToken(
  query: Query,
  userId: string,
  sessionId: string,
  parent?: string,
): Promise<string> {
  const token = randomBytes(16).toString("hex");
  await query(sql`insert into auth.refresh_tokens (id, token, user_id, session_id, parent)
    values (${randomUUID()}, ${token}, ${userId}, ${sessionId}, ${parent})`);
  return token;
}

/** `method` is how the user proved who they are, as the claim `amr` names it. */
export async function startSession(
  call: AuthCall,
  query: Query,
  userId: string,
  method: string,
): Promise<Session> {
  const sessionId = randomUUID();
  await query(sql`
    insert into auth.sessions (id, user_id, aal, tag, created_at, updated_at) values (${sessionId}, ${userId}, 'aal1', ${method}, now(), now());
    update auth.users set last_sign_in_at = now() where id = ${userId}`);
  const refreshToken = await newRefreshToken(query, userId, sessionId);
  return sessionOf(call, { account: await withId(query, userId), sessionId, refreshToken, method });
}

type Stored = { userId: string; sessionId: string; method: string; isSpent: boolean; isRecent: boolean };

/** A token works once. One that comes again long after its successor was used may be stolen, and ends its session. */
export async function refreshSession(call: AuthCall, token: string): Promise<Session> {
  const session = await call.transaction(async (query) => {
    const [stored] = await query<Stored>(sql`
      select t.user_id as "userId", session_id as "sessionId", coalesce(tag, 'password') as method, revoked as "isSpent",
        t.updated_at > now() - make_interval(secs => ${REUSE_SECONDS}) as "isRecent"
      from auth.refresh_tokens t join auth.sessions s on s.id = session_id where token = ${token} for update`);
    if (!stored) {
      throw new AuthError(400, "refresh_token_not_found", "Invalid Refresh Token: Refresh Token Not Found");
    }
    const { userId, sessionId, method, isSpent, isRecent } = stored;
    const grant = async (refreshToken: string) =>
      sessionOf(call, { account: await withId(query, userId), sessionId, refreshToken, method });
    if (!isSpent) {
      await query(sql`update auth.refresh_tokens set revoked = true, updated_at = now() where token = ${token};
        update auth.sessions set refreshed_at = now(), updated_at = now() where id = ${sessionId};
        delete from auth.refresh_tokens where session_id = ${sessionId} and revoked and updated_at < now() - interval '1 day'`);
      return grant(await newRefreshToken(query, userId, sessionId, token));
    }
    const [current] = await query<{ token: string; parent: string | null }>(
      sql`select token, parent from auth.refresh_tokens where session_id = ${sessionId} and not revoked order by created_at desc`,
    );
    if (current && (isRecent || current.parent === token)) {
      return grant(current.token);
    }
    await query(sql`update auth.refresh_tokens set revoked = true where session_id = ${sessionId}`);
    return undefined;
  });
  return (
    session ??
    Promise.reject(new AuthError(400, "refresh_token_already_used", "Invalid Refresh Token: Already Used"))
  );
}

/** The user whose token the request carries, if its session still stands. */
export async function signedIn({
  keys,
  request,
  transaction,
}: AuthCall): Promise<Account & { sessionId: string }> {
  const token = bearerOf(request);
  if (!token) {
    throw new AuthError(401, "no_authorization", "This endpoint requires a valid Bearer token");
  }
  const { sub, session_id: sessionId = "" } = await claimsOf(keys, token).catch((error: Error) => {
    const why =
      error.message === "JWT expired" ? "token has invalid claims: token is expired" : "token is malformed";
    throw new AuthError(403, "bad_jwt", `invalid JWT: unable to parse or verify signature, ${why}`);
  });
  if (!sub) {
    throw new AuthError(403, "bad_jwt", "invalid claim: missing sub claim");
  }
  return transaction(async (query) => {
    const [account] = await accountsWhere(query, sql`where id = ${sub}`);
    if (!account) {
      throw new AuthError(403, "user_not_found", "User from sub claim in JWT does not exist");
    }
    if ((await query(sql`select from auth.sessions where id = ${sessionId || null}`)).length === 0) {
      throw new AuthError(403, "session_not_found", "Session from session_id claim in JWT does not exist");
    }
    return account.isBanned
      ? Promise.reject(new AuthError(403, "user_banned", "User is banned"))
      : { ...account, sessionId };
  });
}

export async function signOut(call: AuthCall): Promise<undefined> {
  const { user, sessionId } = await signedIn(call);
  const scope = call.request.url.searchParams.get("scope") || "global";
  const scopes = new Map(
    Object.entries({ global: "true", local: sql`id = ${sessionId}`, others: sql`id <> ${sessionId}` }),
  );
  if (!scopes.has(scope)) {
    throw invalid(`Unsupported logout scope "${scope}"`);
  }
  await call.transaction((query) =>
    query(`${sql`delete from auth.sessions where user_id = ${user.id}`} and ${scopes.get(scope)}`),
  );
}
