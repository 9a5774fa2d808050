import { randomUUID } from "node:crypto";
import type { Session } from "@supabase/supabase-js";
import type { LogEntry, MailMessage } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { AppBackend, AppEnvironment } from "../../preview/app.ts";
import { BACKEND_PATH } from "../../preview/serve.ts";
import type { Tree } from "../../projects/tree.ts";
import { announcing, answer, type Use } from "../embedded/answer.ts";
import { gatewayTo } from "../embedded/gateway.ts";
import type { Instance } from "../embedded/instance.ts";
import type { Keys, Site, WireRequest } from "../embedded/messages.ts";
import type { Functions } from "../functions/functions.ts";
import { checkEnvironment } from "../owner/environment.ts";
import type { Values } from "../owner/variables.ts";
import { Realtime } from "../realtime/realtime.ts";

/** A check's own backend. It has the app's schema and seed, and no real row, secret or outside host. */
export interface ScratchBackend {
  readonly app: AppBackend & { environment: AppEnvironment };
  readonly functions: Pick<Functions, "in" | "unavailable" | "checkTypes">;
  /** Back to just after the seed: rows, users, files, mail and sequences. It is free if nothing was written. */
  reset(): Promise<void>;
  /** A confirmed user, made as a sign-up makes one. It throws with the database's reply if a trigger fails. */
  createUser(email: string, password: string, details?: Record<string, string>): Promise<Session>;
  /** As the admin, past row-level security. */
  query(sql: string, params?: unknown[]): Promise<Record<string, unknown>[]>;
  /** Newest first. */
  mail(): Promise<MailMessage[]>;
  /** What Realtime and the functions have logged since this was last called. */
  takeLogs(): Omit<LogEntry, "at">[];
  release(): void;
}

export type Lease = {
  keys: Keys;
  tree: Tree;
  values: Values;
  functions: Functions;
  use<Result>(mayWrite: boolean, work: (instance: Instance) => Promise<Result>): Promise<Result>;
  reset(): Promise<void>;
  release(): void;
};

const MAX_LOGS = 200;

function mayWrite({ method, url }: WireRequest): boolean {
  return !/^(GET|HEAD)$/.test(method) || /\/auth\/v1\/(verify|reauthenticate)/.test(url);
}

function siteOf({ url }: WireRequest): Site {
  const { origin, searchParams } = new URL(url);
  const redirectTo = URL.parse(searchParams.get("redirect_to") ?? "/", origin)?.href ?? origin;
  return { apiUrl: origin + BACKEND_PATH, redirectTo, confirmsEmail: false };
}

export function scratchBackend({
  keys,
  tree,
  values,
  functions,
  use,
  reset,
  release,
}: Lease): ScratchBackend {
  const mail: MailMessage[] = [];
  const logs: Omit<LogEntry, "at">[] = [];
  const environment = checkEnvironment(values, (entry) => void (logs.push(entry) > MAX_LOGS && logs.shift()));
  const reading: Use = (work) => use(false, work);
  const writing: Use = (work) => use(true, work);
  const realtime = new Realtime({
    keys,
    use: reading,
    log: (message) => environment.log({ source: "backend", level: "error", message }),
  });
  async function serve(request: WireRequest) {
    const reply = await answer(() => realtime, mayWrite(request) ? writing : reading, {
      ...request,
      site: siteOf(request),
    });
    mail.push(...(reply.mail ?? []));
    return reply;
  }
  const owner = randomUUID();
  const fetch = gatewayTo({
    serve,
    invoke: (request) => functions.fetch({ owner, isCheck: true, tree, keys, backend: app }, request),
  });
  const app: ScratchBackend["app"] = {
    kind: "proxied",
    anonKey: keys.anonKey,
    secretKey: keys.secretKey,
    environment,
    fetch,
    openSocket: (url, client) => realtime.connect(url, client),
  };
  return {
    app,
    functions,
    reset() {
      mail.length = 0;
      return reset();
    },
    release() {
      realtime.close();
      void functions.stop(owner);
      release();
    },
    async createUser(email, password, data) {
      const headers = { apikey: keys.anonKey, "content-type": "application/json" };
      const init = { method: "POST", headers, body: JSON.stringify({ email, password, data }) };
      const response = await fetch(new Request("http://localhost/auth/v1/signup", init));
      const reply = await response.json();
      if (!response.ok) {
        const message = [reply.msg ?? reply.message, reply.details].filter(Boolean).join(": ");
        throw new RequestError(409, reply.error_code ?? reply.code, message);
      }
      return reply;
    },
    async query(sql, params = []) {
      const reply = await announcing(
        () => realtime,
        writing,
        (instance) => instance.run("query", { sql, params, as: "admin" }),
      );
      if (reply.failure) {
        throw new RequestError(400, reply.failure.code, reply.failure.message);
      }
      return reply.rows;
    },
    mail: async () => mail.toReversed(),
    takeLogs: () => logs.splice(0),
  };
}
