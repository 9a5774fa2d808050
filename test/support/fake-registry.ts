import { once } from "node:events";
import { createServer } from "node:http";

/** The npm registry's package documents on loopback. A number in place of a version is an HTTP status. */
export async function startFakeRegistry(packages) {
  const server = createServer((request, response) => {
    const name = decodeURIComponent(request.url.slice(1));
    const version = packages[name] ?? 404;
    const isFound = typeof version === "string";
    response.writeHead(isFound ? 200 : version, { "content-type": "application/json" });
    const document = { name, "dist-tags": { latest: version }, versions: { [version]: { name, version } } };
    response.end(JSON.stringify(isFound ? document : { error: "Not available" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/`, close: () => server.close() };
}
