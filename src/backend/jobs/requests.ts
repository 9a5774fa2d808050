// Sends what an app's SQL asked pg_net for.
import { Agent } from "node:https";
import pLimit from "p-limit";
import { z } from "zod";
import { messageOf } from "../../platform/errors.ts";
import { forwardRequest } from "../../platform/forward-request.ts";
import { readLimited } from "../../platform/read-limited.ts";
import type { AppBackend } from "../../preview/app.ts";
import { destination } from "../../preview/sandboxed/outbound.ts";
import { type AppDatabase, ask, sql } from "../sql/database.ts";

const AT_ONCE = 8;
const MAX_ANSWER_BYTES = 2 ** 20;
const LONGEST_MS = 60_000;
/** Vault's stand-in, and the names that Supabase's local stack has for itself. */
const OWN_HOST = /^(this-app|kong|host\.docker\.internal|localhost|127\.0\.0\.1)$/;

const texts = z.record(z.string(), z.coerce.string()).nullable();
const requestSchema = z.object({
  method: z.enum(["GET", "POST", "DELETE"]),
  url: z.url({ protocol: /^https?$/ }),
  params: texts,
  headers: texts,
  body: z.string().nullable(),
  milliseconds: z.number().nullable(),
});

/** `ownFunction` is the name of the app's function that it was for. `status` is missing if no answer came. */
export type Sent = { ownFunction?: string; status?: number; failure?: string };
export type SendRequests = (requests: string[]) => Promise<Sent[]>;

/** An imported app's SQL names its first project. Its functions are here now, and a copy must not call the original. */
function ownFunctionAt({ hostname, pathname }: URL): string | undefined {
  const isOwn = OWN_HOST.test(hostname) || hostname.endsWith(".supabase.co");
  return isOwn ? /^\/functions\/v1\/([^/]+)/.exec(pathname)?.[1] : undefined;
}

/** Another project's key or Vault's stand-in becomes this one's public key, and never more than that. */
function withOwnKey(headers: Headers, { anonKey, secretKey }: AppBackend): Headers {
  for (const [name, prefix] of Object.entries({ authorization: "Bearer ", apikey: "" })) {
    const key = headers.get(name)?.slice(prefix.length) ?? "";
    if (key !== secretKey && /^(this-app$|eyJ|sb_)/.test(key)) {
      headers.set(name, prefix + anonKey);
    }
  }
  return headers;
}

async function exchange(given: unknown, backend: AppBackend, sent: Sent): Promise<Response> {
  const { url: address, method, params, body, milliseconds, ...rest } = requestSchema.parse(given);
  const url = new URL(address);
  for (const [name, value] of Object.entries(params ?? {})) {
    url.searchParams.append(name, value);
  }
  const headers = new Headers(rest.headers ?? {});
  if (body !== null && !headers.has("content-type")) {
    headers.set("content-type", "application/json");
  }
  sent.ownFunction = ownFunctionAt(url);
  if (sent.ownFunction && backend.kind === "proxied") {
    return backend.fetch(new Request(url, { method, body, headers: withOwnKey(headers, backend) }));
  }
  const signal = AbortSignal.timeout(Math.min(Math.max(milliseconds ?? 5000, 1), LONGEST_MS));
  const route = url.protocol === "https:" ? { protocol: url.protocol, agent: new Agent() } : { agent: false };
  const own = { host: url.host, "content-length": String(Buffer.byteLength(body ?? "")) };
  const options = { ...(await destination(url, backend.environment)), ...route };
  return forwardRequest(new Request(url, { method, body, headers, signal }), options, own);
}

async function sendOne(text: string, backend: AppBackend, database: AppDatabase): Promise<Sent> {
  const given = JSON.parse(text);
  const sent: Sent = {};
  let row: string;
  try {
    const response = await exchange(given, backend, sent);
    const content = ((await readLimited(response.body, MAX_ANSWER_BYTES)) ?? "")
      .toString()
      .replaceAll("\0", "");
    sent.status = response.status;
    sent.failure = response.ok ? undefined : `answered ${response.status}: ${content.slice(0, 300)}`;
    row = sql`${response.status}, ${response.headers.get("content-type")}, ${Object.fromEntries(response.headers)}, ${content}, false, null`;
  } catch (error) {
    sent.failure = `failed: ${error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)}`;
    row = sql`null, null, null, null, ${(error as Error).name === "AbortError"}, ${messageOf(error)}`;
  }
  if (sent.failure) {
    const target = sent.ownFunction
      ? `the function ${sent.ownFunction}`
      : (URL.parse(given?.url)?.host ?? "no address");
    sent.failure = `The database's call to ${target} ${sent.failure}`;
    backend.environment?.log({ source: "backend", level: "error", message: sent.failure });
  }
  // As in pg_net, answers are kept for six hours, and can be lost.
  await ask(
    database,
    `delete from net._http_response where created < now() - interval '6 hours';
     insert into net._http_response values (${sql`${given?.id}`}, ${row})`,
  ).catch(() => {});
  return sent;
}

/** `requests` are as `stagewright.request` stored them. It never rejects. */
export function sendRequests(
  requests: string[],
  backend: AppBackend,
  database: AppDatabase,
): Promise<Sent[]> {
  return pLimit(AT_ONCE).map(requests, (text) => sendOne(text, backend, database));
}
