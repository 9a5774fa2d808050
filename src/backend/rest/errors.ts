import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { type ApiReply, jsonReply, mayBeSet } from "../api/gateway.ts";
import type { SqlError } from "../sql/database.ts";

type Extras = { details?: unknown; hint?: string | null; headers?: Record<string, string> };

/** An error as PostgREST reports it. Apps match on these codes and messages, so they are PostgREST's own. */
export class RestError extends Error {
  readonly status: number;
  readonly code: string;
  readonly #extras: Extras;

  constructor(status: number, code: string, message: string, extras: Extras = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.#extras = extras;
  }

  toReply(): ApiReply {
    const { details = null, hint = null, headers } = this.#extras;
    // A function can raise any status, and some can't carry a body.
    const status = this.status >= 200 && this.status <= 599 ? this.status : 500;
    return [204, 205, 304].includes(status)
      ? { status, headers }
      : jsonReply({ code: this.code, details, hint, message: this.message }, status, headers);
  }
}

/** Headers that an app's SQL chose. It throws for one that HTTP can't carry. */
export function chosenHeaders(chosen: [string, string][]): Record<string, string> {
  return Object.fromEntries([...new Headers(chosen)].filter(([name]) => mayBeSet(name)));
}

/** The first prefix of a SQLSTATE that matches. Any other error is the request's fault. */
const STATUSES: [RegExp, number][] = [
  [/^(23503|23505)/, 409],
  [/^25006/, 405],
  [/^(42883|42P01)/, 404],
  [/^P0001/, 400],
  [/^53400/, 500],
  // Input that is too large or too deeply nested.
  [/^54/, 400],
  [/^(08|53|57P01)/, 503],
  [/^(0L|0P|28)/, 403],
  [/^(09|21000|25|2D|38|39|3B|40|42P17|5[578]|F0|HV|P0|XX)/, 500],
];

const raisedBody = z.object({
  code: z.string(),
  message: z.string(),
  details: z.string().nullish(),
  hint: z.string().nullish(),
});
const raisedHead = z.object({ status: z.number(), headers: z.record(z.string(), z.string()) });

/** `raise sqlstate 'PGRST'` spells out the whole response. */
function raised({ message, detail = "" }: SqlError): RestError {
  try {
    const body = raisedBody.parse(JSON.parse(message));
    const { status, headers } = raisedHead.parse(JSON.parse(detail));
    return new RestError(status, body.code, body.message, {
      ...body,
      headers: chosenHeaders(Object.entries(headers)),
    });
  } catch {
    return new RestError(500, "PGRST121", `Could not parse JSON in the "RAISE SQLSTATE 'PGRST'" error`);
  }
}

export function fromPostgres(error: SqlError, isSignedIn: boolean): RestError {
  const { code, message, detail, hint } = error;
  if (code === "PGRST") {
    return raised(error);
  }
  // Postgres reports a search text past its own limit as an internal error.
  const isTooDeep = code === "XX000" && message.startsWith("tsquery stack too small");
  const chosen = isTooDeep ? 400 : Number(/^PT(\d{3})$/.exec(code)?.[1]);
  const denied = code === "42501" && (isSignedIn ? 403 : 401);
  const status = chosen || denied || (STATUSES.find(([prefix]) => prefix.test(code))?.[1] ?? 400);
  return new RestError(status, code, message, { details: detail, hint });
}

/** The name that was probably meant, if one is near enough. */
export function nearName(name: string, names: string[]): string | undefined {
  const near = names.length > 0 && name.length < 200 ? closest(name, names) : name;
  return near !== name && distance(name, near) <= Math.max(name.length, near.length) / 4 ? near : undefined;
}
