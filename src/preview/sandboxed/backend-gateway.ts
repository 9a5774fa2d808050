import { once } from "node:events";
import { rm } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { tempFolder } from "../../platform/sandbox/owned-folders.ts";
import type { AppBackend } from "../app.ts";
import { upgradeToBackend } from "../backend-socket.ts";
import { askBackend, BACKEND_PATH } from "../serve.ts";
import { passOn, tunnel } from "./outbound.ts";

const MAX_CONNECTIONS = 64;
const HOP_HEADERS = ["host", "connection", "keep-alive", "transfer-encoding", "upgrade", "expect"];

export type Gateway = { socketPath: string; close(): Promise<void> };

/** The backend's address for code in the sandbox. Responses get the browser's address for it instead. */
export function innerBackendUrl(port: number): string {
  return `http://127.0.0.1:${port}${BACKEND_PATH}`;
}

export function withoutHopHeaders(headers: Headers): Headers {
  const kept = new Headers(headers);
  for (const name of HOP_HEADERS) {
    kept.delete(name);
  }
  return kept;
}

async function answer(backend: AppBackend | undefined, request: Request): Promise<Response> {
  const url = new URL(request.url);
  if (!url.pathname.startsWith(`${BACKEND_PATH}/`)) {
    return new Response("Only the app's backend can be reached from here.\n", { status: 404 });
  }
  if (backend?.kind !== "hosted") {
    return askBackend(backend, request);
  }
  // Only the path and the query come from the app, so it can't name another host.
  const target = new URL(backend.url);
  target.pathname = target.pathname.replace(/\/$/, "") + url.pathname.slice(BACKEND_PATH.length);
  target.search = url.search;
  const { method, headers, body, signal } = request;
  const init = {
    method,
    headers: withoutHopHeaders(headers),
    body,
    signal,
    redirect: "manual",
    duplex: "half",
  };
  const response = await fetch(target, init as RequestInit);
  const decoded = withoutHopHeaders(response.headers);
  decoded.delete("content-encoding");
  decoded.delete("content-length");
  return new Response(response.body, { status: response.status, headers: decoded });
}

/**
 * A unix socket that leads to one app's backend, and as a proxy to the hosts that the app may reach. `port` is where
 * it appears in the sandbox.
 */
export async function openGateway(backend: () => AppBackend | undefined, port: number): Promise<Gateway> {
  const dir = tempFolder();
  const socketPath = join(dir, "backend.sock");
  const ownHost = new URL(innerBackendUrl(port)).host;
  const listener = getRequestListener(
    (request, { incoming }) =>
      incoming.url?.startsWith("/") || new URL(request.url).host === ownHost
        ? answer(backend(), request)
        : passOn(request, backend()?.environment),
    { overrideGlobalObjects: false },
  );
  const server = createServer(listener)
    .on("upgrade", (request, socket, head) => upgradeToBackend(backend(), request, socket, head))
    .on("connect", ({ url = "" }, socket, head) => {
      socket.on("error", () => {});
      if (url === ownHost) {
        socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
        server.emit("connection", socket);
      } else {
        void tunnel(url, socket, head, backend()?.environment);
      }
    });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(socketPath), "listening");
  return {
    socketPath,
    async close() {
      server.close().closeAllConnections();
      await rm(dir, { recursive: true, force: true });
    },
  };
}
