import { createHash, randomBytes } from "node:crypto";
import { z } from "zod";
import type { HostedProject, SupabaseConnection } from "../../api/database.ts";
import { basicAuthorization } from "../../platform/basic-auth.ts";
import { hasCode, messageOf, RequestError } from "../../platform/errors.ts";
import type { Settings } from "../../platform/settings.ts";
import type { Cipher } from "../../platform/store/cipher.ts";
import type { Database } from "../../platform/store/database.ts";
import type { Locks } from "../../platform/store/turns.ts";
import { type Call, callApi, reconnectNeeded } from "./management-api.ts";
import { projectSchema, RemoteProject } from "./remote-project.ts";

export const CALLBACK_PATH = "/supabase/callback";

const STATE_LIFE_MS = 10 * 60_000;
const REFRESH_AHEAD_MS = 60_000;

const grantSchema = z.object({
  access_token: z.string(),
  refresh_token: z.string().optional(),
  expires_in: z.number(),
});

/** A personal access token has no `refresh`. */
type Tokens = { access: string; refresh: string; expiresAt: number };
type Parts = Settings["supabase"] & { database: Database; locks: Locks; cipher: Cipher; publicUrl: string };

function digest(text: string): string {
  return createHash("sha256").update(text).digest("base64url");
}

/** Each project's authorization to act in a Supabase account. No token leaves this class but for Supabase. */
export class Accounts {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async status(projectId: string): Promise<SupabaseConnection["oauth"]> {
    const { clientId, clientSecret } = this.#parts;
    const authorized = (await this.#tokens(projectId)) !== undefined;
    return { configured: Boolean(clientId && clientSecret), authorized, redirectUrl: this.#redirectUrl };
  }

  /** For an owner who has no OAuth app. It is tried before it is stored. */
  async usePersonalToken(projectId: string, access: string): Promise<void> {
    const call = { headers: { authorization: `Bearer ${access}` }, secrets: [access] };
    await callApi(this.#url("/v1/projects"), z.unknown(), call).catch((error) => {
      const message =
        "Supabase doesn't accept this token. Make one at supabase.com/dashboard/account/tokens.";
      throw hasCode(error, "supabase_unauthorized") ? new RequestError(400, "invalid_token", message) : error;
    });
    await this.#inTurn(projectId, () =>
      this.#store(projectId, { access, refresh: "", expiresAt: Number.MAX_SAFE_INTEGER }),
    );
  }

  /** `returnTo` is the origin that the studio is open on, where its session is. */
  async authorizeUrl(projectId: string, returnTo = ""): Promise<string> {
    const { database, cipher } = this.#parts;
    const url = this.#url("/v1/oauth/authorize");
    const state = randomBytes(32).toString("base64url");
    const verifier = randomBytes(32).toString("base64url");
    url.search = new URLSearchParams({
      client_id: this.#client.id,
      response_type: "code",
      redirect_uri: this.#redirectUrl,
      state,
      code_challenge: digest(verifier),
      code_challenge_method: "S256",
    }).toString();
    await database.deleteFrom("oauth_states").where("expires_at", "<", new Date()).execute();
    await database
      .insertInto("oauth_states")
      .values({
        state_hash: digest(state),
        project_id: projectId,
        verifier: cipher.seal(`${verifier} ${returnTo}`, projectId),
        expires_at: new Date(Date.now() + STATE_LIFE_MS),
      })
      .execute();
    return url.href;
  }

  /** Spends a state. `redeem` then trades the callback's code for tokens. */
  async claim(
    state: string,
  ): Promise<{ projectId: string; returnTo: string; redeem(code: string): Promise<void> }> {
    const { database, cipher } = this.#parts;
    const spent = database.deleteFrom("oauth_states").where("state_hash", "=", digest(state));
    const row = await spent.returningAll().executeTakeFirst();
    const opened =
      row && row.expires_at.getTime() > Date.now() ? cipher.open(row.verifier, row.project_id) : "";
    const [verifier, returnTo = ""] = opened?.split(" ") ?? [];
    if (!row || !verifier) {
      const message = "This link was already used or has expired. Choose Connect Supabase again.";
      throw new RequestError(400, "invalid_state", message);
    }
    const projectId = row.project_id;
    const form = {
      grant_type: "authorization_code",
      code_verifier: verifier,
      redirect_uri: this.#redirectUrl,
    };
    const redeem = async (code: string) => {
      await this.#inTurn(projectId, () => this.#obtain(projectId, { ...form, code }));
    };
    return { projectId, returnTo, redeem };
  }

  async projects(projectId: string): Promise<HostedProject[]> {
    return this.#call(projectId, "/v1/projects", z.array(projectSchema), {});
  }

