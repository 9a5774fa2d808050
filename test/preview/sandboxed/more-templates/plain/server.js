import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import api from "./out/api.js";

createServer(async (request, response) => {
  if (request.url.startsWith("/api")) {
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(await api(request)));
    return;
  }
  const page = await readFile(`out/pages/${request.url.slice(1) || "index"}.page`, "utf8").catch(() => "");
  response.writeHead(page ? 200 : 404, { "content-type": "text/html" });
  response.end(`<!doctype html><head></head>${page.replace(/<script>.*?<\/script>/s, "")}`);
}).listen(process.env.PORT, process.env.HOST);
