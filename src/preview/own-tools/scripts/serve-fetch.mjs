// Serves a build that is a folder of client files and a fetch handler.
import { createReadStream, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, relative } from "node:path";
import { pipeline, Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import types from "./content-types.json" with { type: "json" };

const CLIENT = "dist/client";
const files = new Set(
  readdirSync(CLIENT, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => `/${relative(CLIENT, join(entry.parentPath, entry.name))}`),
);
const entry = readdirSync("dist/server").find((name) => /^(server|index)\.m?js$/.test(name));
const { default: handler } = await import(pathToFileURL(`dist/server/${entry}`));

async function answer(incoming, outgoing) {
  const { method, headers } = incoming;
  const url = new URL(`${headers["x-forwarded-proto"] ?? "http"}://${headers.host}${incoming.url}`);
  const path = decodeURIComponent(url.pathname);
  if (files.has(path)) {
    outgoing.setHeader("content-type", types[extname(path)] ?? "application/octet-stream");
    return createReadStream(CLIENT + path);
  }
  const body = /^(GET|HEAD)$/.test(method) ? undefined : Readable.toWeb(incoming);
  const request = new Request(url, { method, headers, body, duplex: "half" });
  const response = await handler.fetch(request, process.env, { waitUntil() {} });
  outgoing.writeHead(response.status, [...response.headers].flat());
  return Readable.from(response.body ?? []);
}

createServer((incoming, outgoing) =>
  answer(incoming, outgoing).then(
    (body) => pipeline(body, outgoing, () => {}),
    (error) => {
      console.error(error);
      outgoing.writeHead(error instanceof URIError ? 400 : 500).end();
    },
  ),
).listen(Number(process.env.PORT), process.env.HOST);
