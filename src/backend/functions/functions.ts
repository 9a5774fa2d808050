import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { messageOf, PreviewError } from "../../platform/errors.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import { Sandbox, SandboxError } from "../../platform/sandbox/sandbox.ts";
import type { AppBackend, AppEnvironment } from "../../preview/app.ts";
import type { SourceFault } from "../../preview/builder.ts";
import { Servers } from "../../preview/sandboxed/servers.ts";
import type { Tree } from "../../projects/tree.ts";
import { bearerOf, claimsOf } from "../api/caller.ts";
import type { Keys } from "../api/keys.ts";
import { hashOf } from "../checks.ts";
import { standInFor } from "../owner/variables.ts";
import { checkTypes } from "./check-types.ts";
import { Deno, withProjectPaths } from "./deno.ts";
import { functionResponse } from "./function-response.ts";
import { type FunctionServer, startFunction } from "./function-server.ts";
import { type FunctionSource, functionsIn } from "./sources.ts";

const PATH = /^\/functions\/v1(\/([^/]*).*)$/;
const MAX_CALLS = 100;
const MAX_BUSY_FUNCTIONS = 8;
const RESPONSE_MS = 400_000;
const FOR_VISITORS = { max: 32, idleMs: 120_000, answerMs: 150_000 };
const FOR_CHECKS = { max: 32, idleMs: 30_000, answerMs: 60_000 };

type Parts = { cacheDir: string; env: NodeJS.ProcessEnv; packages: Policy["packages"] };

/** One version of one app's functions, and what they run against. */
export type FunctionApp = {
  /** The environment's label, or for a check or a run an id of its own. */
  owner: string;
  isCheck: boolean;
  tree: Tree;
  keys: Keys;
  backend: AppBackend & { environment: AppEnvironment };
};

function failure(status: number, code: string, message: string): Response {
  const headers = { "access-control-allow-origin": "*", "sb-error-code": code };
  return Response.json({ code, message, msg: message }, { status, headers });
}

async function refusalOf(request: Request, keys: Keys): Promise<Response | undefined> {
  const token = bearerOf(request) ?? request.headers.get("apikey");
  return token
    ? claimsOf(keys, token).then(
        () => undefined,
        () => failure(401, "UNAUTHORIZED_INVALID_JWT_FORMAT", "Invalid JWT"),
      )
    : failure(401, "UNAUTHORIZED_NO_AUTH_HEADER", "Missing authorization header");
}

/** Edge Functions. Each runs in a process of its own from its first call until it is idle, and holds no database. */
export class Functions {
  readonly #packages: Policy["packages"];
  readonly #sandbox: Sandbox;
  readonly #deno: Deno;
  readonly #forVisitors = new Servers(FOR_VISITORS);
  readonly #forChecks = new Servers(FOR_CHECKS);
  readonly #sources = new WeakMap<Tree, FunctionSource[]>();
  readonly #typeFaults = new LRUCache<string, SourceFault[]>({ max: 500 });
  readonly #checking = pLimit(2);
  /** By owner, the process of each call in flight. */
  readonly #calls = new Map<string, string[]>();
  /** By process, its latest caller's backend, which has the owner's latest rules. */
  readonly #latest = new Map<string, FunctionApp>();

  constructor({ cacheDir, env, packages }: Parts) {
    this.#packages = packages;
    this.#sandbox = new Sandbox({ optOut: env.STAGEWRIGHT_SANDBOX === "none", searchPath: env.PATH });
    this.#deno = new Deno({ sandbox: this.#sandbox, cacheDir, env });
  }

  in(tree: Tree): FunctionSource[] {
    const sources = this.#sources.get(tree) ?? functionsIn(tree, this.#packages);
    this.#sources.set(tree, sources);
    return sources;
  }

  /** Why this host can't run functions, with the fix. */
  async unavailable(): Promise<string | undefined> {
    const status = await this.#sandbox.check();
    return status.available ? undefined : status.fix;
  }

  async checkTypes(source: FunctionSource, signal: AbortSignal): Promise<SourceFault[]> {
    const faults =
      this.#typeFaults.get(source.files.id) ?? (await this.#checking(checkTypes, this.#deno, source, signal));
    this.#typeFaults.set(source.files.id, faults);
    return faults;
  }

