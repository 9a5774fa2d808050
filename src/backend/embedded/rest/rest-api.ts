import type { PGlite } from "@electric-sql/pglite";
import { identifier, literal } from "../../../rls/sql/quote.ts";
import type { Claims } from "../caller.ts";
import { isPostgresError, sessionFor } from "../postgres.ts";
import { planCall } from "./call.ts";
import type { Catalog } from "./catalog.ts";
import { qualified } from "./conditions.ts";
import { fromPostgres, nearName, RestError } from "./errors.ts";
import type { Plan, RestRequest } from "./plan.ts";
import { formatOf, preferencesOf } from "./preferences.ts";
import { parseQuery } from "./query.ts";
import { readSql } from "./read.ts";
import { checkOutcome, type Outcome, replyOf, SETTINGS, type Settings, statementOf } from "./reply.ts";
import { planWrite } from "./write.ts";

type Parts = { postgres: PGlite; catalog: Catalog; claims: Claims };

const PATH = /^\/rest\/v1\/(rpc\/)?([^/]+)\/?$/;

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

function checkSchema({ method, headers }: Request): void {
  const schema = headers.get(method === "GET" || method === "HEAD" ? "accept-profile" : "content-profile");
  if (schema && schema !== "public") {
    const hint = "Only the following schemas are exposed: public";
    throw new RestError(406, "PGRST106", `Invalid schema: ${schema}`, { hint });
  }
}

function beginSql({ method, headers, url }: Request, claims: Claims, plan: Plan, timezone = "UTC"): string {
  const settings = {
    role: claims.role,
    timezone,
    "request.jwt.claims": JSON.stringify(claims),
    "request.method": method,
    "request.path": new URL(url).pathname.slice("/rest/v1".length),
    "request.headers": JSON.stringify(Object.fromEntries(headers)),
    "request.cookies": "{}",
  };
  const calls = Object.entries(settings).map(
    ([name, value]) => `set_config('${name}', ${literal(value)}, true)`,
  );
  return `begin ${plan.isReadOnly ? "read only" : ""}; select ${calls.join(", ")}`;
}

async function answer({ postgres, catalog, claims }: Parts, http: Request): Promise<Response> {
  const { method, headers } = http;
  const { pathname, searchParams } = new URL(http.url);
  const [, isCall, name] = PATH.exec(pathname) ?? [];
  if (!name) {
    throw new RestError(404, "PGRST125", "Invalid path specified in request URL");
  }
  checkSchema(http);
  const isRead = method === "GET" || method === "HEAD";
  const request: RestRequest = {
    catalog,
    method,
    query: parseQuery(searchParams, {
      takesArgs: Boolean(isCall) && isRead,
      range: (isRead && headers.get("range")) || "",
    }),
    preferences: preferencesOf(headers),
    contentType: headers.get("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "application/json",
    body: Buffer.from(await http.arrayBuffer()),
  };
  const plan = (isCall ? planCall : planTable)(request, decodeURIComponent(name));
  const format = formatOf(headers);
  const statement = statementOf(plan, request, format);
  if (statement.includes("\0")) {
    throw new RestError(400, "22021", 'invalid byte sequence for encoding "UTF8": 0x00');
  }

  await sessionFor(postgres, claims);
  await postgres.exec(beginSql(http, claims, plan, request.preferences.timezone));
  const { rows } = await postgres.query<Outcome>(statement, plan.payload === undefined ? [] : [plan.payload]);
  const outcome = rows[0] as Outcome;
  checkOutcome(plan, request, format, outcome);
  const [settings] = await postgres.exec(`${SETTINGS}; commit`);
  return replyOf(plan, request, format, outcome, settings?.rows[0] as Settings);
}

/** PostgREST's API, as Supabase sets it up: the schema `public`, with no aggregates and no query plans. */
export async function fetchRest(parts: Parts, request: Request): Promise<Response> {
  try {
    return await answer(parts, request);
  } catch (error) {
    if (parts.postgres.isInTransaction()) {
      await parts.postgres.exec("rollback");
    }
    if (isPostgresError(error)) {
      return fromPostgres(error, parts.claims.role !== "anon").toResponse();
    }
    if (error instanceof RestError) {
      return error.toResponse();
    }
    throw error;
  }
}
