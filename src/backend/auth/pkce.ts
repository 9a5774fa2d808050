import { hash, randomUUID } from "node:crypto";
import { type Query, sql } from "../sql/database.ts";
import { AuthError } from "./auth-error.ts";

type Body = Record<string, unknown>;

const challengeOf = (verifier: unknown) => hash("sha256", String(verifier), "base64url");

export async function rememberChallenge(query: Query, tokenHash: string, body: Body): Promise<void> {
  const { code_challenge: given, code_challenge_method: method } = body;
  if (typeof given === "string") {
    await query(sql`delete from auth.mailed_links where created_at < now() - interval '1 day';
      insert into auth.mailed_links values (${tokenHash}, ${method === "plain" ? challengeOf(given) : given.slice(0, 128)})
      on conflict do nothing`);
  }
}

/** The code that stands for a link's session, if the link was asked for with PKCE. */
export async function codeFor(
  query: Query,
  tokenHash: string,
  refreshToken: string,
): Promise<string | undefined> {
  const [row] = await query<{ code: string }>(sql`
    update auth.mailed_links set code = ${randomUUID()}, refresh_token = ${refreshToken}, created_at = now()
    where token_hash = ${tokenHash} returning code`);
  return row?.code;
}

/** Spends a code, and gives its session's refresh token. */
export async function redeemCode(query: Query, { auth_code, code_verifier }: Body): Promise<string> {
  const [row] = await query<{ code_challenge: string; refresh_token: string }>(
    sql`delete from auth.mailed_links where code = ${String(auth_code)} and created_at > now() - interval '5 minutes' returning *`,
  );
  if (!row) {
    throw new AuthError(404, "flow_state_not_found", "invalid flow state, no valid flow state found");
  }
  if (row.code_challenge !== challengeOf(code_verifier)) {
    throw new AuthError(
      400,
      "bad_code_verifier",
      "code challenge does not match previously saved code verifier",
    );
  }
  return row.refresh_token;
}
