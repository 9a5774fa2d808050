// Google's and GitHub's OAuth endpoints on loopback, with their own refusals.
import { randomUUID } from "node:crypto";
import { serveOnLoopback } from "./loopback.ts";

export const CLIENT = { clientId: "client-of-the-tests", clientSecret: "secret-of-the-tests" };

/** Whoever is in `fake.person` consents at once. Only `fake.callback` is registered. */
export async function startFakeSignIn() {
  const [codes, tokens] = [new Map(), new Map()];
  const fake = { callback: "", person: { id: 1, email: "", isVerified: true } };
  const url = await serveOnLoopback(async (request) => {
    const { pathname, searchParams: asked } = new URL(request.url);
    const isGitHub = !/^\/(o|token|v1)\b/.test(pathname);
    if (/\/(auth|authorize)$/.test(pathname)) {
      if (
        asked.get("client_id") !== CLIENT.clientId ||
        asked.get("redirect_uri") !== fake.callback ||
        !/email/.test(asked.get("scope"))
      ) {
        return new Response("redirect_uri_mismatch", { status: 400 });
      }
      const code = randomUUID();
      codes.set(code, fake.person);
      return Response.redirect(
        `${fake.callback}?${new URLSearchParams({ code, state: asked.get("state") })}`,
      );
    }
    if (pathname.endsWith("token")) {
      const form = new URLSearchParams(await request.text());
      const [person, access_token] = [codes.get(form.get("code")), randomUUID()];
      codes.delete(form.get("code"));
      if (
        !person ||
        form.get("client_secret") !== CLIENT.clientSecret ||
        form.get("redirect_uri") !== fake.callback
      ) {
        return Response.json(
          { error: isGitHub ? "bad_verification_code" : "invalid_grant" },
          { status: isGitHub ? 200 : 400 },
        );
      }
      tokens.set(`Bearer ${access_token}`, person);
      const answer = { access_token, token_type: "bearer" };
      return isGitHub && request.headers.get("accept") !== "application/json"
        ? new Response(new URLSearchParams(answer))
        : Response.json(answer);
    }
    const person = tokens.get(request.headers.get("authorization"));
    if (!person) {
      return Response.json({ message: "Bad credentials" }, { status: 401 });
    }
    const { id, email, isVerified } = person;
    return Response.json(
      {
        "/v1/userinfo": { sub: String(id), name: "Grace Hopper", email, email_verified: isVerified },
        "/api/v3/user": { id, login: "grace", name: null, email: "boss@example.com" },
        "/api/v3/user/emails": [{ email, primary: true, verified: isVerified }],
      }[pathname],
    );
  });
  return Object.assign(fake, {
    env: { STAGEWRIGHT_GOOGLE_SIGN_IN_URL: url, STAGEWRIGHT_GITHUB_SIGN_IN_URL: url },
  });
}
