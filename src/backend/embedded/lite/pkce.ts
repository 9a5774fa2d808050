// Lite has PKCE for social sign-in only. `@supabase/ssr` uses it for every mailed link.
import { hash, randomUUID } from "node:crypto";
import type { PGlite } from "@electric-sql/pglite";
import { AuthError } from "./auth-error.ts";

type Body = Record<string, unknown>;

const challengeOf = (verifier: unknown) => hash("sha256", String(verifier), "base64url");

export async function rememberChallenge(postgres: PGlite, tokenHash: string, body: Body): Promise<void> {
  const { code_challenge: given, code_challenge_method: method } = body;
  if (typeof given === "string") {
    await postgres.exec("delete from auth.mailed_links where created_at < now() - interval '1 day'");
    await postgres.query("insert into auth.mailed_links values ($1, $2) on conflict do nothing", [
      tokenHash,
      method === "plain" ? challengeOf(given) : given,
    ]);
  }
}

/** The code that stands for a link's session, if the link was asked for with PKCE. */
export async function codeFor(
  postgres: PGlite,
  tokenHash: string,
  refreshToken: string,
): Promise<string | undefined> {
  const { rows } = await postgres.query<{ code: string }>(
    "update auth.mailed_links set code = $2, refresh_token = $3, created_at = now() where token_hash = $1 returning code",
    [tokenHash, randomUUID(), refreshToken],
  );
  return rows[0]?.code;
}

/** Spends a code, and gives its session's refresh token. */
export async function redeemCode(postgres: PGlite, { auth_code, code_verifier }: Body): Promise<string> {
  const { rows } = await postgres.query<{ code_challenge: string; refresh_token: string }>(
    "delete from auth.mailed_links where code = $1 and created_at > now() - interval '5 minutes' returning *",
    [String(auth_code)],
  );
  if (!rows[0]) {
    throw new AuthError(404, "flow_state_not_found", "invalid flow state, no valid flow state found");
  }
  if (rows[0].code_challenge !== challengeOf(code_verifier)) {
    throw new AuthError(
      400,
      "bad_code_verifier",
      "code challenge does not match previously saved code verifier",
    );
  }
  return rows[0].refresh_token;
}
