// The way out of the sandbox for a function or a server: an HTTP proxy that asks the app's rules about each host.
import { once } from "node:events";
import { connect, type LookupFunction } from "node:net";
import type { Duplex } from "node:stream";
import { messageOf } from "../../platform/errors.ts";
import { forwardRequest } from "../../platform/forward-request.ts";
import type { AppEnvironment } from "../app.ts";

const IDLE_MS = 400_000;

export function proxyVariables(gatewayPort: number): Record<string, string> {
  const proxy = `http://127.0.0.1:${gatewayPort}`;
  return { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NODE_USE_ENV_PROXY: "1" };
}

/** Connects to the addresses that were checked, so that the name can't be made to lead elsewhere meanwhile. */
export async function destination(url: URL, environment: AppEnvironment | undefined) {
  try {
    const addresses = await (environment?.reach(url) ??
      Promise.reject(new Error("This app reaches no outside host.")));
    const lookup: LookupFunction = (_host, _options, done) => done(null, addresses);
    const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
    return { host: url.hostname.replace(/^\[|\]$/g, ""), port, lookup, autoSelectFamily: true };
  } catch (error) {
    environment?.log({ source: "outbound", level: "warn", message: messageOf(error) });
    throw error;
  }
}

/** A plain `http:` request. A refusal is an answer of 403, as from any proxy. */
export async function passOn(request: Request, environment: AppEnvironment | undefined): Promise<Response> {
  const options = await destination(new URL(request.url), environment).catch(messageOf);
  if (typeof options === "string") {
    return Response.json({ error: { message: options } }, { status: 403 });
  }
  return forwardRequest(request, { ...options, agent: false }).catch((error) =>
    Response.json(
      { error: { message: `${options.host} can't be reached: ${messageOf(error)}` } },
      { status: 502 },
    ),
  );
}

/** Answers a CONNECT. */
export async function tunnel(
  authority: string,
  client: Duplex,
  head: Buffer,
  environment: AppEnvironment | undefined,
): Promise<void> {
  try {
    const server = connect(await destination(new URL(`https://${authority}`), environment));
    server.setTimeout(IDLE_MS, () => server.destroy(new Error("The connection was idle.")));
    client.once("close", () => server.destroy());
    await once(server, "connect");
    server.on("error", () => client.destroy());
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    server.write(head);
    server.pipe(client).pipe(server);
  } catch {
    client.end("HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
  }
}