  /** Answers `/functions/v1/<name>/…`. */
  async fetch(app: FunctionApp, request: Request): Promise<Response> {
    const url = new URL(request.url);
    const [, path = "", name] = PATH.exec(url.pathname) ?? [];
    const source = this.in(app.tree).find((candidate) => candidate.name === name);
    if (!source) {
      return failure(404, "NOT_FOUND", "Requested function was not found");
    }
    const refusal =
      source.verifiesJwt && request.method !== "OPTIONS" && (await refusalOf(request, app.keys));
    if (refusal) {
      return refusal;
    }
    const { secrets: given, variables } = app.backend.environment;
    const standIns = app.isCheck ? source.needs.map((name) => [name, standInFor(name)]) : [];
    const check = app.isCheck && { STAGEWRIGHT_CHECK: "true" };
    const secrets = { ...Object.fromEntries(standIns), ...variables, ...given, ...check };
    const key = `${app.owner} ${hashOf([source.entry, source.files.id, secrets])}`;
    const calls = this.#calls.get(app.owner) ?? [];
    if (calls.length >= MAX_CALLS || new Set([...calls, key]).size > MAX_BUSY_FUNCTIONS) {
      const message = `An app may have ${MAX_CALLS} calls to ${MAX_BUSY_FUNCTIONS} functions at once. Try again.`;
      return failure(429, "TOO_MANY_CALLS", message);
    }
    this.#calls.set(app.owner, calls);
    calls.push(key);
    const done = () => {
      calls.splice(calls.indexOf(key), 1);
      if (calls.length === 0) {
        this.#calls.delete(app.owner);
      }
    };
    url.pathname = path;
    const headers = [...request.headers].filter(([header]) => header !== "cookie");
    const init = { method: request.method, headers, body: request.body, duplex: "half" } as RequestInit;
    return this.#call({ app, source, secrets, key }, new Request(url, init), done);
  }

  async stop(owner: string): Promise<void> {
    const keys = [...this.#latest].filter(([, app]) => app.owner === owner).map(([key]) => key);
    await Promise.all(keys.flatMap((key) => [this.#forVisitors.stop(key), this.#forChecks.stop(key)]));
  }

  async close(): Promise<void> {
    this.#deno.close();
    await this.#sandbox.close();
    await Promise.all([this.#forVisitors.close(), this.#forChecks.close()]);
  }

  async #call(call: Call, request: Request, done: () => void): Promise<Response> {
    const { app, source, key } = call;
    const [servers, { answerMs }] = app.isCheck
      ? [this.#forChecks, FOR_CHECKS]
      : [this.#forVisitors, FOR_VISITORS];
    const fail = (status: number, code: string, why: string) => {
      done();
      app.backend.environment.log({
        source: `function:${source.name}`,
        level: "error",
        message: withProjectPaths(why),
      });
      // The cause may quote the function's output, which is for the owner and not for visitors.
      return failure(
        status,
        code,
        app.isCheck ? withProjectPaths(why) : "The function failed. Its log has the cause.",
      );
    };
    const [fault] = source.faults;
    if (fault) {
      return fail(
        503,
        "BOOT_ERROR",
        `${[fault.file, fault.line].filter(Boolean).join(":")}: ${fault.message}`,
      );
    }
    this.#latest.set(key, app);
    const lease = await servers.lease(key, () => this.#start(call)).catch((error: unknown) => ({ error }));
    if ("error" in lease) {
      this.#latest.delete(key);
      const isExpected = lease.error instanceof PreviewError || lease.error instanceof SandboxError;
      return fail(503, isExpected ? "BOOT_ERROR" : "RUNTIME_ERROR", messageOf(lease.error));
    }
    const server = lease.server as FunctionServer;
    let isStuck = false;
    const watchdog = setTimeout(() => {
      isStuck = true;
      void servers.stop(key);
    }, answerMs);
    try {
      const response = await server.send(request, AbortSignal.timeout(RESPONSE_MS));
      response
        .on("error", () => {})
        .once("close", () => {
          lease.release();
          done();
        });
      return functionResponse(response, request, server.backendUrl);
    } catch (error) {
      lease.release();
      return isStuck
        ? fail(
            504,
            "IDLE_TIMEOUT",
            `The function didn't answer within ${answerMs / 1000} s. Look for an endless loop.`,
          )
        : fail(
            500,
            "WORKER_ERROR",
            await Promise.race([server.ended, sleep(500, `The function broke off its answer: ${error}`)]),
          );
    } finally {
      clearTimeout(watchdog);
    }
  }

  async #start({ app, source, secrets, key }: Call): Promise<FunctionServer> {
    const backend = () => (this.#latest.get(key) ?? app).backend;
    const server = await startFunction(
      { deno: this.#deno, sandbox: this.#sandbox },
      {
        source,
        secrets,
        keys: app.keys,
        backend,
        log: (level, message) =>
          backend().environment.log({ source: `function:${source.name}`, level, message }),
      },
    );
    void server.ended.then(() => this.#latest.delete(key));
    return server;
  }
}

type Call = { app: FunctionApp; source: FunctionSource; secrets: Record<string, string>; key: string };
