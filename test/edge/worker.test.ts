import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { cloudflareTarget } from "../../src/deploys/cloudflare-target.ts";
import { newPage } from "../support/browser.ts";
import { repoRoot, scratchDir } from "../support/folders.ts";
import { greeting, smallApp } from "../support/mcp-agent.ts";
import { getByHost, startTestService } from "../support/service.ts";
import { fetchByHost } from "../support/supabase-client.ts";

const DEPLOY_TOKEN = "deploy-token-for-the-tests";
const GREETING = "src/components/Greeting.tsx";

async function startWranglerDev() {
  const home = scratchDir();
  const flags = [
    "--ip",
    "127.0.0.1",
    "--port",
    "0",
    "--inspector-port",
    "0",
    "--persist-to",
    home,
    "--var",
    `DEPLOY_TOKEN:${DEPLOY_TOKEN}`,
  ];
  const offline = {
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_HIDE_BANNER: "true",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  };
  const child = spawn(
    process.execPath,
    [join(repoRoot, "node_modules/wrangler/bin/wrangler.js"), "dev", ...flags],
    {
      cwd: repoRoot,
      env: { PATH: process.env.PATH, HOME: home, NO_COLOR: "1", ...offline },
    },
  );
  const closed = once(child, "close");
  afterAll(async () => {
    child.kill();
    await closed;
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  return vi.waitFor(
    () => /Ready on http:\/\/[\d.]+:(\d+)/.exec(output)?.[1] ?? Promise.reject(new Error(output)),
    { timeout: 100_000 },
  );
}

const edgeUrl = `http://localhost:${await startWranglerDev()}`;
const service = await startTestService({
  STAGEWRIGHT_EDGE_URL: edgeUrl,
  STAGEWRIGHT_EDGE_TOKEN: DEPLOY_TOKEN,
});
const { api } = service;
const deployed = async (projectId) =>
  api.getDeploy(projectId, (await api.deploy(projectId, { target: "cloudflare" })).id, 100);

test("the Worker serves a deploy from R2 with the right headers, and rolls back at once", async () => {
  const { id } = await service.project({ ...smallApp("One"), "public/price-list-2024.txt": "Crêpes" });
  const first = await deployed(id);
  expect(first).toMatchObject({ status: "succeeded", error: null });

  const front = await getByHost(first.stableUrl);
  expect(front.headers).toMatchObject({
    "content-type": "text/html; charset=utf-8",
    "cache-control": expect.stringContaining("must-revalidate"),
  });
  expect((await getByHost(first.stableUrl, { "if-none-match": front.headers.etag })).status).toBe(304);
  expect(await getByHost(`${first.stableUrl}deep/link`)).toMatchObject({
    status: 404,
    body: expect.stringContaining("<script"),
  });
  const script = await getByHost(new URL(/src="([^"]+\.js)"/.exec(front.body)[1], first.url));
  expect(script.headers).toMatchObject({
    "content-type": "text/javascript; charset=utf-8",
    "cache-control": expect.stringContaining("immutable"),
  });
  const copied = await getByHost(`${first.url}price-list-2024.txt`);
  expect([copied.body, copied.headers["cache-control"]]).toEqual([
    "Crêpes",
    expect.not.stringContaining("immutable"),
  ]);
  for (const path of ["assets/missing.js", "%ff", "constructor.js"]) {
    expect((await getByHost(first.url + path, { accept: "*/*" })).status).toBe(404);
  }

  expect((await deployed(id)).uploadedFiles).toBe(0);
  await api.saveFile(id, GREETING, greeting("Two"));
  expect((await deployed(id)).uploadedFiles).toBeLessThan(first.uploadedFiles);
  const page = await newPage();
  await page.goto(first.stableUrl);
  await page.getByRole("heading", { name: "Two" }).waitFor();
  await api.rollBack(id, first.id);
  await page.reload();
  await page.getByRole("heading", { name: "One" }).waitFor();
});

test("the Worker serves a site's name and domain, keeps it behind its password, and takes it down", async () => {
  const { id } = await service.project();
  await deployed(id);
  const { url } = await api.liveSite(id).change({ name: "at-the-edge" });
  const [{ url: domain }] = (await api.liveSite(id).addDomain("edge.example")).domains;
  expect((await getByHost(domain)).body).toContain(`<link rel="canonical" href="${url}">`);
  await api.liveSite(id).change({ password: "open sesame" });
  expect((await getByHost(domain)).status).toBe(401);
  const entered = await fetchByHost(domain, {
    method: "POST",
    body: new URLSearchParams({ "stagewright-password": "open sesame" }),
  });
  expect((await getByHost(domain, { cookie: entered.headers.get("set-cookie").split(";")[0] })).status).toBe(
    200,
  );
  await api.deleteProject(id);
  expect([(await getByHost(url)).status, (await getByHost(domain)).status]).toEqual([404, 404]);
});

test("an upload needs the token", async () => {
  const target = cloudflareTarget({ url: edgeUrl, token: "wrong" });
  await expect(target.makeLive({ name: "any" }, null)).rejects.toThrow(/401.*STAGEWRIGHT_EDGE_TOKEN/);
});

test("an app that needs a server or the embedded database is told what to do", async () => {
  const usesClient = `import { supabase } from "@/lib/supabase";\nexport const signOut = () => supabase.auth.signOut();\n`;
  const { id } = await service.project({ ...smallApp(), "src/lib/session.ts": usesClient });
  await expect(api.deploy(id, { target: "cloudflare" })).rejects.toThrow("Connect Supabase for live first");
  const target = cloudflareTarget({ url: edgeUrl, token: DEPLOY_TOKEN });
  await expect(target.upload({ name: "any" }, "1", null, new Map())).rejects.toThrow("needs a server");
});

test("the Worker and a local deploy both answer a range", async () => {
  const { id } = await service.project({ ...smallApp(), "public/digits.txt": "0123456789" });
  const local = await api.getDeploy(id, (await api.deploy(id)).id, 100);
  for (const { url } of [await deployed(id), local]) {
    const ask = async (range, more = {}) => {
      const { status, headers, body } = await getByHost(`${url}digits.txt`, { range, ...more });
      return [status, headers["content-range"], body];
    };
    const whole = [200, undefined, "0123456789"];
    const { headers } = await getByHost(`${url}digits.txt`);
    expect(headers["accept-ranges"]).toBe("bytes");
    expect(await ask("bytes=2-4")).toEqual([206, "bytes 2-4/10", "234"]);
    expect(await ask("bytes=0-0", { "if-range": headers.etag })).toEqual([206, "bytes 0-0/10", "0"]);
    expect(await ask("bytes=7-")).toEqual([206, "bytes 7-9/10", "789"]);
    expect(await ask("bytes=8-99")).toEqual([206, "bytes 8-9/10", "89"]);
    expect(await ask("bytes=-3")).toEqual([206, "bytes 7-9/10", "789"]);
    expect(await ask("bytes=10-")).toEqual([416, "bytes */10", ""]);
    expect(await ask("bytes=-0")).toEqual([416, "bytes */10", ""]);
    expect(await ask("bytes=2-4", { "if-range": '"older"' })).toEqual(whole);
    for (const ignored of ["bytes=4-2", "bytes=0-1,3-4", "lines=1-2"]) {
      expect(await ask(ignored)).toEqual(whole);
    }
  }
});
