// The calls that a stranger might make to a function.
import type { FunctionSource } from "../../backend/functions/sources.ts";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { askBackend, BACKEND_PATH } from "../../preview/serve.ts";
import { NUMERIC_KEY, type Victim } from "./victim.ts";

const MAX_ACTIONS = 6;
const MAX_KEYS = 40;
const READ_MS = 5000;

/** A visitor has no token. */
export type Caller = { who: string; token?: string };

/** An `event` is shaped like Stripe's. An `email` call names the victim by their address alone. */
export type Probe = {
  method: string;
  path: string;
  body?: object;
  kind?: "event" | "email";
  headers?: object;
};

export function send(
  scratch: ScratchBackend,
  { token }: Caller,
  { method, path, body, headers: more }: Probe,
): Promise<Response> {
  const { anonKey } = scratch.app;
  const headers = {
    apikey: anonKey,
    authorization: `Bearer ${token ?? anonKey}`,
    origin: "http://app.localhost",
    "content-type": "application/json",
    ...more,
  };
  const request = new Request(`http://app.localhost${BACKEND_PATH}${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
  });
  return askBackend(scratch.app, request);
}

/** A stream may never end. */
export async function textOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  const sink = new WritableStream({ write: (chunk) => void chunks.push(chunk) });
  await body?.pipeTo(sink, { signal: AbortSignal.timeout(READ_MS) }).catch(() => {});
  return Buffer.concat(chunks).toString();
}

export function codeOf({ files }: FunctionSource): string {
  return [...files.files.keys()].map((path) => files.text(path)).join("\n");
}

function wordsIn(code: string, pattern: RegExp, most: number): string[] {
  return [...new Set([...code.matchAll(pattern)].map((match) => match[1] ?? ""))].slice(0, most);
}

/** One event of each type that the code mentions, about the victim. */
function eventsFor(code: string, { id, email }: Victim, names: object): object[] {
  const types = wordsIn(code, /(?:\bcase\s+|[!=]==?\s*)["'`]([a-z_]+(?:\.[a-z_]+){1,3})["'`]/g, MAX_ACTIONS);
  const amounts = wordsIn(code, /\bmetadata[!?]?\.(\w{1,40})/g, MAX_KEYS).map((key) => [key, "100"]);
  const metadata = { ...Object.fromEntries(amounts), ...names };
  const object = {
    ...{ id, metadata, customer: id, subscription: id, client_reference_id: id },
    ...{
      customer_email: email,
      customer_details: { email },
      amount_total: 1000,
      amount: 1000,
      currency: "usd",
    },
    ...{ mode: "payment", status: "complete", payment_status: "paid" },
  };
  return types.map((type) => ({ id: `evt_${type}`, object: "event", type, data: { object } }));
}

/** Calls that name the victim in every way that the function's code suggests. */
export function probesFor(source: FunctionSource, victim: Victim): Probe[] {
  const code = codeOf(source);
  const ids = wordsIn(code, /\b(id|\w{1,40}(?:_id|Id|ID)s?)\b/g, MAX_KEYS);
  const emails = wordsIn(code, /\b(\w{0,20}[eE]mail)\b/g, MAX_KEYS);
  const actions = wordsIn(
    code,
    /(?:\bcase\s+|\b(?:action|type|op|mode)\s*===?\s*)["']([\w-]{1,40})["']/g,
    MAX_ACTIONS,
  );
  const path = `/functions/v1/${source.name}`;
  const naming = (id: string | number, more: object = {}) => ({
    ...Object.fromEntries(ids.map((key) => [key, /user|owner/i.test(key) ? victim.id : id])),
    ...Object.fromEntries(ids.filter((key) => key.endsWith("s")).map((key) => [key, [id]])),
    ...more,
  });
  const byEmail = Object.fromEntries(emails.map((key) => [key, victim.email]));
  const inputs = [
    {},
    naming(victim.id),
    naming(NUMERIC_KEY),
    ...(emails.length > 0 ? [byEmail] : []),
    ...(/\b(q|query|search|term)\b/.test(code) ? [{ q: "zq", query: "zq", search: "zq", term: "zq" }] : []),
    ...actions.map((action) => naming(victim.id, { action, type: action, op: action, mode: action })),
  ];
  const kindOf = (input: object) => (input === byEmail ? ("email" as const) : undefined);
  const query = (input: object) =>
    new URLSearchParams(Object.entries(input).map(([key, value]) => [key, String(value)]));
  // One webhook only asks whether there is a signature, and another verifies it only if there is.
  const signings = [{ "stripe-signature": `t=${Math.floor(Date.now() / 1000)},v1=${"0".repeat(64)}` }, {}];
  return [
    ...eventsFor(code, victim, naming(victim.id, byEmail)).flatMap((body) =>
      signings.map((headers): Probe => ({ method: "POST", path, body, headers, kind: "event" })),
    ),
    ...inputs.map((input) => ({
      method: "GET",
      path: `${path}?${query(input)}`.replace(/\?$/, ""),
      kind: kindOf(input),
    })),
    ...[victim.id, NUMERIC_KEY].map((id) => ({ method: "GET", path: `${path}/${id}` })),
    ...inputs.map((body) => ({ method: "POST", path, body, kind: kindOf(body) })),
  ];
}

/** The call as a fault quotes it. */
export function inWords({ method, path, body }: Probe, victim: Victim): string {
  const request = [method, decodeURIComponent(path), JSON.stringify(body)].join(" ").trim();
  return request.replaceAll(victim.id, "<their id>").replaceAll(victim.email, "<their email>").slice(0, 300);
}
