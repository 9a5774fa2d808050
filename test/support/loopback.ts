import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { afterAll } from "vitest";

const servers = [];
afterAll(() => {
  for (const server of servers) {
    server.close();
    server.closeAllConnections();
  }
});

/** Serves a fetch handler on loopback until the test file ends, and gives its origin. */
export async function serveOnLoopback(handler) {
  const server = createServer(getRequestListener(handler, { overrideGlobalObjects: false }));
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
