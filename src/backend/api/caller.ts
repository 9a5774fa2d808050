import { errors, jwtVerify } from "jose";
import { LRUCache } from "lru-cache";
import { isSame } from "../../platform/is-same.ts";
import { RestError } from "../rest/errors.ts";
import type { ApiRequest } from "./gateway.ts";
import type { Keys } from "./keys.ts";

export type Claims = {
  role: "anon" | "authenticated" | "service_role";
  sub?: string;
  exp?: number;
  session_id?: string;
  is_anonymous?: boolean;
  app_metadata?: object;
};

/** Checking a signature costs as much as the rest of a small request. */
const verified = new LRUCache<string, Claims>({
  maxSize: 8 * 2 ** 20,
  sizeCalculation: (_claims, key) => key.length,
});

/** Whether the caller has no account, and so could be anyone. */
export const isStranger = ({ role, is_anonymous }: Claims): boolean =>
  role === "anon" || is_anonymous === true;

/** Who a token stands for: one of the project's two keys, or a user's session. */
export async function claimsOf(keys: Keys, token: string): Promise<Claims> {
  if (token === keys.anonKey) {
    return { role: "anon" };
  }
  const known = verified.get(keys.jwtSecret + token);
  if (known && (known.exp ?? 0) * 1000 > Date.now()) {
    return known;
  }
  if (isSame(token, keys.secretKey)) {
    return { role: "service_role" };
  }
  try {
    const { payload } = await jwtVerify(token, Buffer.from(keys.jwtSecret), {
      algorithms: ["HS256"],
      requiredClaims: ["sub"],
    });
    // A trigger can change a user's role, and that must not get a user past row-level security.
    const claims = { ...payload, role: "authenticated" } as const;
    verified.set(keys.jwtSecret + token, claims);
    return claims;
  } catch (error) {
    throw error instanceof errors.JWTExpired
      ? new RestError(401, "PGRST303", "JWT expired")
      : new RestError(401, "PGRST301", "No suitable key or wrong key type");
  }
}

export function bearerOf({ headers }: Pick<Request, "headers">): string | undefined {
  return /^Bearer\s+(.+)$/i.exec(headers.get("authorization") ?? "")?.[1];
}

export function checkApiKey(keys: Keys, { url, headers }: Pick<ApiRequest, "url" | "headers">): string {
  const key = headers.get("apikey") ?? url.searchParams.get("apikey");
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
export async function callerOf(keys: Keys, request: ApiRequest): Promise<Claims> {
  const key = checkApiKey(keys, request);
  return claimsOf(keys, bearerOf(request) ?? key);
}
