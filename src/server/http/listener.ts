import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import ipaddr from "ipaddr.js";
import { hasCode } from "../../platform/errors.ts";

type Handler = (request: Request, bindings?: object) => Response | Promise<Response>;

export type UpgradeHandler = (request: IncomingMessage, socket: Duplex, head: Buffer) => Promise<void>;

export type Listener = {
  port: number;
  /** Its address from this machine. */
  url: string;
  /** Until this is called, and after it is called with nothing, every request gets a 503. */
  serve(handler?: Handler): void;
  serveSockets(handler: UpgradeHandler): void;
  close(): Promise<void>;
};

export class PortInUse extends Error {}

function notReady(): Response {
  const error = { code: "not_ready", message: "The service is starting or stopping. Try again in a moment." };
  return Response.json({ error }, { status: 503, headers: { "retry-after": "1" } });
}

function localUrl(host: string, port: number): string {
  const reachable = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
}

/** Who sent a request. Each trusted proxy has added the address that it heard from, and what comes before those is anyone's word. */
export function callerAddress(
  forwardedFor: string | undefined,
  peer: string,
  trustedProxies: number,
): string {
  const hops = [...(forwardedFor?.split(",") ?? []), peer].map((hop) => hop.trim());
  const given = hops[Math.max(0, hops.length - 1 - trustedProxies)] ?? peer;
  return ipaddr.isValid(given) ? ipaddr.process(given).toString() : peer;
}

/** Leaves the caller's address as the only one in `X-Forwarded-For`. */
function nameCaller(request: IncomingMessage, trustedProxies: number): void {
  const { rawHeaders, headers, socket } = request;
  const address = callerAddress(
    headers["x-forwarded-for"] as string | undefined,
    socket.remoteAddress ?? "",
    trustedProxies,
  );
  const others = rawHeaders.filter(
    (_, index) => rawHeaders[index - (index % 2)]?.toLowerCase() !== "x-forwarded-for",
  );
  request.rawHeaders = [...others, "x-forwarded-for", address];
  headers["x-forwarded-for"] = address;
}

/** Takes the port first, so that a clash shows before any slow start-up and port 0 is known early. Give `trustedProxies` for a port that the public reaches. */
export async function listen(
  host: string,
  port: number,
  setting: string,
  trustedProxies?: number,
): Promise<Listener> {
  let current: Handler = notReady;
  const answer = getRequestListener((request, bindings) => current(request, bindings), {
    overrideGlobalObjects: false,
  });
  const server = createServer((request, response) => {
    if (trustedProxies !== undefined) {
      nameCaller(request, trustedProxies);
    }
    void answer(request, response);
  });
  // Longer than clients keep an idle connection, so that they never reuse one as it closes.
  server.keepAliveTimeout = 75_000;
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    if (hasCode(error, "EADDRINUSE")) {
      throw new PortInUse(
        `Port ${port} is in use. Stop what is using it, or set ${setting} to another port.`,
      );
    }
    throw error;
  }
  const upgraded = new Set<Duplex>();
  const taken = (server.address() as AddressInfo).port;
  return {
    port: taken,
    url: localUrl(host, taken),
    serve(handler = notReady) {
      current = handler;
    },
    serveSockets(handler) {
      server.on("upgrade", (request, socket, head) => {
        upgraded.add(socket.on("error", () => {}).once("close", () => upgraded.delete(socket)));
        handler(request, socket, head).catch(() => socket.destroy());
      });
    },
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      for (const socket of upgraded) {
        socket.destroy();
      }
      await closed;
    },
  };
}
