import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { readLimited } from "../platform/read-limited.ts";
import { upgradeSocket } from "../preview/backend-socket.ts";
import type { WireRequest, WireResponse } from "./observations.ts";
import { openSocketThrough, type Sockets } from "./sockets.ts";

/** A page of the app's origin with none of its code, where storage can be set. */
export const EMPTY_PAGE = "/_stagewright/empty";

const MAX_BODY_BYTES = 10 * 1024 * 1024;
const HOP_HEADERS =
  /^(host|connection|proxy-.*|keep-alive|transfer-encoding|content-length|content-encoding|accept-encoding|upgrade)$/i;

export type Reachable = {
  /** Answers requests for the app's origin, which its scratch backend shares. */
  fetch(request: WireRequest): Promise<WireResponse | undefined>;
  sockets?: Sockets;
};

/**
 * The browser's only way to the network: pages, workers and WebSockets all go through it. It serves the
 * app, and drops everything else.
 */
export class AppProxy {
  /** Unguessable, so that no other program on this machine can use the proxy. */
  readonly origin = `http://${randomBytes(12).toString("hex")}.localhost`;
  reachable: Reachable | undefined;
  readonly #server = createServer((request, response) => {
    this.#forward(request, response).catch(() => response.destroy());
  })
    .on("connect", ({ url }, socket) =>
      this.#tunnel(
        url,
        socket.on("error", () => {}),
      ),
    )
    .on("upgrade", (request, socket, head) => {
      const sockets = this.allows(`http://${request.headers.host}`) ? this.reachable?.sockets : undefined;
      upgradeSocket(
        sockets && ((url, client) => openSocketThrough(sockets, url, client)),
        request,
        socket,
        head,
      );
    });

  async listen(): Promise<number> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return (this.#server.address() as AddressInfo).port;
  }

  allows(url: string): boolean {
    return URL.parse(url)?.origin === this.origin;
  }

  /** A browser asks a proxy for a tunnel before any WebSocket. */
  #tunnel(authority: string | undefined, socket: Duplex): void {
    if (this.allows(`http://${authority}`)) {
      socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      this.#server.emit("connection", socket);
    } else {
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    }
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "", method = "GET" } = request;
    if (url === this.origin + EMPTY_PAGE) {
      response.writeHead(200, { "content-type": "text/html" }).end('<link rel="icon" href="data:,">');
      return;
    }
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
}
