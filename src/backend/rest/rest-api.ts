import { identifier } from "../../rls/sql/quote.ts";
import { type Claims, callerOf, isStranger } from "../api/caller.ts";
import type { ApiReply, ApiRequest } from "../api/gateway.ts";
import { addressOf, type Guard } from "../api/guard.ts";
import type { Keys } from "../api/keys.ts";
import { beginSql, COMMIT, type Data, loginOf } from "../api/session.ts";
import { SqlError } from "../sql/database.ts";
import type { Result } from "../sql/result-reader.ts";
import { planCall } from "./call.ts";
import type { Catalog } from "./catalog.ts";
import { qualified } from "./conditions.ts";
import { fromPostgres, nearName, RestError } from "./errors.ts";
import type { Plan, RestRequest } from "./plan.ts";
import { type Format, formatOf, preferencesOf } from "./preferences.ts";
import { parseQuery } from "./query.ts";
import { readSql } from "./read.ts";
import { checkOutcome, mayBeUndone, outcomeIn, replyOf, SETTINGS, settingsIn, statementOf } from "./reply.ts";
import { planWrite } from "./write.ts";

type Parts = { data: Data; keys: Keys; guard: Guard; catalog(): Promise<Catalog> };
type Planned = { request: RestRequest; plan: Plan; format: Format };

const PATH = /^\/rest\/v1\/(rpc\/)?([^/]+)\/?$/;
/** The results of `beginSql` come before the statement's. */
const STATEMENT = 3;

function planTable(request: RestRequest, name: string): Plan {
  const { catalog, method, query } = request;
  const table = catalog.tables.get(name);
  if (!table) {
    const near = nearName(name, [...catalog.tables.keys()]);
    const hint = near && `Perhaps you meant the table 'public.${near}'`;
    throw new RestError(404, "PGRST205", `Could not find the table 'public.${name}' in the schema cache`, {
      hint,
    });
  }
  if (method === "GET" || method === "HEAD") {
    const origin = { table, alias: name, from: `${qualified(table)} as ${identifier(name)}`, ties: [] };
    return { action: "read", isReadOnly: true, read: readSql(catalog, origin, query.root) };
  }
  if (!["POST", "PUT", "PATCH", "DELETE"].includes(method)) {
    throw new RestError(405, "PGRST117", `Unsupported HTTP method: ${method}`);
  }
  return planWrite(request, table);
}

function checkSchema({ method, headers }: ApiRequest): void {
  const schema = headers.get(method === "GET" || method === "HEAD" ? "accept-profile" : "content-profile");
  if (schema && schema !== "public") {
    const hint = "Only the following schemas are exposed: public";
    throw new RestError(406, "PGRST106", `Invalid schema: ${schema}`, { hint });
  }
}

function planOf(http: ApiRequest, catalog: Catalog): Planned {
  const { method, headers, url, body } = http;
  const [, isCall, name] = PATH.exec(url.pathname) ?? [];
  if (!name) {
    throw new RestError(404, "PGRST125", "Invalid path specified in request URL");
  }
  checkSchema(http);
  const isRead = method === "GET" || method === "HEAD";
  const request: RestRequest = {
    catalog,
    method,
    query: parseQuery(url.searchParams, {
      takesArgs: Boolean(isCall) && isRead,
      range: (isRead && headers.get("range")) || "",
    }),
    preferences: preferencesOf(headers),
    contentType: headers.get("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "application/json",
    body,
  };
  const plan = (isCall ? planCall : planTable)(request, decodeURIComponent(name));
  return { request, plan, format: formatOf(headers) };
}

function settingsOf(
  { method, headers, url }: ApiRequest,
  { preferences }: RestRequest,
): Record<string, string> {
  const { cookie: _cookie, ...visible } = Object.fromEntries(headers);
  return {
    ...(preferences.timezone && { timezone: preferences.timezone }),
    "request.method": method,
    "request.path": url.pathname.slice("/rest/v1".length),
    "request.headers": JSON.stringify(visible),
    "request.cookies": "{}",
  };
}

/** As on Supabase, a database that is full goes read-only. Deleting stays possible, since it is the way out. */
async function whyReadOnly(
  guard: Guard,
  http: ApiRequest,
  claims: Claims,
  plan: Plan,
): Promise<string | undefined> {
  if (plan.isReadOnly || plan.action === "delete") {
    return undefined;
  }
  if (isStranger(claims) && !(await guard.take("bytesOfCaller", addressOf(http), http.body.length))) {
    throw new RestError(
      429,
      "over_request_rate_limit",
      "Too much was stored from this address. Sign in, or try later.",
    );
  }
  return guard.claimRoom("rows", http.body.length);
}

/** One trip to the database, unless the outcome may call for undoing a write. */
async function run(
  data: Data,
  claims: Claims,
  script: string,
  { request, plan, format }: Planned,
): Promise<Result[]> {
  const options = { timeoutMs: data.timeoutOf(claims) };
  // Only a write or a function can have chosen a status or a header.
  const end = plan.action === "read" ? "commit" : `${SETTINGS}; ${plan.isReadOnly ? "commit" : COMMIT}`;
  const results = await data.database.use(loginOf(claims), async (connection) => {
    if (plan.isReadOnly || !mayBeUndone(request, format)) {
      return connection.exec(`${script}; ${end}`, options);
    }
    const first = await connection.exec(script, options);
    checkOutcome(plan, request, format, outcomeIn(first[STATEMENT]));
    return [...first, ...(await connection.exec(end, options))];
  });
  await (plan.isReadOnly || data.announce(results.at(-2)));
  return results.slice(STATEMENT);
}

async function answer({ data, guard, catalog }: Parts, http: ApiRequest, claims: Claims): Promise<ApiReply> {
  const planned = planOf(http, await catalog());
  const { request, plan, format } = planned;
  const isFull = await whyReadOnly(guard, http, claims, plan);
  const begin = beginSql(claims, settingsOf(http, request), plan.isReadOnly || Boolean(isFull));
  const [main, chosen] = await run(
    data,
    claims,
    `${begin}; ${statementOf(plan, request, format)}`,
    planned,
  ).catch((error) => {
    throw isFull && error instanceof SqlError && error.code === "25006"
      ? new SqlError({ ...error, message: error.message, hint: isFull })
      : error;
  });
  const outcome = outcomeIn(main);
  checkOutcome(plan, request, format, outcome);
  return replyOf(plan, request, format, outcome, settingsIn(chosen));
}

/** PostgREST's API, as Supabase sets it up: the schema `public`, with no aggregates and no query plans. */
export async function fetchRest(parts: Parts, request: ApiRequest): Promise<ApiReply> {
  let claims: Claims = { role: "anon" };
  try {
    claims = await callerOf(parts.keys, request);
    return await answer(parts, request, claims);
  } catch (error) {
    const known = error instanceof SqlError ? fromPostgres(error, claims.role !== "anon") : error;
    return known instanceof RestError ? known.toReply() : Promise.reject(error);
  }
}
