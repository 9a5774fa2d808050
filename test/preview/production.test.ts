import { once } from "node:events";
import { createServer } from "node:http";
import mime from "mime";
import { expect, onTestFinished, test } from "vitest";
import { PreviewError } from "../../src/platform/errors.ts";
import { newPage } from "../support/browser.ts";
import { appWith, home, previewsForFile, signal } from "./apps.ts";

const previews = previewsForFile();
const app = appWith({
  ...home(`import { Heart } from "lucide-react";
    import { lazy, Suspense } from "react";
    import logo from "@/assets/my logo.svg";
    const Late = lazy(() => import("./Late"));
    export function Home() {
      return <main className="p-7"><Heart /><img src={logo} alt="" /><Suspense><Late /></Suspense></main>;
    }`),
  "src/components/Late.tsx": `const { VITE_SUPABASE_URL, VITE_SUPABASE_ANON_KEY } = import.meta.env;
    export default function Late() { return <h1>{VITE_SUPABASE_URL} {VITE_SUPABASE_ANON_KEY}</h1>; }`,
  "src/assets/my logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
  "public/robots.txt": "User-agent: *",
  "public/.env": "PRIVATE=1",
});

async function build(env, from = app) {
  const built = await previews.buildForProduction(from, { env, signal });
  expect(built).toMatchObject({ kind: "static", spaFallback: true });
  return built.files;
}

test("a production build runs from a plain file server, with its backend baked in", async () => {
  let files = await build({ SUPABASE_ANON_KEY: "key" });
  const server = createServer(({ url }, response) => {
    const path = files.has(url.slice(1)) ? url.slice(1) : "index.html";
    response.writeHead(200, { "content-type": mime.getType(path) }).end(files.get(path));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => void server.close());
  const page = await newPage();

  await page.goto(`${origin}/deep/link`);
  await expect.poll(() => page.textContent("h1")).toBe(`${origin}/_supabase key`);
  expect(await page.$eval("main", (main) => getComputedStyle(main).padding)).toBe("28px");
  expect(await page.$eval("img", (image) => image.decode().then(() => image.naturalWidth))).toBe(9);

  files = await build({ SUPABASE_URL: `${origin}/hosted`, SUPABASE_ANON_KEY: "other" });
  await page.reload();
  await expect.poll(() => page.textContent("h1")).toBe(`${origin}/hosted other`);
});

test("it holds hashed assets and public files, and nothing of the preview", async () => {
  const files = await build({});
  const unhashed = [...files.keys()].filter((path) => !/^assets\/[\w-]+-[A-Z0-9]{8}\.\w+$/.test(path));
  expect(unhashed.sort()).toEqual(["favicon.svg", "index.html", "robots.txt"]);
  const everything = Buffer.concat([...files.values()]);
  expect(everything.toString()).not.toMatch(/stagewright|src\/components/);
  expect(everything.length).toBeLessThan(400_000);
  expect(await build({})).toEqual(files);
});

test("an app that doesn't build is refused with its fault", async () => {
  const failure = build({}, appWith(home('export { Home } from "./Missing";')));
  await expect(failure).rejects.toThrow(PreviewError);
  await expect(failure).rejects.toThrow("src/components/Home.tsx:1");
});
