import type { Session } from "@supabase/supabase-js";
import { RequestError } from "../../platform/errors.ts";
import type { AppBackend } from "../../preview/app.ts";
import { createGateway } from "../embedded/gateway.ts";
import type { Instance } from "../embedded/instance.ts";
import type { Keys, MailMessage, WireRequest } from "../embedded/messages.ts";

/** A check's own backend. It has the app's schema and seed, and no real row, secret or outside host. */
export interface ScratchBackend {
  readonly app: AppBackend;
  /** Back to just after the seed: rows, users, files, mail and sequences. It is free if nothing was written. */
  reset(): Promise<void>;
  /** A confirmed user, made as a sign-up makes one. It throws with the database's reply if a trigger fails. */
  createUser(email: string, password: string): Promise<Session>;
  /** As the admin, past row-level security. */
  query(sql: string, params?: unknown[]): Promise<Record<string, unknown>[]>;
  /** Newest first. */
  mail(): Promise<MailMessage[]>;
  release(): void;
}

export type Lease = {
  keys: Keys;
  use<Result>(mayWrite: boolean, work: (instance: Instance) => Promise<Result>): Promise<Result>;
  reset(): Promise<void>;
  release(): void;
};

const gateway = createGateway();

function mayWrite({ method, url }: WireRequest): boolean {
  return !/^(GET|HEAD)$/.test(method) || /\/auth\/v1\/(verify|reauthenticate)/.test(url);
}

export function scratchBackend({ keys, use, reset, release }: Lease): ScratchBackend {
  const serve = (request: WireRequest) => use(mayWrite(request), (instance) => instance.serve(request));
  const fetch = async (request: Request) => gateway.fetch(request, { serve });
  return {
    app: { kind: "proxied", anonKey: keys.anonKey, fetch },
    reset,
    release,
    async createUser(email, password) {
      const headers = { apikey: keys.anonKey, "content-type": "application/json" };
      const init = { method: "POST", headers, body: JSON.stringify({ email, password }) };
      const response = await fetch(new Request("http://localhost/auth/v1/signup", init));
      const reply = await response.json();
      if (!response.ok) {
        const message = [reply.msg ?? reply.message, reply.details].filter(Boolean).join(": ");
        throw new RequestError(409, reply.error_code ?? reply.code, message);
      }
      return reply;
    },
    async query(sql, params = []) {
      const reply = await use(true, (instance) => instance.run("query", { sql, params }));
      if ("failure" in reply) {
        throw new RequestError(400, reply.failure.code, reply.failure.message);
      }
      return reply.rows;
    },
    mail: async () => [],
  };
}
