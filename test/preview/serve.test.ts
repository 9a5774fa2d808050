// @tags quick browser
import { expect, test } from "vitest";
import { appWith, expectSound, get, home, previewsForFile } from "./apps.ts";

const previews = previewsForFile();
const text = async (app, path, init) => (await get(previews, app, path, init)).text();

test("deep links get the page, and missing files get 404", async () => {
  const app = appWith({ "public/café menu.txt": "soup", "notes.txt": "private" });
  expect(await text(app, "/a/b")).toContain('<div id="root">');
  expect(await text(app, "/users/jo.smith", { headers: { accept: "text/html" } })).toContain(
    '<div id="root">',
  );
  expect(await text(app, "/café menu.txt")).toBe("soup");
  for (const path of [
    "/gone.png",
    "/notes.txt",
    "/..%2fnotes.txt",
    "/_stagewright/assets/notes.txt",
    "/_stagewright/vendor/a/..%2f..%2fx",
  ]) {
    expect((await get(previews, app, path)).status, path).toBe(404);
  }
  expect((await get(previews, app, "/%zz")).status).toBe(400);
});

test("a reload after an edit is never stale", async () => {
  const before = await get(previews, appWith(), "/_stagewright/app.js");
  expect(before.headers.get("cache-control")).toBe("no-cache");
  const init = { headers: { "if-none-match": before.headers.get("etag") } };
  expect((await get(previews, appWith(), "/_stagewright/app.js", init)).status).toBe(304);
  expect(
    await text(appWith(home("export const Home = () => <p>Edited</p>;")), "/_stagewright/app.js", init),
  ).toContain("Edited");
  expect((await get(previews, appWith(), "/sw.js", { headers: { "service-worker": "script" } })).status).toBe(
    403,
  );
});

test("equal trees share a build, and each page gets its own backend, as text", async () => {
  const hosted = appWith({}, { kind: "hosted", url: "https://one.invalid", anonKey: "</script>$&" });
  expect(await previews.build(hosted)).toBe(await previews.build(appWith()));
  expect(await text(hosted, "/")).toContain('"\\u003c/script>$&"');
  expect(await text(appWith(), "/")).not.toContain("one.invalid");
});

test("a tree that doesn't build gets a readable page", async () => {
  const response = await get(
    previews,
    appWith(home('import "./<b>gone";\nexport const Home = () => <p />;')),
    "/",
  );
  const page = await response.text();
  expect(response.status).toBe(422);
  expect(page).toContain("src/components/Home.tsx:1");
  expect(page).not.toContain("<b>");
});

test("the kit keeps its tokens under a bare index.css, and gets no other app's classes", async () => {
  expect(
    await text(
      appWith(home('export const Home = () => <p className="mt-[77px]" />;')),
      "/_stagewright/app.css",
    ),
  ).toContain("77px");
  const button = home('export { Button as Home } from "./ui/button";');
  const bare = appWith({ ...button, "src/index.css": '@import "tailwindcss";' });
  const css = await text(bare, "/_stagewright/app.css");
  expect(css).toMatch(/\.bg-primary \{\s+background-color: var\(--primary\)/);
  expect(css).not.toContain("77px");
});

test("assets, CSS modules, globs and icons work as in Vite", async () => {
  const app = appWith({
    "src/assets/a b.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>',
    "src/posts/one.md": "First",
    "src/data.json": '\uFEFF{"n": 4}',
    "src/components/home.module.css": '.box { width: 13px; background: url("../assets/a b.svg") }',
    ...home(`import * as icons from "lucide-react";
import logo from "@/assets/a b.svg";
import data from "../data.json";
import styles from "./home.module.css";
const posts = import.meta.glob("../posts/*.md", { eager: true, query: "?raw", import: "default" });
const same = new URL("../assets/a b.svg", import.meta.url).pathname === logo;
const measure = (p: HTMLElement | null) => console.log(JSON.stringify([posts, data.n, same, p?.offsetWidth]));
export const Home = () => <p className={styles.box} ref={measure}><img src={logo} alt="" /><icons.Star /></p>;`),
  });
  await expectSound(previews, app);
  expect((await previews.consoleLogs(app)).map((log) => log.text)).toEqual([
    '[{"../posts/one.md":"First"},4,true,13]',
  ]);
});

test("console logs come with source lines and failed requests", async () => {
  const app = appWith(
    home(`console.warn("careful");
fetch("/gone.json");
setTimeout(() => { throw new Error("late"); });
export const Home = () => <p>Hi</p>;`),
  );
  expect(await previews.consoleLogs(app, { path: "/x" })).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        level: "warning",
        text: "careful",
        file: "src/components/Home.tsx",
        line: 1,
      }),
      expect.objectContaining({ level: "request", text: "GET /gone.json answered 404" }),
      expect.objectContaining({ level: "uncaught", text: "Error: late", line: 3 }),
    ]),
  );
});

test("a screenshot is a JPEG of the viewport", async () => {
  const jpeg = await previews.screenshot(appWith(), { viewport: { width: 390, height: 600 } });
  const frame = jpeg.indexOf(Buffer.from([0xff, 0xc0]));
  expect([jpeg.readUInt16BE(frame + 7), jpeg.readUInt16BE(frame + 5)]).toEqual([390, 600]);
});
