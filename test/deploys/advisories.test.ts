import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { advisoriesOf } from "../../src/deploys/advisories.ts";
import { Tree } from "../../src/projects/tree.ts";
import { scratchDir } from "../support/folders.ts";

const advisory = {
  id: 1,
  title: "Prototype pollution",
  severity: "high",
  url: "https://example.com/advisory",
};
let asked: unknown;
const registry = createServer(async (request, response) => {
  const isBulk = request.url === "/-/npm/v1/security/advisories/bulk";
  asked = isBulk ? JSON.parse(gunzipSync(await buffer(request))) : asked;
  response.writeHead(isBulk ? 200 : 404, { "content-type": "application/json" });
  response.end(JSON.stringify(isBulk ? { added: [{ ...advisory, vulnerable_versions: "<2.0.0" }] } : {}));
});
await once(registry.listen(0, "127.0.0.1"), "listening");
afterAll(() => registry.close());

const url = `http://127.0.0.1:${registry.address().port}/`;
const tree = new Tree().with({
  "package.json": JSON.stringify({ dependencies: { locked: "^1.0.0", added: "^1.2.3", odd: "github:a/b" } }),
  "package-lock.json": JSON.stringify({
    packages: {
      "node_modules/locked": { version: "1.5.0", resolved: `${url}never-fetched` },
      "node_modules/locked/node_modules/inner": { version: "3.0.0" },
      "node_modules/tool": { version: "1.0.0", dev: true },
    },
  }),
});
const ask = (npm_config_registry) =>
  advisoriesOf(
    tree,
    { PATH: process.env.PATH, HOME: scratchDir(), npm_config_registry },
    AbortSignal.timeout(60_000),
  );

test("the registry is asked about the versions that the app ships", async () => {
  const { title, severity } = advisory;
  expect(await ask(url)).toEqual({ advisories: [{ package: "added", title, severity, url: advisory.url }] });
  expect(asked).toEqual({ locked: ["1.5.0"], inner: ["3.0.0"], added: ["1.2.3"] });
});

test("a registry with no advisories route is not taken for a clean result", async () => {
  expect(await ask(`${url}mirror/`)).toEqual({ advisories: [], notChecked: expect.any(String) });
});
