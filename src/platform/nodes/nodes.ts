import { urlToHttpOptions } from "node:url";
import { deserialize, serialize } from "node:v8";
import { type ErrorStatus, hasCode, RequestError } from "../errors.ts";
import { forwardRequest } from "../forward-request.ts";
import { isSame } from "../is-same.ts";
import { deriveKey } from "../store/cipher.ts";
import type { Roster } from "./roster.ts";

const PASS = "x-stagewright-pass";
const ERRAND = "x-stagewright-errand";
const ANSWERED = "x-stagewright-answered";
const CHECK_ALIVE_MS = 2000;

type Handler<About> = (request: Request, about: About) => Promise<Response | undefined>;
type Reply<Output> = { output: Output } | { status: ErrorStatus; code: string; message: string };

/** Another node gave no answer. Unless `mayHaveActed`, the request never reached it. */
export class NodeGone extends RequestError {
  readonly mayHaveActed: boolean;

  constructor(mayHaveActed: boolean) {
    super(503, "node_unreachable", "The node that has this did not answer. Try again in a few seconds.");
    this.mayHaveActed = mayHaveActed;
  }
}

/** For `.catch()`: a node that is gone has nothing. */
export function undefinedIfGone(error: unknown): undefined {
  if (!(error instanceof NodeGone)) {
    throw error;
  }
}

/**
 * Reaches what only one process has: a live run, a running database, a background command.
 * Asking this node itself is a plain call.
 */
export class Nodes {
  readonly ownId: string;
  readonly #roster: Roster;
  readonly #serviceKey: string;
  readonly #handlers = new Map<string, Handler<never>>();

  constructor(roster: Roster, serviceKey: string) {
    this.ownId = roster.ownId;
    this.#roster = roster;
    this.#serviceKey = serviceKey;
  }

  /** Offers `handle` to all nodes, and gives the function that runs it on one of them. */
  procedure<Input, Output>(
    name: string,
    handle: (input: Input) => Promise<Output>,
  ): (nodeId: string, input: Input) => Promise<Output> {
    const send = this.relay<null>(name, async (request) => {
      const reply: Reply<Output> = await handle(deserialize(await request.bytes())).then(
        (output) => ({ output }),
        (error) =>
          error instanceof RequestError
            ? { status: error.status, code: error.code, message: error.message }
            : Promise.reject(error),
      );
      return new Response(new Uint8Array(serialize(reply)));
    });
    return async (nodeId, input) => {
      if (nodeId === this.ownId) {
        return handle(input);
      }
      const body = new Uint8Array(serialize(input));
      const response = await send(nodeId, new Request("http://node/", { method: "POST", body }), null);
      if (!response?.ok) {
        throw new Error(`Node ${nodeId} failed at "${name}". Its log has the cause.`);
      }
      const bytes = await response.bytes().catch(() => Promise.reject(new NodeGone(true)));
      const reply: Reply<Output> = deserialize(bytes);
      if ("code" in reply) {
        throw new RequestError(reply.status, reply.code, reply.message);
      }
      return reply.output;
    };
  }

  /** The same for a visitor's request, which is streamed. `about` is a little JSON that goes with it. */
  relay<About>(
    name: string,
    handle: Handler<About>,
  ): (nodeId: string, request: Request, about: About) => Promise<Response | undefined> {
    this.#handlers.set(name, handle);
    return (nodeId, request, about) =>
      nodeId === this.ownId ? handle(request, about) : this.#send(nodeId, request, { name, about });
  }

  /** Answers another node. Gives nothing for a request that isn't one's. */
  async answer(
    request: Request,
    report: (what: string, error: unknown) => void,
  ): Promise<Response | undefined> {
    if (!isSame(request.headers.get(PASS) ?? undefined, this.#passFor(this.ownId))) {
      return undefined;
    }
    const { name, about } = JSON.parse(decodeURIComponent(request.headers.get(ERRAND) ?? ""));
    // The request may go on to an agent's server.
    const headers = [...request.headers].filter(([header]) => header !== PASS && header !== ERRAND);
    const { url, method, body, signal } = request;
    const plain = new Request(url, { method, headers, body, signal, duplex: "half" } as RequestInit);
    const handled = await this.#handlers
      .get(name)?.(plain, about as never)
      .catch((error) => {
        report(`Another node's "${name}" failed`, error);
        return new Response("The service failed. Its log has the cause.\n", { status: 500 });
      });
    const response = new Response(handled?.body, handled);
    response.headers.set(ANSWERED, handled ? "yes" : "nothing");
    return response;
  }

  /** Good for one node, so that whoever gets a dead node's address learns nothing of use. */
  #passFor(nodeId: string): string {
    return deriveKey(this.#serviceKey, `node ${nodeId}`).toString("base64url");
  }

  async #send(nodeId: string, request: Request, errand: object): Promise<Response | undefined> {
    const url = await this.#roster.urlOf(nodeId);
    if (!url) {
      throw new NodeGone(false);
    }
    // A call may wait minutes for a person, so only the node's silence in the roster ends it.
    const gone = new AbortController();
    const checkAlive = async () => (await this.#roster.urlOf(nodeId).catch(() => url)) ?? gone.abort();
    const watch = setInterval(checkAlive, CHECK_ALIVE_MS);
    const { hostname, port } = urlToHttpOptions(new URL(url));
    const signal = AbortSignal.any([request.signal, gone.signal]);
    const headers = { [PASS]: this.#passFor(nodeId), [ERRAND]: encodeURIComponent(JSON.stringify(errand)) };
    const response = await forwardRequest(request, { hostname, port, signal }, headers)
      .catch((error) => Promise.reject(new NodeGone(!hasCode(error, "ECONNREFUSED", "EHOSTUNREACH"))))
      .finally(() => clearInterval(watch));
    const answered = response.headers.get(ANSWERED);
    response.headers.delete(ANSWERED);
    if (answered === "yes") {
      return response;
    }
    await response.body?.cancel();
    if (!answered) {
      throw new NodeGone(false);
    }
    return undefined;
  }
}
