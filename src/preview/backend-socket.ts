import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import type { AppBackend, SocketEnd } from "./app.ts";

const SOCKET_PATH = /^\/_supabase(\/realtime\/.*)$/;
const MAX_FRAME_BYTES = 2 ** 20;
const MAX_UNSENT_BYTES = 16 * 2 ** 20;

const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_FRAME_BYTES });

/**
 * Takes an HTTP server's `upgrade` event for an app's origin, and joins the socket to the backend's Realtime.
 *
 * @example
 * server.on("upgrade", (request, socket, head) => upgradeToBackend(app.backend, request, socket, head));
 */
export function upgradeToBackend(
  backend: AppBackend | undefined,
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
): void {
  upgradeSocket(backend?.kind === "proxied" ? backend.openSocket : undefined, request, socket, head);
}

export function upgradeSocket(
  openSocket: ((url: string, client: SocketEnd) => SocketEnd) | undefined,
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
): void {
  const url = URL.parse(request.url ?? "", "http://localhost");
  const [, path] = SOCKET_PATH.exec(url?.pathname ?? "") ?? [];
  if (!url || !path || !openSocket) {
    socket
      .on("error", () => {})
      .end("HTTP/1.1 404 Not Found\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    return;
  }
  url.pathname = path;
  sockets.handleUpgrade(request, socket, head, (client) => {
    const server = openSocket(url.href, {
      // A client that doesn't read must not fill the service's memory.
      send: (frame) => (client.bufferedAmount > MAX_UNSENT_BYTES ? client.terminate() : client.send(frame)),
      close: () => client.close(),
    });
    client
      .on("message", (data: Buffer, isBinary) => server.send(isBinary ? data : data.toString()))
      .on("error", () => client.terminate())
      .on("close", () => server.close());
  });
}
