import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { RequestError } from "../../platform/errors.ts";
import { isSame } from "../../platform/is-same.ts";
import type { ApiServices } from "./api-services.ts";
import { presentedToken } from "./credentials.ts";
import type { Person } from "./person.ts";

export type SignInServices = Pick<ApiServices, "credentials" | "publicUrl" | "accounts" | "members">;

const DAY_SECONDS = 24 * 60 * 60;
const SESSION_DAYS = 30;
// A member has no token to sign in again with. This is the longest that browsers keep a cookie.
const MEMBER_DAYS = 400;

// Cookies ignore ports, so two services on one host need two names.
function cookieName({ publicUrl }: SignInServices): string {
  return `stagewright_${new URL(publicUrl).port || "session"}`;
}

/** One for each project, so that an invitation signs nobody out. */
function memberCookies(context: Context, services: SignInServices): [string, string][] {
  return Object.entries(getCookie(context)).filter(([name]) => name.startsWith(`${cookieName(services)}_`));
}

/** SameSite alone would let in a preview on a sibling subdomain. */
function isFromStudio(context: Context): boolean {
  return ["same-origin", "none", undefined].includes(context.req.header("sec-fetch-site"));
}

async function personOf(context: Context, services: SignInServices): Promise<Person> {
  const { credentials, accounts, members } = services;
  const authorization = context.req.header("authorization");
  if (!authorization && !isFromStudio(context)) {
    return { isAdmin: false, memberships: [] };
  }
  const key =
    (authorization ? presentedToken(authorization) : getCookie(context, cookieName(services))) ?? "";
  if (isSame(key, authorization ? credentials.apiToken : credentials.sessionCookie)) {
    return { isAdmin: true, memberships: [] };
  }
  const account = await accounts.withKey(key);
  const bearerKeys = account ? [] : [key];
  const memberKeys = authorization ? bearerKeys : memberCookies(context, services).map(([, value]) => value);
  return { isAdmin: false, account, memberships: await members.withKeys(memberKeys) };
}

export async function identify(context: Context, services: SignInServices): Promise<Person> {
  const person = await personOf(context, services);
  if (!person.isAdmin && !person.account && person.memberships.length === 0) {
    const isGit = /^\/v1\/projects\/[^/]+\/git\//.test(context.req.path);
    context.header("www-authenticate", `${isGit ? "Basic" : "Bearer"} realm="Stagewright"`);
    const message =
      "Send `Authorization: Bearer <token>`. It is an account's or a member's key, STAGEWRIGHT_API_TOKEN, or the token in the sign-in link that the service prints.";
    throw new RequestError(401, "unauthorized", message);
  }
  return person;
}

function keep(
  context: Context,
  services: SignInServices,
  cookie: { name: string; value: string; days: number },
): void {
  setCookie(context, cookie.name, cookie.value, {
    httpOnly: true,
    sameSite: "Strict",
    secure: services.publicUrl.startsWith("https:"),
    maxAge: cookie.days * DAY_SECONDS,
    path: "/",
  });
}

function keepMember(context: Context, services: SignInServices, projectId: string, value: string): void {
  keep(context, services, { name: `${cookieName(services)}_${projectId}`, value, days: MEMBER_DAYS });
}

/** Trades the API token or a key for a cookie that scripts can't read. */
export async function startSession(context: Context, services: SignInServices, token = ""): Promise<boolean> {
  const { credentials, accounts, members } = services;
  const isAdmin = isSame(token, credentials.apiToken);
  if (isAdmin || (await accounts.withKey(token))) {
    const value = isAdmin ? credentials.sessionCookie : token;
    keep(context, services, { name: cookieName(services), value, days: SESSION_DAYS });
    return true;
  }
  const [member] = await members.withKeys([token]);
  if (member) {
    keepMember(context, services, member.projectId, token);
  }
  return member !== undefined;
}

/** Gives the project that the invitation was for, if it still worked. */
export async function acceptInvitation(
  context: Context,
  services: SignInServices,
  invitation: string,
): Promise<string | undefined> {
  const joined = await services.members.join(invitation);
  if (joined) {
    keepMember(context, services, joined.member.projectId, joined.session);
  }
  return joined?.member.projectId;
}

export function endSession(context: Context, services: SignInServices): void {
  for (const name of [cookieName(services), ...memberCookies(context, services).map(([each]) => each)]) {
    deleteCookie(context, name, { path: "/" });
  }
}
