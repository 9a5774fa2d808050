import { execFile } from "node:child_process";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { getRequestListener } from "@hono/node-server";
import { messageOf } from "../../platform/errors.ts";
import { tempFolder } from "../../platform/sandbox/owned-folders.ts";

export type RegistryProxy = {
  socketPath: string;
  /** The registry's own path, which requests must start with. */
  path: string;
  close(): Promise<void>;
};

async function forward(request: Request, registry: URL): Promise<Response> {
  const { pathname } = new URL(request.url);
  if (request.method !== "GET" || !pathname.startsWith(registry.pathname)) {
    return Response.json({ error: "The sandbox can only download packages." }, { status: 403 });
  }
  // Only the path is taken from the request, so it can name no other host.
  const target = new URL(registry.origin);
  target.pathname = pathname;
  try {
    const answer = await fetch(target, {
      headers: { accept: request.headers.get("accept") ?? "*/*" },
      signal: request.signal,
    });
    const headers = { "content-type": answer.headers.get("content-type") ?? "application/octet-stream" };
    return new Response(answer.body, { status: answer.status, headers });
  } catch (error) {
    return Response.json({ error: `The registry can't be reached: ${messageOf(error)}` }, { status: 502 });
  }
}

/** A command's only way out: downloads from the configured registry, with none of the operator's tokens. */
export async function startRegistryProxy(env: NodeJS.ProcessEnv): Promise<RegistryProxy> {
  const dir = tempFolder();
  const { stdout } = await promisify(execFile)("npm", ["config", "get", "registry", "--prefix", dir], {
    cwd: dir,
    env,
  });
  const registry = new URL(stdout.trim().replace(/\/?$/, "/"));
  const socketPath = join(dir, "socket");
  const server = createServer(
    getRequestListener((request) => forward(request, registry), { overrideGlobalObjects: false }),
  );
  await once(server.listen(socketPath), "listening");
  return {
    socketPath,
    path: registry.pathname,
    async close() {
      server.close();
      server.closeAllConnections();
      await rm(dir, { recursive: true, force: true });
    },
  };
}