  project(projectId: string, ref: string): RemoteProject {
    return new RemoteProject(ref, (path, schema, call) => this.#call(projectId, path, schema, call));
  }

  /** The tokens are forgotten even if Supabase can't be told. */
  disconnect(projectId: string): Promise<void> {
    return this.#inTurn(projectId, async () => {
      const { database, clientId, clientSecret } = this.#parts;
      const tokens = await this.#tokens(projectId);
      await database.deleteFrom("oauth_states").where("project_id", "=", projectId).execute();
      await this.#forget(projectId);
      // Revoking ends the app's authorization in the whole organization, which another project may be using.
      const other = await database
        .selectFrom("supabase_tokens")
        .select("project_id")
        .limit(1)
        .executeTakeFirst();
      if (tokens?.refresh && clientSecret && !other) {
        const json = { client_id: clientId, client_secret: clientSecret, refresh_token: tokens.refresh };
        const call = {
          method: "POST",
          json,
          secrets: [clientSecret, tokens.refresh],
          deadlineMs: 10_000,
        } satisfies Call;
        await callApi(this.#url("/v1/oauth/revoke"), z.unknown(), call).catch((error) =>
          console.error(`A Supabase authorization was forgotten but not revoked: ${messageOf(error)}`),
        );
      }
    });
  }

  /** A refresh token works once, so whatever reads one and writes the next takes turns. */
  #inTurn<Result>(projectId: string, work: () => Promise<Result>): Promise<Result> {
    return this.#parts.locks.take(`supabase tokens ${projectId}`, work);
  }

  async #call<Reply>(projectId: string, path: string, schema: z.ZodType<Reply>, call: Call): Promise<Reply> {
    const send = (token: string) =>
      callApi(this.#url(path), schema, {
        ...call,
        secrets: [token, ...(call.secrets ?? [])],
        headers: { ...call.headers, authorization: `Bearer ${token}` },
      });
    const token = await this.#accessToken(projectId);
    try {
      return await send(token);
    } catch (error) {
      if (!hasCode(error, "supabase_unauthorized")) {
        throw error;
      }
      return send(await this.#accessToken(projectId, token));
    }
  }

  #accessToken(projectId: string, refused?: string): Promise<string> {
    return this.#inTurn(projectId, async () => {
      const tokens = await this.#tokens(projectId);
      if (!tokens) {
        const message = "No Supabase account is connected to this project. Connect Supabase first.";
        throw new RequestError(
          409,
          "supabase_unauthorized",
          message,
          "Use POST /v1/projects/{id}/supabase/oauth.",
        );
      }
      if (tokens.access !== refused && tokens.expiresAt - REFRESH_AHEAD_MS > Date.now()) {
        return tokens.access;
      }
      try {
        if (!tokens.refresh) {
          throw reconnectNeeded();
        }
        return await this.#obtain(projectId, { grant_type: "refresh_token", refresh_token: tokens.refresh });
      } catch (error) {
        if (!hasCode(error, "supabase_unauthorized", "supabase_refused")) {
          throw error;
        }
        // A node that lost the lock may have spent this refresh token, and stored the next.
        const stored = await this.#tokens(projectId);
        if (stored && stored.access !== tokens.access) {
          return stored.access;
        }
        await this.#forget(projectId);
        throw reconnectNeeded();
      }
    });
  }

  async #obtain(projectId: string, form: Record<string, string>): Promise<string> {
    const { id, secret } = this.#client;
    const grant = await callApi(this.#url("/v1/oauth/token"), grantSchema, {
      method: "POST",
      form,
      headers: { authorization: basicAuthorization(id, secret) },
      secrets: [secret, form.refresh_token, form.code].filter((value): value is string => Boolean(value)),
    });
    const fresh: Tokens = {
      access: grant.access_token,
      refresh: grant.refresh_token ?? form.refresh_token ?? "",
      expiresAt: Date.now() + grant.expires_in * 1000,
    };
    await this.#store(projectId, fresh);
    return fresh.access;
  }

  async #store(projectId: string, fresh: Tokens): Promise<void> {
    const tokens = this.#parts.cipher.seal(JSON.stringify(fresh), projectId);
    await this.#parts.database
      .insertInto("supabase_tokens")
      .values({ project_id: projectId, tokens })
      .onConflict((conflict) => conflict.column("project_id").doUpdateSet({ tokens }))
      .execute();
  }

  async #tokens(projectId: string): Promise<Tokens | undefined> {
    const query = this.#parts.database.selectFrom("supabase_tokens").select("tokens");
    const row = await query.where("project_id", "=", projectId).executeTakeFirst();
    const text = row && this.#parts.cipher.open(row.tokens, projectId);
    return text ? (JSON.parse(text) as Tokens) : undefined;
  }

  async #forget(projectId: string): Promise<void> {
    await this.#parts.database.deleteFrom("supabase_tokens").where("project_id", "=", projectId).execute();
  }

  get #client(): { id: string; secret: string } {
    const { clientId: id, clientSecret: secret } = this.#parts;
    if (!id || !secret) {
      const message = `Create an OAuth app in your Supabase organization with the callback ${this.#redirectUrl}, then set SUPABASE_OAUTH_CLIENT_ID and SUPABASE_OAUTH_CLIENT_SECRET. Or use a personal access token, or paste the project's URL and key.`;
      throw new RequestError(409, "oauth_not_configured", message);
    }
    return { id, secret };
  }

  /** Supabase takes a plain `http:` callback only under the name localhost. */
  get #redirectUrl(): string {
    return this.#parts.publicUrl.replace(/^http:\/\/127\.0\.0\.1(?=:|$)/, "http://localhost") + CALLBACK_PATH;
  }

  #url(path: string): URL {
    return new URL(this.#parts.apiUrl.replace(/\/+$/, "") + path);
  }
}
