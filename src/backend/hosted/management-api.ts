import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { RequestError } from "../../platform/errors.ts";
import { parseExactly } from "../../platform/exact-json.ts";
import { NotApplied, queryFailed, refusedByPostgres } from "../backend.ts";

const DEADLINE_MS = 30_000;
const RATE_LIMIT_TRIES = 3;
const LONGEST_WAIT_SECONDS = 5;
const SQL_ERROR = /ERROR:\s+([0-9A-Z]{5}):\s*(.*)/;

export type Call = {
  method?: "GET" | "POST" | "PATCH" | "DELETE";
  headers?: Record<string, string>;
  json?: unknown;
  form?: Record<string, string>;
  multipart?: FormData;
  /** The owner may see all that Postgres said. */
  isOwnersSql?: boolean;
  deadlineMs?: number;
  /** Values that must not come back in a message. */
  secrets?: string[];
};

export function reconnectNeeded(): NotApplied {
  const message = "Supabase no longer accepts this project's authorization. Connect Supabase again.";
  return new NotApplied(409, "supabase_unauthorized", message);
}

export function projectPaused(): NotApplied {
  const message = "The Supabase project is paused. Restore it in the Supabase dashboard, then try again.";
  return new NotApplied(409, "supabase_paused", message);
}

function secondsToWait({ headers }: Response): number {
  const seconds = Number(headers.get("retry-after") ?? headers.get("x-ratelimit-reset") ?? 1);
  return Number.isFinite(seconds) ? Math.max(seconds, 0) : 60;
}

function parseJson(text: string): unknown {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}

/** The one place that turns a bad reply into an error. Only a 4xx shows that nothing was done. */
function errorFor(response: Response, body: string, { secrets = [], isOwnersSql }: Call): RequestError {
  const { status } = response;
  const said = z.object({ message: z.string() }).safeParse(parseJson(body)).data?.message ?? "";
  const safe = secrets.reduce((text, secret) => text.replaceAll(secret, "[secret removed]"), said);
  const [, code, reason = ""] = SQL_ERROR.exec(safe) ?? [];
  const quoted = safe ? `: ${safe.split("\n")[0]?.slice(0, 300)}` : "";
  if (code) {
    return isOwnersSql ? queryFailed({ code, message: reason }) : refusedByPostgres(code, reason);
  }
  switch (status) {
    case 401:
      return reconnectNeeded();
    case 403:
      return new NotApplied(
        409,
        "supabase_forbidden",
        `Supabase refused access${quoted}. Give the OAuth app the scopes projects:read, and read and write for database, secrets, edge_functions and auth, and connect again. Or use a personal access token.`,
      );
    case 429:
      return new NotApplied(
        429,
        "supabase_rate_limited",
        `Supabase's rate limit was reached. Try again in ${secondsToWait(response)} seconds.`,
      );
    case 540:
      return projectPaused();
    default:
      return status < 500 && status !== 408
        ? new NotApplied(409, "supabase_refused", `Supabase answered ${status}${quoted}.`)
        : new RequestError(502, "supabase_failed", `Supabase answered ${status}${quoted}. Try again.`);
  }
}

async function exchange(url: URL, call: Call): Promise<{ response: Response; body: string }> {
  try {
    const response = await fetch(url, {
      method: call.method ?? "GET",
      headers: {
        accept: "application/json",
        ...(call.json !== undefined && { "content-type": "application/json" }),
        ...call.headers,
      },
      body: call.multipart ?? (call.form ? new URLSearchParams(call.form) : JSON.stringify(call.json)),
      redirect: "error",
      signal: AbortSignal.timeout(call.deadlineMs ?? DEADLINE_MS),
    });
    return { response, body: await response.text() };
  } catch {
    // The cause is left out, because an error about a header quotes the header.
    throw new RequestError(
      502,
      "supabase_unreachable",
      `No answer came from ${url.host}. Check the network and try again.`,
    );
  }
}

/** One call to Supabase's Management API. It waits out a short rate limit. */
export async function callApi<Reply>(url: URL, schema: z.ZodType<Reply>, call: Call): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    const { response, body } = await exchange(url, call);
    if (
      response.status === 429 &&
      tries < RATE_LIMIT_TRIES &&
      secondsToWait(response) <= LONGEST_WAIT_SECONDS
    ) {
      await sleep(secondsToWait(response) * 1000);
      continue;
    }
    if (!response.ok) {
      throw errorFor(response, body, call);
    }
    const reply = schema.safeParse(parseJson(body));
    if (!reply.success) {
      const message = `Supabase's answer to ${url.pathname} has an unknown form. Upgrade Stagewright.`;
      throw new RequestError(502, "supabase_failed", message);
    }
    return reply.data;
  }
}
