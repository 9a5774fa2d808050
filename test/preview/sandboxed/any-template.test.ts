import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { visitorEnvironment } from "../../../src/backend/owner/environment.ts";
import { loadTemplates } from "../../../src/projects/templates.ts";
import { scratchDir } from "../../support/folders.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { getByHost, startTestService } from "../../support/service.ts";
import { check, expectSound, get, newPreviews, previewsForFile, signal } from "../apps.ts";

const templateDir = join(import.meta.dirname, "more-templates");
const template = (await loadTemplates(templateDir)).get("plain");
const previews = previewsForFile({
  env: { ...process.env, SERVICE_SECRET: "made-up" },
  servers: { max: 2, idleMs: 2500 },
});
const WIRED = {
  "src/pages/index.page": '<script>import Card from "../Card.page";</script><h1>Home</h1><Card />',
  "src/Card.page": "<p>Card</p>",
};

function appWith(files = {}, more = {}) {
  return { projectId: "plain", template, tree: template.tree.with({ ...WIRED, ...files }), ...more };
}
const api = (body) => ({ "src/api.js": `export default async (request) => { ${body} };` });
const ask = async (app, init = {}, through = previews) => (await get(through, app, "/api", init)).json();
const WHO = api("return globalThis.id ??= Math.random();");

test("a template that is only a folder goes from a run to a live preview", async () => {
  const service = await startTestService({ STAGEWRIGHT_TEMPLATE_DIR: templateDir });
  const agent = await service.scaffold({ template: "plain" });
  await agent.write({ ...WIRED, "src/pages/about.page": "<h1>About</h1>" });
  await agent.done();
  const project = await service.api.project(agent.run.projectId);
  expect(await getByHost(`${project.previewUrl}about`)).toMatchObject({
    status: 200,
    body: expect.stringContaining("About"),
  });
});

test("the gates read its markup files, routes and command output as its manifest says", async () => {
  await expectSound(previews, appWith());
  const { wiring, types, render } = await check(
    previews,
    appWith({
      "src/pages/index.page": '<script>import Card from "../Card.page";</script>Card <!-- <Card /> -->',
      "src/pages/empty.page": "\n<!-- FIXME -->",
    }),
  );
  expect(wiring.faults[0].message).toContain("renders none of your components");
  expect(types.faults).toMatchObject([{ file: "src/pages/empty.page", line: 2 }]);
  expect(render.faults).toMatchObject([{ route: "/empty", message: expect.stringContaining("blank") }]);
  const untouched = await check(previews, { projectId: "plain", template, tree: template.tree });
  expect(untouched.text).toContain("still the placeholder");
});

test("a server reaches its own backend, and no other server, file or variable of the service's", async () => {
  const hosted = createServer(({ url }, response) => response.end(url)).listen(0, "127.0.0.1");
  onTestFinished(() => void hosted.close());
  await once(hosted, "listening");
  const url = `http://127.0.0.1:${hosted.address().port}`;
  const file = join(scratchDir(), "other-project.txt");
  writeFileSync(file, "private");
  const files =
    api(`const read = (url) => fetch(url).then((response) => response.ok ? response.text() : "failed", () => "failed");
    return {
      backend: await read(process.env.APP_SUPABASE_URL + "/rest/v1/notes?id=1"),
      direct: await read("${url}"),
      sees: (await import("node:fs")).existsSync("${file}"),
      secret: process.env.SERVICE_SECRET ?? null,
      address: process.env.APP_SUPABASE_URL,
      posted: await (await import("node:stream/consumers")).text(request),
    };`);
  const app = appWith(files, { backend: { kind: "hosted", url, anonKey: "key" } });
  expect(await ask(app, { method: "POST", body: "é" })).toEqual({
    backend: "/rest/v1/notes?id=1",
    direct: "failed",
    sees: false,
    secret: null,
    address: url,
    posted: "é",
  });
});

test("a server gets the owner's secrets and hosts, and a build gets neither", async () => {
  const outside = await serveOnLoopback(() => new Response("Reached"));
  const { host } = new URL(outside);
  const logs = [];
  const files = {
    ...api(`console.error("Using", process.env.SHOP_KEY);
      return [process.env.SHOP_KEY, await fetch("${outside}").then((response) => response.ok, () => false)];`),
    "src/build.js": "process.exit(process.env.SHOP_KEY ? 1 : 0);",
  };
  const withSettings = (SHOP_KEY, hosts) => {
    const values = { variables: {}, secrets: { SHOP_KEY } };
    const environment = visitorEnvironment(values, { hosts, allowPrivate: [host] }, (entry) =>
      logs.push(entry),
    );
    return appWith(files, { backend: { kind: "proxied", anonKey: "key", environment } });
  };
  expect(await ask(withSettings("first secret", []))).toEqual(["first secret", false]);
  expect(await ask(withSettings("second secret", [host]))).toEqual(["second secret", true]);
  expect(logs).toContainEqual({ source: "server", level: "error", message: "Using [secret SHOP_KEY]" });
});

test("servers are per project, bounded in number, and stop when idle", async () => {
  const [a, b, c] = ["a", "b", "c"].map((projectId) => appWith(WHO, { projectId }));
  await Promise.all([a, b, c].map((app) => previews.build(app, signal)));
  const first = await ask(a);
  expect(await ask(a)).toBe(first);
  expect(await ask(b)).not.toBe(first);
  await ask(c);
  const second = await ask(a);
  expect(second).not.toBe(first);
  await sleep(3000);
  expect(await ask(a)).not.toBe(second);
});

test("a server or a build that overruns its limits is stopped, and the answer says why", async () => {
  const hog = api("globalThis.kept = Buffer.alloc(300e6, 1); await new Promise(() => {});");
  const response = await get(previews, appWith(hog), "/api");
  expect([response.status, await response.text()]).toEqual([502, expect.stringContaining("150 MB")]);
  const endless = await previews.build(appWith({ "src/build.js": "setInterval(() => {}, 100);" }), signal);
  expect(endless.faults).toEqual([{ message: expect.stringContaining("more than 4 s") }]);
});

test("a server that can't start fails the render gate with its cause", async () => {
  const { render } = await check(
    previews,
    appWith({ "src/api.js": 'export default 1; throw new Error("no start");' }),
  );
  expect(render.faults[0].message).toContain("no start");
});

test("of a burst of changes only the first and the last are built, and the gates go first", async () => {
  const version = (number) => appWith({ "src/version.txt": String(number) });
  const builds = await Promise.all([1, 2, 3, 4].map((number) => previews.build(version(number))));
  expect(builds.map(({ site }) => Boolean(site))).toEqual([true, false, false, true]);
  const [draft, wanted] = await Promise.all([previews.build(version(5)), previews.build(version(2), signal)]);
  expect([Boolean(draft.site), Boolean(wanted.site)]).toEqual([false, true]);
});

test("with no sandbox the template is refused with the fix, unless the operator opts out", async () => {
  const refusing = newPreviews({ cacheDir: scratchDir(), env: { PATH: scratchDir() } });
  const optedOut = newPreviews({
    cacheDir: scratchDir(),
    env: { ...process.env, STAGEWRIGHT_SANDBOX: "none" },
  });
  onTestFinished(async () => void (await Promise.all([refusing.close(), optedOut.close()])));
  expect(await refusing.unavailable(template)).toContain("apt install bubblewrap");
  expect((await refusing.verify(appWith())).passed).toBe(false);
  expect(await optedOut.unavailable(template)).toBeUndefined();
  expect(await ask(appWith(), {}, optedOut)).toBe("Nothing yet");
});
