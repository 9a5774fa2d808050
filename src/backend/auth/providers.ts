// Google's and GitHub's side of OAuth's authorization code flow.
import { z } from "zod";
import type { SignInName } from "../../api/backend.ts";
import { messageOf } from "../../platform/errors.ts";
import { AuthError } from "./auth-error.ts";

const DEADLINE_MS = 15_000;

/** The owner's OAuth client. `baseUrl` replaces the provider's hosts. */
export type ProviderClient = {
  clientId: string;
  clientSecret: string;
  callbackUrl: string;
  baseUrl?: string;
};

/** `details` become the identity's data and the user's metadata, under Supabase's names. */
export type Person = {
  id: string;
  email: string | undefined;
  isVerified: boolean;
  details: Record<string, unknown>;
};

type Get = <Shape>(url: string, schema: z.ZodType<Shape>) => Promise<Shape>;
type Provider = { authorize: string; token: string; scopes: string[]; person(get: Get): Promise<Person> };

const text = z.string().nullish();
const tokensSchema = z.object({
  access_token: text,
  refresh_token: text,
  error: text,
  error_description: text,
});

function google(base?: string): Provider {
  const profile = z.object({
    sub: z.string(),
    name: text,
    picture: text,
    email: text,
    email_verified: z.boolean().nullish(),
  });
  return {
    authorize: `${base ?? "https://accounts.google.com"}/o/oauth2/v2/auth`,
    token: `${base ?? "https://oauth2.googleapis.com"}/token`,
    scopes: ["openid", "email", "profile"],
    async person(get) {
      const { sub, name, picture, email, email_verified } = await get(
        `${base ?? "https://openidconnect.googleapis.com"}/v1/userinfo`,
        profile,
      );
      const details = {
        iss: "https://accounts.google.com",
        name,
        full_name: name,
        picture,
        avatar_url: picture,
      };
      return { id: sub, email: email ?? undefined, isVerified: email_verified === true, details };
    },
  };
}

function github(base?: string): Provider {
  const api = base ? `${base}/api/v3` : "https://api.github.com";
  const profile = z.object({ id: z.number(), login: z.string(), name: text, avatar_url: text });
  const addresses = z.array(z.object({ email: z.string(), primary: z.boolean(), verified: z.boolean() }));
  return {
    authorize: `${base ?? "https://github.com"}/login/oauth/authorize`,
    token: `${base ?? "https://github.com"}/login/oauth/access_token`,
    scopes: ["user:email"],
    async person(get) {
      const { id, login, name, avatar_url } = await get(`${api}/user`, profile);
      // The profile's own address is public text, which says nothing of who owns it.
      const verified = (await get(`${api}/user/emails`, addresses)).filter((address) => address.verified);
      const { email } = verified.find(({ primary }) => primary) ?? verified[0] ?? {};
      const details = {
        iss: api,
        name,
        full_name: name,
        avatar_url,
        user_name: login,
        preferred_username: login,
      };
      return { id: String(id), email, isVerified: email !== undefined, details };
    },
  };
}

const providerOf = (name: SignInName, { baseUrl }: ProviderClient) =>
  ({ google, github })[name](baseUrl?.replace(/\/$/, ""));

/** `asked` has the app's own parameters, such as `scopes` and `prompt`. */
export function consentUrl(
  name: SignInName,
  client: ProviderClient,
  state: string,
  asked: URLSearchParams,
): string {
  const { authorize, scopes } = providerOf(name, client);
  const passedOn = [...asked].filter(
    ([key]) => !/^(provider|scopes|redirect_to|code_challenge.*|skip_http_redirect|apikey)$/.test(key),
  );
  const own = {
    client_id: client.clientId,
    redirect_uri: client.callbackUrl,
    response_type: "code",
    scope: [...scopes, ...(asked.get("scopes")?.match(/[^\s,]+/g) ?? [])].join(" "),
    state,
  };
  return `${authorize}?${new URLSearchParams({ ...Object.fromEntries(passedOn), ...own })}`;
}

/** Spends the provider's code. */
export async function personBehind(
  name: SignInName,
  client: ProviderClient,
  code: string,
): Promise<{ person: Person; tokens: Record<string, string> }> {
  const provider = providerOf(name, client);
  const send = async (url: string, init: { body?: URLSearchParams; authorization?: string }) => {
    const { body, authorization } = init;
    const headers = {
      accept: "application/json",
      "user-agent": "Stagewright",
      ...(authorization && { authorization }),
    };
    const options = {
      method: body ? "POST" : "GET",
      body,
      headers,
      signal: AbortSignal.timeout(DEADLINE_MS),
    };
    return (await fetch(url, { ...options, redirect: "error" })).json();
  };
  try {
    const { clientId: client_id, clientSecret: client_secret, callbackUrl: redirect_uri } = client;
    const body = new URLSearchParams({
      grant_type: "authorization_code",
      code,
      client_id,
      client_secret,
      redirect_uri,
    });
    // GitHub answers 200 to a refusal too.
    const { access_token, refresh_token, error, error_description } = tokensSchema.parse(
      await send(provider.token, { body }),
    );
    if (!access_token) {
      throw new Error(error_description ?? error ?? "it gave no token");
    }
    const person = await provider.person(async (url, schema) =>
      schema.parse(await send(url, { authorization: `Bearer ${access_token}` })),
    );
    return {
      person,
      tokens: {
        provider_token: access_token,
        ...(refresh_token && { provider_refresh_token: refresh_token }),
      },
    };
  } catch (error) {
    const cause = error instanceof z.ZodError ? "its answer has an unknown form" : messageOf(error);
    throw new AuthError(
      500,
      "unexpected_failure",
      `Unable to sign in with ${name}: ${cause.replaceAll(client.clientSecret, "").slice(0, 200)}`,
    );
  }
}
