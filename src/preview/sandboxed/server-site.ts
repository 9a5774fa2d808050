import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { notFound } from "../../edge/site.ts";
import { PreviewError } from "../../platform/errors.ts";
import type { App, AppBackend } from "../app.ts";
import type { MappedStack, ServerLog, Site } from "../builder.ts";
import type { AppCopy, AppRunner } from "./app-runner.ts";
import { AppServer, levelOf, type TappedLog } from "./app-server.ts";
import { innerBackendUrl } from "./backend-gateway.ts";
import { BrowserStacks } from "./browser-stacks.ts";
import { ownFrames } from "./output-faults.ts";
import { rewritten } from "./rewrite.ts";
import { bodyStream, bounded, headersOf, publicBackendUrl } from "./server-response.ts";
import type { Servers } from "./servers.ts";
import { sessionCookies } from "./session-cookies.ts";

const ANSWER_MS = 30_000;
const RESPONSE_MS = 300_000;
const MAX_LOGS = 100;
/** A check that began before the build left the cache may still be using it. */
const GRACE_MS = 120_000;
const TEXTUAL = /^text\/(html|x-component|plain)|json|javascript/;
const BODILESS = [204, 205, 304];

/** Visitors and checks each have a server of their own, so that neither meets the other's backend. */
type Audience = { backend?: AppBackend };

type Parts = { runner: AppRunner; servers: Servers; copy: AppCopy; backendPort: number };

/** A build on disk, whose server runs in the sandbox while there are requests. */
export class ServerSite implements Site {
  /** A stand-in for its room on disk, which bounds how many the cache keeps. */
  readonly bytes = 2 ** 20;
  readonly #parts: Parts;
  readonly #paths: Set<string>;
  readonly #stacks: BrowserStacks;
  readonly #logs: (TappedLog & { at: number; audience: Audience })[] = [];
  readonly #visitors: Audience = {};
  readonly #checks: Audience = {};

  constructor(app: App, parts: Parts) {
    this.#parts = parts;
    this.#paths = new Set(app.tree.files.keys());
    const read = async (path: string) =>
      text(bounded(await this.#send(new Request(`http://localhost${path}`), this.#checks)));
    this.#stacks = new BrowserStacks(read, this.#paths);
  }

  async fetch(request: Request, { app, head }: { app: App; head: string }): Promise<Response> {
    const audience = app.isCheck ? this.#checks : this.#visitors;
    const hasOtherSecrets = !isDeepStrictEqual(
      audience.backend?.environment?.secrets,
      app.backend?.environment?.secrets,
    );
    audience.backend = app.backend;
    if (hasOtherSecrets) {
      await this.#parts.servers.stop(audience);
    }
    const url = new URL(request.url);
    // Source maps hold the app's source, and a deployed app is served from here too.
    if (/(\.|%2e)(m|%6d)(a|%61)(p|%70)$/i.test(url.pathname.replace(/\/+$/, ""))) {
      return notFound();
    }
    try {
      const cookies = sessionCookies(request, app);
      const response = this.#present(await this.#send(cookies.inward(request), audience), request, {
        app,
        head,
      });
      return cookies.outward(response);
    } catch (error) {
      request.signal.throwIfAborted();
      const { stack } = ownFrames((error as Error).message, this.#paths);
      this.#log({ level: "error", path: url.pathname, text: stack }, audience);
      // The rest is the server's own output, which is for the gates and not for visitors.
      return new Response(`${stack.split("\n")[0]}\n`, {
        status: 502,
        headers: { "cache-control": "no-store" },
      });
    }
  }

  get sourceMaps(): Site["sourceMaps"] {
    return this.#stacks.sourceMaps;
  }

  mapStack(stack: string): Promise<MappedStack> {
    return this.#stacks.map(stack);
  }

  serverLogs(since: number): ServerLog[] {
    return this.#logs
      .filter(({ at, audience }) => at >= since && audience === this.#checks)
      .map(({ level, path, text }) => {
        const { stack, ...place } = ownFrames(text, this.#paths);
        return { level, path, text: stack, ...place };
      });
  }

  release(): void {
    const { servers, runner, copy } = this.#parts;
    setTimeout(
      () =>
        Promise.all([servers.stop(this.#visitors), servers.stop(this.#checks)]).then(() =>
          runner.remove(copy.dir),
        ),
      GRACE_MS,
    ).unref();
  }

  #log(log: TappedLog, audience: Audience): void {
    if (audience === this.#visitors) {
      const message = ownFrames(log.text, this.#paths).stack;
      audience.backend?.environment?.log({ source: "server", level: levelOf(log.level), message });
    }
    this.#logs.push({ ...log, at: performance.now(), audience });
    if (this.#logs.length > MAX_LOGS) {
      // A chatty server must not crowd out its own errors.
      const chatter = this.#logs.findIndex(({ level }) => level !== "error");
      this.#logs.splice(chatter === -1 || chatter === MAX_LOGS ? 0 : chatter, 1);
    }
  }

  async #send(request: Request, audience: Audience): Promise<IncomingMessage> {
    const { servers, runner, copy, backendPort } = this.#parts;
    const backend = { port: backendPort, current: () => audience.backend };
    const { server, release } = await servers.lease(audience, () =>
      AppServer.start(runner, { ...copy, backend }, (log) => this.#log(log, audience)),
    );
    let isStuck = false;
    const cancel = server.deadline(ANSWER_MS, () => {
      isStuck = true;
      void servers.stop(audience);
    });
    try {
      // A visitor who leaves doesn't end the request, or a server in an endless loop would go unnoticed.
      const response = await server.send(request, AbortSignal.timeout(RESPONSE_MS));
      return response.on("error", () => {}).once("close", release);
    } catch (error) {
      release();
      const reason = isStuck
        ? `The app's server didn't answer within ${ANSWER_MS / 1000} s. Look for an endless loop.`
        : await Promise.race([server.ended, sleep(500, `The app's server broke off its answer: ${error}`)]);
      throw new PreviewError(reason);
    } finally {
      cancel();
    }
  }

  #present(response: IncomingMessage, request: Request, { app, head }: { app: App; head: string }): Response {
    const status = Math.min(599, Math.max(200, response.statusCode ?? 502));
    const headers = headersOf(response);
    const type = headers.get("content-type") ?? "";
    const isPage = type.startsWith("text/html");
    if (isPage || !/immutable|no-store/.test(headers.get("cache-control") ?? "")) {
      headers.set("cache-control", "private, no-cache");
    }
    if (request.method === "HEAD" || BODILESS.includes(status) || request.signal.aborted) {
      response.destroy();
      return new Response(null, { status, headers });
    }
    let body = bounded(response);
    if (TEXTUAL.test(type) && !headers.has("content-encoding") && status !== 206) {
      body = rewritten(body, {
        from: innerBackendUrl(this.#parts.backendPort),
        to: app.backend?.kind === "hosted" ? app.backend.url : publicBackendUrl(request),
        isScript: type.includes("javascript"),
        head: isPage ? head : undefined,
      });
      for (const name of ["content-length", "etag", "last-modified"]) {
        headers.delete(name);
      }
    }
    return new Response(bodyStream(body, response), { status, headers });
  }
}
