import { errors, jwtVerify } from "jose";
import { isSame } from "../../platform/is-same.ts";
import type { Keys } from "./messages.ts";
import { RestError } from "./rest/errors.ts";

export type Claims = { role: "anon" | "authenticated" | "service_role"; sub?: string; exp?: number };

/** Who a token stands for: one of the project's two keys, or a user's session. */
export async function claimsOf(keys: Keys, token: string): Promise<Claims> {
  if (token === keys.anonKey) {
    return { role: "anon" };
  }
  if (isSame(token, keys.secretKey)) {
    return { role: "service_role" };
  }
  try {
    const { payload } = await jwtVerify(token, Buffer.from(keys.jwtSecret), { algorithms: ["HS256"] });
    // A trigger can change a user's role, and that must not get a user past row-level security.
    return { ...payload, role: "authenticated" };
  } catch (error) {
    throw error instanceof errors.JWTExpired
      ? new RestError(401, "PGRST303", "JWT expired")
      : new RestError(401, "PGRST301", "No suitable key or wrong key type");
  }
}

export function bearerOf({ headers }: Pick<Request, "headers">): string | undefined {
  return /^Bearer\s+(.+)$/i.exec(headers.get("authorization") ?? "")?.[1];
}

export function checkApiKey(keys: Keys, { url, headers }: Pick<Request, "url" | "headers">): string {
  const key = headers.get("apikey") ?? new URL(url).searchParams.get("apikey");
  if (!key) {
    const hint = "No `apikey` request header or url param was found.";
    throw new RestError(401, "missing_api_key", "No API key found in request", { hint });
  }
  if (key !== keys.anonKey && !isSame(key, keys.secretKey)) {
    throw new RestError(401, "invalid_api_key", "Invalid API key", {
      hint: "Double check your Supabase `apikey`",
    });
  }
  return key;
}

/** Throws a `RestError` for a request with a bad key or token. */
export async function callerOf(keys: Keys, request: Request): Promise<Claims> {
  const key = checkApiKey(keys, request);
  return claimsOf(keys, bearerOf(request) ?? key);
}
