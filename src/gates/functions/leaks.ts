import type { FunctionSource } from "../../backend/functions/sources.ts";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { askBackend, BACKEND_PATH } from "../../preview/serve.ts";
import { NUMERIC_KEY, type Victim } from "./victim.ts";

const MAX_ACTIONS = 6;
const MAX_KEYS = 40;
const READ_MS = 5000;
const EXPOSED =
  "select relname from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'p', 'v', 'm')";

/** A visitor has no token. */
export type Caller = { who: string; token?: string };
export type Leak = { column: string; request: string };

type Probe = { method: string; path: string; body?: object };

export function send(
  scratch: ScratchBackend,
  { token }: Caller,
  { method, path, body }: Probe,
): Promise<Response> {
  const { anonKey } = scratch.app;
  const headers = {
    apikey: anonKey,
    authorization: `Bearer ${token ?? anonKey}`,
    origin: "http://app.localhost",
    "content-type": "application/json",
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

/** Calls that name the victim in every way that the function's code suggests. */
function probesFor(source: FunctionSource, victim: Victim): Probe[] {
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
  const query = (input: object) =>
    new URLSearchParams(Object.entries(input).map(([key, value]) => [key, String(value)]));
  return [
    ...inputs.map((input) => ({ method: "GET", path: `${path}?${query(input)}`.replace(/\?$/, "") })),
    ...[victim.id, NUMERIC_KEY].map((id) => ({ method: "GET", path: `${path}/${id}` })),
    ...inputs.map((body) => ({ method: "POST", path, body })),
  ];
}

/** What the caller may read anyway, through the policies, is no leak. */
export async function privateMarks(
  scratch: ScratchBackend,
  caller: Caller,
  { marks }: Victim,
): Promise<Victim["marks"]> {
  let readable = "";
  for (const { relname } of await scratch.query(EXPOSED)) {
    const path = `/rest/v1/${encodeURIComponent(String(relname))}`;
    readable += await textOf(await send(scratch, caller, { method: "GET", path }));
  }
  return new Map([...marks].filter(([mark]) => !readable.includes(mark)));
}

/** The first call that gets back a value which the caller neither sent nor may read. */
export async function findLeak(
  scratch: ScratchBackend,
  source: FunctionSource,
  caller: Caller,
  victim: Victim,
  signal: AbortSignal,
): Promise<Leak | undefined> {
  for (const probe of probesFor(source, victim)) {
    signal.throwIfAborted();
    const request = [probe.method, decodeURIComponent(probe.path), JSON.stringify(probe.body)]
      .join(" ")
      .trim();
    const response = await send(scratch, caller, probe);
    const answer = await textOf(response);
    const [, column] =
      [...victim.marks].find(([mark]) => answer.includes(mark) && !request.includes(mark)) ?? [];
    if (column) {
      return {
        column,
        request: request.replaceAll(victim.id, "<their id>").replaceAll(victim.email, "<their email>"),
      };
    }
    if (response.headers.get("sb-error-code") === "IDLE_TIMEOUT") {
      break;
    }
  }
  return undefined;
}
