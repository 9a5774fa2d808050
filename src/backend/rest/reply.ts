import { z } from "zod";
import type { ApiReply } from "../api/gateway.ts";
import type { Result } from "../sql/result-reader.ts";
import { chosenHeaders, RestError } from "./errors.ts";
import { type Plan, type RestRequest, SOURCE } from "./plan.ts";
import type { Format } from "./preferences.ts";
import { badRange } from "./query.ts";
import { UPDATED } from "./write.ts";

export type Outcome = {
  /** The rows in the reply, those that match, and those that a write or a call gave. */
  shown: number;
  total: number | null;
  affected: number | null;
  body: string | null;
};
/** What the SQL set while it ran. */
export type Settings = { updated: number; status: string | null; headers: string | null };

export const SETTINGS = `select ${UPDATED} as updated, nullif(current_setting('response.status', true), '') as status,
  nullif(current_setting('response.headers', true), '') as headers`;

export function outcomeIn(result: Result | undefined): Outcome {
  const [shown, total = null, affected = null, body = null] = result?.rows[0] ?? [];
  const count = (text: string | null) => (text === null ? null : Number(text));
  return { shown: Number(shown), total: count(total), affected: count(affected), body };
}

export function settingsIn(result: Result | undefined): Settings {
  const [updated, status = null, headers = null] = result?.rows[0] ?? [];
  return { updated: Number(updated ?? 0), status, headers };
}

const headersSchema = z.array(z.record(z.string(), z.string()));

function bodySql({ isScalar, isSingle }: Plan, { kind, stripsNulls }: Format): string {
  if (kind === "csv") {
    const header = "select string_agg(key, ',') from json_object_keys(json_agg(page.*) -> 0) as key";
    const lines = "string_agg(left(substr((page.*)::text, 2), -1), E'\\n')";
    return `coalesce((${header}), '') || E'\\n' || coalesce(${lines}, '')`;
  }
  const list = `json_agg(page.${isScalar ? "value" : "*"})`;
  const json = isSingle || kind === "object" ? `coalesce(${list} -> 0, 'null')` : `coalesce(${list}, '[]')`;
  return `${stripsNulls ? `json_strip_nulls(${json})` : json}::text`;
}

/** Postgres makes the JSON, so that each type reads as it does on Supabase. */
export function statementOf(plan: Plan, { preferences }: RestRequest, format: Format): string {
  const { source, read } = plan;
  const total = preferences.count && read ? `(select count(*) from (${read.all}) as matches)` : "null";
  return `${source ? `with ${SOURCE} as materialized (${source})` : ""}
    select count(*) as shown, ${total} as total,
      ${source ? `(select count(*) from ${SOURCE})` : "null"} as affected,
      ${read ? bodySql(plan, format) : "null"} as body
    from (${read?.rows ?? `table ${SOURCE}`}) as page`;
}

/** Whether `checkOutcome` could throw. */
export function mayBeUndone({ method, preferences }: RestRequest, format: Format): boolean {
  return method === "PUT" || format.kind === "object" || preferences["max-affected"] !== undefined;
}

/** Throws if the transaction must be undone. */
export function checkOutcome(
  plan: Plan,
  request: RestRequest,
  format: Format,
  { shown, affected }: Outcome,
): void {
  if (request.method === "PUT" && affected !== 1) {
    throw new RestError(400, "PGRST115", "Payload values do not match URL in primary key column(s)");
  }
  if (format.kind === "object" && shown !== 1) {
    const details = `The result contains ${shown} rows`;
    throw new RestError(406, "PGRST116", "Cannot coerce the result to a single JSON object", { details });
  }
  const limit = plan.action === "insert" ? undefined : request.preferences["max-affected"];
  if (limit && (affected ?? 0) > Number(limit)) {
    const details = `The query affects ${affected} rows`;
    throw new RestError(400, "PGRST124", "Query result exceeds max-affected preference constraint", {
      details,
    });
  }
}

function rangeOf({ action }: Plan, { query, preferences }: RestRequest, outcome: Outcome): string {
  const isWrite = action !== "read" && action !== "call";
  const { shown, total, affected } = outcome;
  const first = isWrite ? 0 : query.root.offset;
  const hasRange = shown > 0 && action !== "insert" && action !== "delete";
  const count = preferences.count ? (isWrite ? affected : total) : null;
  return `${hasRange ? `${first}-${first + shown - 1}` : "*"}/${count ?? "*"}`;
}

function statusOf(plan: Plan, request: RestRequest, outcome: Outcome, { updated }: Settings): number {
  const { shown, total, affected } = outcome;
  const { offset } = request.query.root;
  if (plan.action === "insert" && (plan.read || request.method === "POST")) {
    const isMerge = request.preferences.resolution === "merge-duplicates" || request.method === "PUT";
    return isMerge && updated >= (affected ?? 0) ? 200 : 201;
  }
  if (!plan.read) {
    return 204;
  }
  if (total === null || (plan.action !== "read" && plan.action !== "call")) {
    return 200;
  }
  if (offset > total) {
    badRange(`An offset of ${offset} was requested, but there are only ${total} rows.`, {
      "content-range": `*/${total}`,
    });
  }
  return shown < total ? 206 : 200;
}

function headersIn({ headers }: Settings): Record<string, string> {
  try {
    return headers ? chosenHeaders(headersSchema.parse(JSON.parse(headers)).flatMap(Object.entries)) : {};
  } catch {
    const message =
      "response.headers guc must be a JSON array composed of objects with a single key and a string value";
    throw new RestError(500, "PGRST111", message);
  }
}

export function replyOf(
  plan: Plan,
  request: RestRequest,
  format: Format,
  outcome: Outcome,
  settings: Settings,
): ApiReply {
  if (settings.status && !/^[2-5]\d\d$/.test(settings.status)) {
    throw new RestError(500, "PGRST112", "response.status guc must be a valid status code");
  }
  const status = Number(settings.status ?? statusOf(plan, request, outcome, settings));
  const applied = Object.entries(request.preferences).filter(([, value]) => value);
  const headers = {
    "content-range": rangeOf(plan, request, outcome),
    ...(plan.read && { "content-type": `${format.contentType}; charset=utf-8` }),
    ...(applied.length > 0 && { "preference-applied": applied.map((pair) => pair.join("=")).join(", ") }),
    ...headersIn(settings),
  };
  const hasBody = request.method !== "HEAD" && ![204, 205, 304].includes(status);
  return { status, headers, body: hasBody ? outcome.body : null };
}
