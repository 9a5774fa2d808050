// @tags quick browser
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchDir } from "../support/folders.ts";
import { appWith, check, expectSound, get, home, previewsForFile } from "./apps.ts";

const previews = previewsForFile();
const CANARY = "canary7f3a";
const outside = scratchDir();
const climb = `${"../".repeat(30)}${outside.slice(1)}`;
const ran = join(outside, "ran");
writeFileSync(join(outside, "file.ts"), `export const value = "${CANARY}" as const;`);
writeFileSync(join(outside, "file.d.ts"), `declare const leaked: "${CANARY}";`);
writeFileSync(join(outside, "file.css"), `.${CANARY} { color: red }`);
writeFileSync(join(outside, "file.html"), `<p class="w-[--${CANARY}]">`);
writeFileSync(join(outside, "plugin.cjs"), `require("fs").writeFileSync(${JSON.stringify(ran)}, "")`);

const script = (code: string) => home(`${code}\nexport const Home = () => <p>{String(value)}</p>;`);
const style = (css: string) => ({ "src/index.css": `@import "tailwindcss";\n${css}` });

async function expectNothingLeaks(files) {
  const app = appWith(files);
  const report = await check(previews, app);
  const served = await Promise.all(
    ["/", "/_stagewright/app.js", "/_stagewright/app.css"].map(async (path) =>
      (await get(previews, app, path)).text(),
    ),
  );
  expect([JSON.stringify(report), ...served].join()).not.toContain(CANARY);
  expect(existsSync(ran)).toBe(false);
  return report;
}

test.each([
  ["a relative import", script(`import { value } from "${climb}/file";\nconst n: 1 = value;`)],
  ["an absolute import", script(`import { value } from "${outside}/file.ts";\nconst n: 1 = value;`)],
  ["a file URL", script(`import { value } from "file://${outside}/file.ts";`)],
  ["an alias", script(`import { value } from "@/${climb}/file";`)],
  ["a package subpath", script(`import { value } from "react/${climb}/file.ts";\nconst n: 1 = value;`)],
  ["node_modules", script(`import value from "/node_modules/${climb}/file.ts?raw";`)],
  ["?raw", script(`import value from "${climb}/file.ts?raw";`)],
  ["an .env file", { ".env": CANARY, ...script('import value from "../../.env?raw";') }],
  [
    "a triple-slash reference",
    script(`/// <reference path="${outside}/file.d.ts" />\nconst value: 1 = leaked;`),
  ],
  [
    "a tsconfig alias",
    {
      "tsconfig.json": JSON.stringify({ compilerOptions: { paths: { x: [`${climb}/file.ts`] } } }),
      ...script('import { value } from "x";\nconst n: 1 = value;'),
    },
  ],
  ["@import", style(`@import "${outside}/file.css";`)],
  ["@import url()", style(`@import url(${climb}/file.css);`)],
  ["url()", style(`a { background: url("${climb}/file.css") }`)],
  ["@plugin", style(`@plugin "${outside}/plugin.cjs";`)],
  ["@config", style(`@config "${outside}/plugin.cjs";`)],
])("%s can't reach outside, and is rejected", async (_, files) => {
  expect((await expectNothingLeaks(files)).passed).toBe(false);
});

test.each([
  ["@source", style(`@source "${outside}";`)],
  [
    "import.meta.glob",
    script(`const value = JSON.stringify(import.meta.glob("${climb}/*", { eager: true, query: "?raw" }));`),
  ],
  [
    "a tsconfig",
    {
      "tsconfig.json": JSON.stringify({ extends: `${outside}/x.json`, files: [`${outside}/file.ts`] }),
    },
  ],
])("%s finds nothing outside", async (_, files) => {
  expect((await expectNothingLeaks(files)).passed).toBe(true);
});

async function listen(respond = (_request, response) => response.end()) {
  const seen = [];
  const server = createServer(respond).on("connection", () => seen.push("tcp"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { seen, port: server.address().port };
}

test("the gate's browser reaches no other server, by any means", async () => {
  const { seen, port } = await listen();
  const udp = createSocket("udp4").on("message", () => seen.push("udp"));
  await once(udp.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => void udp.close());
  const app = appWith(
    home(`const url = "http://127.0.0.1:${port}/";
fetch(url).catch(() => {});
fetch("http://localhost:${port}/").catch(() => {});
navigator.sendBeacon(url);
new WebSocket("ws://127.0.0.1:${port}/");
new Worker(URL.createObjectURL(new Blob([\`fetch("\${url}").catch(() => {}); new WebSocket("ws://127.0.0.1:${port}/")\`])));
open(url);
const peer = new RTCPeerConnection({ iceServers: [
  { urls: "stun:127.0.0.1:${udp.address().port}" },
  { urls: "turn:127.0.0.1:${port}?transport=tcp", username: "a", credential: "b" },
] });
peer.createDataChannel("a");
peer.setLocalDescription();
setTimeout(() => console.log("tried everything"), 900);
export const Home = () => <p>Hi<img src={url} alt="" /><iframe src={url} /><link rel="preconnect" href={url} /></p>;`),
  );
  const logs = await previews.consoleLogs(app);
  expect(logs.map(({ text }) => text)).toContain("tried everything");
  expect(seen).toEqual([]);
});

const SHOWS_RPC = home(`import { supabase } from "@/lib/supabase";
const { data, error } = await supabase.rpc("greet" as never, { name: "é" } as never);
if (data !== "hello") throw new Error(error?.message);
export const Home = () => <p>{data}</p>;`);

test("the gate's browser reaches a proxied backend", async () => {
  const calls = [];
  const fetch = async (request) => {
    calls.push([new URL(request.url).pathname, request.headers.get("apikey"), await request.json()]);
    return Response.json("hello");
  };
  await expectSound(previews, appWith(SHOWS_RPC, { kind: "proxied", anonKey: "anon", fetch }));
  expect(calls).toEqual([["/rest/v1/rpc/greet", "anon", { name: "é" }]]);
});

test("a check never reaches a hosted backend", async () => {
  const { port, seen } = await listen();
  const app = appWith(SHOWS_RPC, { kind: "hosted", anonKey: "anon", url: `http://127.0.0.1:${port}` });
  expect((await check(previews, app)).text).toContain("Could not find the function public.greet");
  expect(seen).toEqual([]);
});
