// Sign-in by Google or GitHub, or by the stand-in that the preview and checks have for them.
import { randomUUID } from "node:crypto";
import { html } from "hono/html";
import { jwtVerify, SignJWT } from "jose";
import { type SignInName, signInNameSchema } from "../../api/backend.ts";
import type { ApiReply } from "../api/gateway.ts";
import { SqlError } from "../sql/database.ts";
import { TEST_USER_DOMAIN } from "../sql/people.ts";
import { AuthError, invalid } from "./auth-error.ts";
import type { AuthCall } from "./call.ts";
import { userFor, userWithIdentity } from "./identities.ts";
import { codeFor, rememberChallenge } from "./pkce.ts";
import { consentUrl, type Person, personBehind } from "./providers.ts";
import { startSession } from "./sessions.ts";
import { checkMayJoin } from "./sign-in.ts";

const TEST_PEOPLE = ["Ann", "Ben", "Cleo"];
const TITLES = { google: "Google", github: "GitHub" };

type State = {
  provider: SignInName;
  redirectTo: string;
  isStandIn: boolean;
  challenge: Record<string, unknown>;
};

const keyOf = ({ keys }: AuthCall) => Buffer.from(`${keys.jwtSecret} state`);
const goTo = (location: string, failure?: string): ApiReply => ({
  status: 302,
  headers: { location },
  failure,
});

function chooser(provider: SignInName, linkFor: (name: string) => string): ApiReply {
  const page = html`<!doctype html>
    <html lang="en">
      <meta name="viewport" content="width=device-width" /><meta name="color-scheme" content="light dark" />
      <title>Pick a test person</title>
      <main style="font: 16px/1.5 system-ui; max-width: 22rem; margin: 15vh auto; padding: 1rem">
        <h1 style="font-size: 1.3rem">Pick a test person</h1>
        <p>This stands in for ${TITLES[provider]} in the preview. The published app uses the real one.</p>
        ${TEST_PEOPLE.map(
          (name) =>
            html`<a href="${linkFor(name)}" style="display: block; margin: 8px 0; padding: 12px; border: 1px solid; border-radius: 8px">${name}</a>`,
        )}
      </main>
    </html>`;
  return { status: 200, headers: { "content-type": "text/html; charset=utf-8" }, body: String(page) };
}

/** No real person has such an address, so the stand-in can't open an account that was copied from live. */
function testPerson(name: string): Person {
  if (!/^[a-z]{1,30}$/i.test(name)) {
    throw invalid("A test person's name has letters alone.");
  }
  const id = name.toLowerCase();
  const details = { name, full_name: name, user_name: id, preferred_username: id };
  return { id: `stand-in-${id}`, email: `${id}.oauth@${TEST_USER_DOMAIN}`, isVerified: true, details };
}

export async function authorize(call: AuthCall): Promise<ApiReply> {
  const { site, request, isScratch } = call;
  const asked = request.url.searchParams;
  const provider = signInNameSchema.safeParse(asked.get("provider")).data;
  const client = provider && site.providers?.[provider];
  if (!provider || !client) {
    throw invalid("Unsupported provider: provider is not enabled");
  }
  // The providers refuse to be shown in a frame, such as the studio's.
  const isStandIn =
    client === "stand-in" ||
    (site.hasStandIns === true && request.headers.get("sec-fetch-dest") === "iframe");
  const challenge = {
    code_challenge: asked.get("code_challenge"),
    code_challenge_method: asked.get("code_challenge_method"),
  };
  const state = await new SignJWT({
    provider,
    redirectTo: site.redirectTo,
    isStandIn,
    challenge,
  } satisfies State)
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime("10m")
    .sign(keyOf(call));
  if (!isStandIn) {
    return goTo(consentUrl(provider, client, state, asked));
  }
  const linkFor = (code: string) => `${site.apiUrl}/auth/v1/callback?${new URLSearchParams({ state, code })}`;
  return isScratch ? goTo(linkFor("Ann")) : chooser(provider, linkFor);
}

async function personOf({ site, request }: AuthCall, { provider, isStandIn }: State) {
  const given = request.url.searchParams;
  const [client, code] = [site.providers?.[provider], given.get("code")];
  if (!code) {
    const why = given.get("error_description") ?? given.get("error") ?? "Authorization code missing";
    throw new AuthError(400, "bad_oauth_callback", why.slice(0, 200));
  }
  if (isStandIn && site.hasStandIns) {
    return { person: testPerson(code), tokens: {} };
  }
  return typeof client === "object"
    ? personBehind(provider, client, code)
    : Promise.reject(invalid("Unsupported provider: provider is not enabled"));
}

/** The session goes in the fragment, or as a code to the browser that asked with PKCE. So does a refusal. */
export async function callBack(call: AuthCall): Promise<ApiReply> {
  const state = await jwtVerify<State>(call.request.url.searchParams.get("state") ?? "", keyOf(call), {
    algorithms: ["HS256"],
  }).then(
    ({ payload }) => payload,
    () => undefined,
  );
  const target = new URL(state?.redirectTo ?? call.site.redirectTo);
  try {
    if (!state) {
      throw new AuthError(400, "bad_oauth_state", "OAuth state not found or expired");
    }
    const { person, tokens } = await personOf(call, state);
    await ((await call.transaction((query) => userWithIdentity(query, state.provider, person))) ??
      checkMayJoin(call, "signUpsOfCaller"));
    await call.transaction(async (query) => {
      const { user: _user, ...session } = await startSession(
        call,
        query,
        await userFor(query, state.provider, person),
        "oauth",
      );
      const flow = randomUUID();
      await rememberChallenge(query, flow, state.challenge);
      const code = await codeFor(query, flow, session.refresh_token);
      if (code) {
        target.searchParams.set("code", code);
      } else {
        target.hash = String(
          new URLSearchParams(
            Object.entries({ ...session, ...tokens }).map(([key, value]) => [key, String(value)]),
          ),
        );
      }
    });
    return goTo(target.href);
  } catch (caught) {
    // A check must see a failing trigger as the fault that it is.
    const error =
      caught instanceof SqlError && !call.isScratch
        ? new AuthError(500, "unexpected_failure", "Database error saving new user")
        : caught;
    if (!(error instanceof AuthError)) {
      throw error;
    }
    const refusal = {
      error: error.status >= 500 ? "server_error" : "access_denied",
      error_code: error.code,
      error_description: error.message,
    };
    for (const [name, value] of Object.entries(refusal)) {
      target.searchParams.set(name, value);
    }
    target.hash = String(new URLSearchParams(refusal));
    return goTo(target.href, (caught as Error).message);
  }
}
