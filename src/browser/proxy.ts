import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import type { Duplex } from "node:stream";
import { readLimited } from "../platform/read-limited.ts";
import type { WireRequest, WireResponse } from "./observations.ts";

const MAX_BODY_BYTES = 10 * 1024 * 1024;
const HOP_HEADERS =
  /^(host|connection|proxy-.*|keep-alive|transfer-encoding|content-length|content-encoding|accept-encoding|upgrade)$/i;

export type Reachable = {
  /** Answers requests for the app's origin, and for a hosted backend on plain HTTP. */
  fetch(request: WireRequest): Promise<WireResponse | undefined>;
  backendUrl?: string;
};

/**
 * The browser's only way to the network: pages, workers and WebSockets all go through it. It serves the
 * app, passes traffic to the app's hosted backend, and drops everything else.
 */
export class AppProxy {
  /** Unguessable, so that no other program on this machine can use the proxy. */
  readonly origin = `http://${randomBytes(12).toString("hex")}.localhost`;
  reachable: Reachable | undefined;
  readonly #server = createServer((request, response) => {
    this.#forward(request, response).catch(() => response.destroy());
  }).on("connect", (request, socket) => this.#tunnel(request, socket));

  async listen(): Promise<number> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return (this.#server.address() as AddressInfo).port;
  }

  allows(url: string): boolean {
    const origin = URL.parse(url)?.origin;
    return (
      origin === this.origin ||
      (origin !== undefined && origin === URL.parse(this.reachable?.backendUrl ?? "")?.origin)
    );
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "", method = "GET" } = request;
    const reachable = this.allows(url) ? this.reachable : undefined;
    const body = await readLimited(request, MAX_BODY_BYTES);
    if (!body) {
      response.writeHead(413).end();
      return;
    }
    const headers = Object.entries(request.headers)
      .filter(([name]) => !HOP_HEADERS.test(name))
      .map(([name, value]): [string, string] => [name, String(value)]);
    const reply = await reachable?.fetch({
      url,
      method,
      headers,
      body: body.length > 0 ? body : undefined,
    });
    if (reply) {
      response
        .writeHead(reply.status, reply.headers.filter(([name]) => !HOP_HEADERS.test(name)).flat())
        .end(reply.body);
    } else {
      response.destroy();
    }
  }

  #tunnel(request: IncomingMessage, socket: Duplex): void {
    socket.on("error", () => socket.destroy());
    const backend = URL.parse(this.reachable?.backendUrl ?? "");
    const port = Number(backend?.port || (backend?.protocol === "https:" ? 443 : 80));
    if (!backend || request.url !== `${backend.hostname}:${port}`) {
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      return;
    }
    const upstream = connect(port, backend.hostname.replace(/^\[|\]$/g, ""), () => {
      socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      socket.pipe(upstream).pipe(socket);
    });
    upstream.on("error", () => socket.destroy());
    socket.on("close", () => upstream.destroy());
  }
}
