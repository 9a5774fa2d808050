import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Session } from "@supabase/supabase-js";
import type { LogEntry, MailMessage } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import { diskBlobs } from "../../platform/store/blobs.ts";
import type { AppBackend, AppEnvironment, OutgoingMail } from "../../preview/app.ts";
import { BACKEND_PATH } from "../../preview/serve.ts";
import type { Tree } from "../../projects/tree.ts";
import { literal } from "../../rls/sql/quote.ts";
import { AppApi } from "../api/app-api.ts";
import { type ApiRequest, gatewayTo } from "../api/gateway.ts";
import { UNGUARDED } from "../api/guard.ts";
import type { Keys } from "../api/keys.ts";
import { COMMIT } from "../api/session.ts";
import type { Site } from "../auth/call.ts";
import type { Functions } from "../functions/functions.ts";
import { sendRequests } from "../jobs/requests.ts";
import { type CronJob, JOBS, type JobOutcome, runJob } from "../jobs/run-job.ts";
import { checkEnvironment } from "../owner/environment.ts";
import type { Values } from "../owner/variables.ts";
import { type AppDatabase, ask, SqlError } from "../sql/database.ts";
import { rowsOf } from "../sql/results.ts";
import { type AppFiles, filesIn } from "../storage/app-files.ts";
import { loggingMisfits } from "./failed-queries.ts";
import { StripeStandIn } from "./stripe/stand-in.ts";

/** A check's own backend. It has no real secret and reaches no outside host. */
export interface ScratchBackend {
  readonly app: AppBackend & { kind: "proxied"; environment: AppEnvironment };
  readonly functions: Pick<Functions, "in" | "unavailable" | "checkTypes">;
  /** Back to how it began: rows, users, files, mail and sequences. It is free if nothing was written. */
  reset(): Promise<void>;
  /** A confirmed user, made as a sign-up makes one. It throws with the database's reply if a trigger fails. */
  createUser(email: string, password: string, details?: Record<string, string>): Promise<Session>;
  /** As the admin, past row-level security. With `params` it is one statement. */
  query(sql: string, params?: unknown[]): Promise<Record<string, unknown>[]>;
  jobs(): Promise<CronJob[]>;
  runJob(job: CronJob): Promise<JobOutcome>;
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
  database: AppDatabase;
  /** Where uploads may go, and the files that the database's rows name already. */
  dir: string;
  files?: AppFiles;
  reset(): Promise<void>;
  release(): void;
};

const MAX_LOGS = 200;
const STAND_INS = { hasStandIns: true, providers: { google: "stand-in", github: "stand-in" } } as const;

/** Files that are thrown away with their database. */
export function filesBeside(dir: string, source?: AppFiles): AppFiles {
  return filesIn(diskBlobs(dir), "files", { source, copiedUntil: async () => 0 });
}

function valueSql(value: unknown): string {
  const text = (each: unknown) => (typeof each === "object" ? JSON.stringify(each) : String(each));
  if (Array.isArray(value)) {
    return literal(
      `{${value.map((each) => (each === null ? "null" : `"${text(each).replace(/["\\]/g, "\\$&")}"`))}}`,
    );
  }
  return literal(value === null || value === undefined ? null : text(value));
}

export function scratchBackend({
  keys,
  tree,
  values,
  functions,
  database,
  dir: root,
  files,
  reset,
  release,
}: Lease): ScratchBackend {
  const owner = randomUUID();
  const dir = join(root, owner);
  const mail: MailMessage[] = [];
  const logs: Omit<LogEntry, "at">[] = [];
  const deliver = async ({ extras: _extras, ...message }: OutgoingMail) => void mail.push(message);
  const log = (entry: Omit<LogEntry, "at">) => void (logs.push(entry) > MAX_LOGS && logs.shift());
  const environment = checkEnvironment(values, log, deliver);
  let isWritten = false;
  const wrote = () => {
    isWritten = true;
  };
  const guard = { ...UNGUARDED, wrote };
  const api = new AppApi({
    database,
    keys,
    guard,
    files: filesBeside(dir, files),
    isScratch: true,
    background: { send: (requests) => sendRequests(requests, app, database) },
    log: environment.log,
  });

  function siteOf({ url: { origin, searchParams } }: ApiRequest): Site {
    const redirectTo = URL.parse(searchParams.get("redirect_to") ?? "/", origin)?.href ?? origin;
    return {
      apiUrl: origin + BACKEND_PATH,
      redirectTo,
      confirmsEmail: false,
      allowsGuests: true,
      deliver,
      ...STAND_INS,
    };
  }

  const stripe = new StripeStandIn({
    functions: () => functions.in(tree),
    call: (request) => fetch(request),
    environment,
  });
  const fetch = async (request: Request): Promise<Response> =>
    (await stripe.answer(request)) ?? gateway(request);
  const gateway = gatewayTo({
    serve(request) {
      // A write that is refused has still moved its sequence.
      isWritten ||= !/^(GET|HEAD)$/.test(request.method);
      return api.serve(request, () => siteOf(request));
    },
    invoke(request) {
      const backend = { ...app, fetch: loggingMisfits(fetch, request, log) };
      return functions.fetch({ owner, isCheck: true, tree, keys, backend }, request);
    },
  });
  const app: ScratchBackend["app"] = {
    kind: "proxied",
    anonKey: keys.anonKey,
    secretKey: keys.secretKey,
    environment,
    fetch,
    openSocket: (url, client) => api.realtime.connect(url, client),
  };

  async function resetIfWritten(): Promise<void> {
    mail.length = 0;
    stripe.forget();
    if (isWritten) {
      isWritten = false;
      await Promise.all([reset(), rm(dir, { recursive: true, force: true })]);
    }
  }

  return {
    app,
    functions,
    reset: resetIfWritten,
    release() {
      api.realtime.close();
      void functions.stop(owner);
      // A reset that fails ends the process, and the next use starts over.
      resetIfWritten().catch(() => undefined);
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
      const script =
        params.length > 0
          ? `deallocate all; prepare asked as ${sql}\n; execute asked (${params.map(valueSql)})`
          : sql;
      wrote();
      const results = await database
        .use("admin", (connection) => connection.exec(`begin; ${script}\n; ${COMMIT}`))
        .catch((error) =>
          Promise.reject(
            error instanceof SqlError ? new RequestError(400, error.code, error.message) : error,
          ),
        );
      await api.data.announce(results.at(-2));
      return rowsOf(results.at(-3));
    },
    jobs: () => ask(database, JOBS),
    runJob(job) {
      wrote();
      return runJob(api, job);
    },
    mail: async () => mail.toReversed(),
    takeLogs: () => logs.splice(0),
  };
}
