import { createHash, hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { PGlite } from "@electric-sql/pglite";
import { afterAll } from "vitest";
import { supabaseBootstrapSql } from "../../src/rls/index.ts";

export const REF = "abcdefghijklmnopqrst";
export const PUBLISHABLE_KEY = "sb_publishable_hosted";

const SECRET_KEY = ["sb", "secret", "hosted"].join("_");
const CLIENT = { id: "3f1f7d3e-5c0a-4c52-9d55-0d6f4f0b8a11", secret: "client-secret-of-the-tests" };

const stops = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

/** Supabase's OAuth and Management API on loopback, with one project whose SQL runs on a real Postgres. */
export async function startFakeSupabase() {
  const postgres = await PGlite.create();
  await postgres.exec(supabaseBootstrapSql());
  const codes = new Map();
  const fake = {
    postgres,
    status: "ACTIVE_HEALTHY",
    accessTokens: new Set(),
    refreshTokens: new Set(),
    issued: [],
    refreshes: 0,
    /** Each takes the next request whose route and body it `matches`: it answers `status`, or calls `instead` with the work. */
    faults: [],
    /** By `bucket/name`. */
    files: new Map(),
    functions: new Map(),
    secrets: new Map(),
    auth: { site_url: "http://localhost:3000", uri_allow_list: "", external_anonymous_users_enabled: false },
    rows: async (sql) => (await postgres.query(sql)).rows,
  };

  function token(form, authorization) {
    if (authorization !== `Basic ${btoa(`${CLIENT.id}:${CLIENT.secret}`)}`) {
      return [401, { message: "Unrecognized client_id" }];
    }
    if (form.get("grant_type") === "refresh_token") {
      fake.refreshes += 1;
      if (!fake.refreshTokens.delete(form.get("refresh_token"))) {
        return [404, { message: "No such refresh token found" }];
      }
    } else {
      const asked = codes.get(form.get("code"));
      codes.delete(form.get("code"));
      const challenge = createHash("sha256")
        .update(form.get("code_verifier") ?? "")
        .digest("base64url");
      if (
        asked?.get("code_challenge") !== challenge ||
        asked.get("redirect_uri") !== form.get("redirect_uri")
      ) {
        return [400, { message: "Invalid or expired OAuth authorization" }];
      }
    }
    const [access_token, refresh_token] = [
      `sbp_oauth_${randomBytes(20).toString("hex")}`,
      randomBytes(20).toString("hex"),
    ];
    fake.accessTokens.add(access_token);
    fake.refreshTokens.add(refresh_token);
    fake.issued.push(access_token, refresh_token);
    return [201, { access_token, refresh_token, expires_in: 86_400, token_type: "Bearer" }];
  }

  async function inTransaction(status, work) {
    try {
      return [status, await postgres.transaction(work)];
    } catch (error) {
      const detail = error.detail ? `\nDETAIL:  ${error.detail}` : "";
      return [400, { message: `Failed to run sql query: ERROR:  ${error.code}: ${error.message}${detail}` }];
    }
  }

  fake.migrations = () =>
    fake.rows("select version, name from supabase_migrations.schema_migrations order by 1").catch(() => []);

  async function answer(route, url, headers, body) {
    if (route === "GET /v1/oauth/authorize") {
      const code = randomBytes(12).toString("hex");
      codes.set(code, url.searchParams);
      const back = `${url.searchParams.get("redirect_uri")}?${new URLSearchParams({ code, state: url.searchParams.get("state") })}`;
      return url.searchParams.get("code_challenge_method") === "S256"
        ? [302, undefined, { location: back }]
        : [400, {}];
    }
    if (route === "POST /v1/oauth/token") {
      return token(new URLSearchParams(body), headers.authorization);
    }
    if (route === "POST /v1/oauth/revoke") {
      const { client_secret, refresh_token } = JSON.parse(body);
      return client_secret === CLIENT.secret && fake.refreshTokens.delete(refresh_token) ? [204] : [400, {}];
    }
    if (!fake.accessTokens.has(headers.authorization?.replace("Bearer ", ""))) {
      return [401, { message: "Unauthorized" }];
    }
    const project = {
      id: REF,
      ref: REF,
      organization_id: "org",
      name: "Hosted",
      region: "eu-west-1",
      status: fake.status,
    };
    if (route.startsWith(`DELETE /v1/projects/${REF}/functions/`)) {
      return fake.functions.delete(route.split("/").at(-1))
        ? [200]
        : [404, { message: "Function not found" }];
    }
    switch (route.replace(REF, "{ref}")) {
      case "GET /v1/projects/{ref}/functions":
        return [200, [...fake.functions.keys()].map((slug) => ({ slug }))];
      case "POST /v1/projects/{ref}/functions/deploy": {
        const form = await new Response(body, {
          headers: { "content-type": headers["content-type"] },
        }).formData();
        const metadata = JSON.parse(form.get("metadata"));
        const files = form.getAll("file").map(({ name }) => name);
        const slug = url.searchParams.get("slug");
        if (!files.includes(metadata.entrypoint_path)) {
          return [400, { message: "Entrypoint path does not exist" }];
        }
        fake.functions.set(slug, {
          ...metadata,
          files,
          version: (fake.functions.get(slug)?.version ?? 0) + 1,
        });
        return [201, { slug, status: "ACTIVE" }];
      }
      case "GET /v1/projects/{ref}/secrets":
        return [200, [...fake.secrets].map(([name, value]) => ({ name, value: hash("sha256", value) }))];
      case "POST /v1/projects/{ref}/secrets":
        fake.secrets = new Map([
          ...fake.secrets,
          ...JSON.parse(body).map(({ name, value }) => [name, value]),
        ]);
        return [201];
      case "DELETE /v1/projects/{ref}/secrets":
        fake.secrets = new Map([...fake.secrets].filter(([name]) => !JSON.parse(body).includes(name)));
        return [200];
      case "GET /v1/projects/{ref}/config/auth":
      case "PATCH /v1/projects/{ref}/config/auth":
        return [200, Object.assign(fake.auth, JSON.parse(body || "{}"))];
      case "GET /v1/projects":
        return [200, [project]];
      case "GET /v1/projects/{ref}":
        return [200, project];
      case "GET /v1/projects/{ref}/api-keys":
        return [
          200,
          [
            {
              name: "default",
              type: "secret",
              api_key: url.searchParams.get("reveal") ? SECRET_KEY : "sb_secret_····",
            },
            { name: "default", type: "publishable", api_key: PUBLISHABLE_KEY },
          ],
        ];
      case "POST /v1/projects/{ref}/database/query":
        return inTransaction(201, async (transaction) => {
          const { query, read_only } = JSON.parse(body);
          return (await transaction.exec(`${read_only ? "set transaction read only;" : ""}${query}`)).at(-1)
            .rows;
        });
      default:
        return [404, { message: "Not found" }];
    }
  }

  /** The project's own Storage API, which a test must send here. */
  async function storage({ method, headers }, path, bytes) {
    const refusal = (statusCode, error) => [400, JSON.stringify({ statusCode, error, message: error })];
    const [bucket, ...name] = path.split("/");
    if (headers.apikey !== SECRET_KEY) {
      return refusal("403", "Unauthorized");
    }
    if (method === "GET") {
      return fake.files.has(path) ? [200, fake.files.get(path)] : refusal("404", "not_found");
    }
    if (fake.files.has(path) && headers["x-upsert"] !== "true") {
      return refusal("409", "Duplicate");
    }
    const metadata = { mimetype: headers["content-type"], size: bytes.length };
    await postgres.query(
      "insert into storage.objects (bucket_id, name, metadata) values ($1, $2, $3) on conflict do nothing",
      [bucket, name.join("/"), metadata],
    );
    fake.files.set(path, bytes);
    return [200, JSON.stringify({ Key: path })];
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://localhost");
    const route = `${request.method} ${url.pathname}`;
    const bytes = await buffer(request);
    const body = bytes.toString();
    const work = () => answer(route, url, request.headers, body);
    const index = fake.faults.findIndex(({ matches }) => matches.test(`${route} ${body}`.trim()));
    const [fault] = index < 0 ? [] : fake.faults.splice(index, 1);
    const [, file] = /^\/storage\/v1\/object\/(.+)/.exec(url.pathname) ?? [];
    if (file && !fault) {
      const [status, content] = await storage(request, decodeURIComponent(file), bytes);
      response.writeHead(status).end(content);
      return;
    }
    if (fault?.instead) {
      await fault.instead(work);
      response.destroy();
      return;
    }
    const [status, json, headers] = fault
      ? [fault.status, { message: "Fault" }, fault.headers]
      : await work();
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  stops.push(async () => {
    server.close().closeAllConnections();
    await postgres.close();
  });

  return Object.assign(fake, {
    env: {
      SUPABASE_OAUTH_CLIENT_ID: CLIENT.id,
      SUPABASE_OAUTH_CLIENT_SECRET: CLIENT.secret,
      STAGEWRIGHT_SUPABASE_API_URL: `http://127.0.0.1:${server.address().port}`,
    },
    /** What a person's consent does. Gives the callback's URL. */
    async consent(service, projectId) {
      const { authorizeUrl } = await service.api.authorizeSupabase(projectId);
      return (await fetch(authorizeUrl, { redirect: "manual" })).headers.get("location");
    },
  });
}
