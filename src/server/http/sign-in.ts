import type { Context, MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { RequestError } from "../../platform/errors.ts";
import { isSame } from "../../platform/is-same.ts";
import { checkAccess } from "./account-access.ts";
import type { ApiServices } from "./api-services.ts";
import { presentedToken } from "./credentials.ts";

export type SignInServices = Pick<
  ApiServices,
  "credentials" | "publicUrl" | "accounts" | "quotas" | "projects" | "records"
>;

const SESSION_SECONDS = 30 * 24 * 60 * 60;

// Cookies ignore ports, so two services on one host need two names.
function cookieName({ publicUrl }: Pick<ApiServices, "publicUrl">): string {
  return `stagewright_${new URL(publicUrl).port || "session"}`;
}

/** SameSite alone would let in a preview on a sibling subdomain. */
function isFromStudio(context: Context): boolean {
  return ["same-origin", "none", undefined].includes(context.req.header("sec-fetch-site"));
}

export function requireSignIn(services: SignInServices): MiddlewareHandler {
  const { apiToken, sessionCookie } = services.credentials;
  return async (context, next) => {
    const authorization = context.req.header("authorization");
    const isAdmin = authorization
      ? isSame(presentedToken(authorization), apiToken)
      : isFromStudio(context) && isSame(getCookie(context, cookieName(services)), sessionCookie);
    const account = isAdmin
      ? undefined
      : await services.accounts.withKey(presentedToken(authorization) ?? "");
    if (!isAdmin && !account) {
      const isGit = /^\/v1\/projects\/[^/]+\/git\//.test(context.req.path);
      context.header("www-authenticate", `${isGit ? "Basic" : "Bearer"} realm="Stagewright"`);
      const message =
        "Send `Authorization: Bearer <token>`. It is an account's key, STAGEWRIGHT_API_TOKEN, or the token in the sign-in link that the service prints.";
      throw new RequestError(401, "unauthorized", message);
    }
    if (account) {
      await services.quotas.countRequest(account);
      await checkAccess(context, account, services);
      context.set("account", account);
    }
    await next();
  };
}

/** Trades the API token for a cookie that scripts can't read. */
export function startSession(
  context: Context,
  services: Pick<ApiServices, "credentials" | "publicUrl">,
  token: string | undefined,
): boolean {
  if (!isSame(token, services.credentials.apiToken)) {
    return false;
  }
  setCookie(context, cookieName(services), services.credentials.sessionCookie, {
    httpOnly: true,
    sameSite: "Strict",
    secure: services.publicUrl.startsWith("https:"),
    maxAge: SESSION_SECONDS,
    path: "/",
  });
  return true;
}

export function endSession(context: Context, services: Pick<ApiServices, "publicUrl">): void {
  deleteCookie(context, cookieName(services), { path: "/" });
}
