import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getByHost, startTestService, TOKEN } from "../../support/service.ts";

const service = await startTestService();
const project = await service.project();
const document = await (await fetch(`${service.url}/openapi.json`)).json();
const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.keys(methods).map((method) => ({
    path,
    method: method.toUpperCase(),
    isOpen: methods[method].security?.length === 0,
  })),
);
const external = { prompt: "An app", agent: "external" };
const failure = async (response) => ({ status: response.status, ...(await response.json()).error });

test("every route in the OpenAPI document needs the token, unless it says it is open", async () => {
  expect(operations.length).toBeGreaterThan(15);
  for (const { path, method } of operations.filter(({ isOpen }) => !isOpen)) {
    for (const headers of [{}, { authorization: "Bearer wrong" }]) {
      const response = await fetch(service.url + path.replace(/\{\w+\}/g, project.id), { method, headers });
      expect([method, path, await failure(response)]).toMatchObject([
        method,
        path,
        { status: 401, code: "unauthorized" },
      ]);
    }
  }
  expect((await fetch(`${service.url}/healthz`)).status).toBe(200);
});

test("no route answers bad input with a 500", async () => {
  const oddIds = [
    "%00",
    "--upload-pack=x",
    "%ff%fe",
    "a".repeat(3000),
    "00000000-0000-0000-0000-000000000000",
  ];
  const oddBodies = ["", "{", "null", "[]", `${"[".repeat(50_000)}${"]".repeat(50_000)}`];
  // These take no input: one would start a run, and the other would ask the real registry.
  for (const { path, method } of operations.filter(({ path }) => !/\/(demo|advisories)$/.test(path))) {
    for (const [index, odd] of oddIds.entries()) {
      for (const id of method === "DELETE" ? [odd] : [odd, project.id]) {
        const url = `${path.replace("{id}", id).replace(/\{\w+\}/g, odd)}?ref=${odd}&wait=${odd}&base=${odd}`;
        const body = method === "GET" ? undefined : oddBodies[index];
        const response = await service.fetch(url, {
          method,
          body,
          headers: { "content-type": "application/json" },
        });
        await response.arrayBuffer();
        expect(response.status, `${method} ${url.slice(0, 150)}`).toBeLessThan(500);
      }
    }
  }
});

test.each([
  [{}, 400, /prompt/],
  [{ prompt: "  " }, 400, /Say what to build/],
  [{ ...external, template: "angular" }, 400, /Use one of: .*vite-react/],
  [{ ...external, profile: "root" }, 400, /Use one of: builder/],
  [{ ...external, templte: "next" }, 400, /templte/],
  [{ ...external, limits: { turns: 41 } }, 400, /may only lower the policy's 40/],
  [{ ...external, images: [{ mediaType: "image/png", data: "aGVsbG8=" }] }, 400, /not a PNG/],
  [{ prompt: "An app" }, 400, /ANTHROPIC_API_KEY/],
  [{ ...external, prompt: "x".repeat(50_001) }, 413, /at most 50000/],
  ["{prompt", 400, /valid JSON/],
])("a bad request is refused with its cause, and stores nothing (%#)", async (body, status, message) => {
  const before = await service.api.projects();
  expect(await failure(await service.post("/v1/scaffold", body))).toMatchObject({
    status,
    message: expect.stringMatching(message),
  });
  expect(await service.api.projects()).toEqual(before);
});

test("an oversized body is refused", async () => {
  const response = await service.post(`/v1/runs/${project.id}/answers`, {
    id: "a",
    text: "x".repeat(1_100_000),
  });
  expect(await failure(response)).toMatchObject({ status: 413, code: "too_large" });
});

test("a body saved with a BOM is read like any other", async () => {
  const response = await service.post(
    "/v1/scaffold",
    `\uFEFF${JSON.stringify({ ...external, prompt: "Crème brûlée timer" })}`,
  );
  const run = await response.json();
  expect((await service.api.project(run.projectId)).name).toMatch(/^creme-brulee-timer-\w{8}$/);
  await service.api.cancel(run.id);
});

test("a foreign Host or Origin is refused, a preview's included", async () => {
  const authorization = `Bearer ${TOKEN}`;
  expect(
    (await getByHost(`${service.url}/v1/projects`, { authorization, host: "rebound.example" })).status,
  ).toBe(403);
  for (const origin of ["https://other.example", "null", new URL(project.previewUrl).origin]) {
    expect(await failure(await service.fetch("/v1/projects", { headers: { origin } }))).toMatchObject({
      status: 403,
    });
  }
  expect((await service.fetch("/v1/projects", { headers: { origin: service.url } })).status).toBe(200);
});

test("the sign-in link gives a cookie that scripts and other sites can't use", async () => {
  const signIn = (token) => fetch(`${service.url}/signin?token=${token}`, { redirect: "manual" });
  expect((await signIn("wrong")).headers.get("set-cookie")).toBeNull();
  const header = (await signIn(TOKEN)).headers.get("set-cookie");
  expect(header).toMatch(/HttpOnly; SameSite=Strict/);
  expect(header).not.toContain(TOKEN);

  const withCookie = (site) =>
    getByHost(`${service.url}/v1/projects`, { cookie: header.split(";")[0], "sec-fetch-site": site });
  expect((await withCookie("same-origin")).status).toBe(200);
  expect((await withCookie("same-site")).status).toBe(401);
});

test("a run's token opens that run's tools and nothing else", async () => {
  const [mine, other] = [await service.api.scaffold(external), await service.api.scaffold(external)];
  const headers = { authorization: `Bearer ${mine.mcp.token}` };
  expect((await fetch(other.mcp.url, { method: "POST", headers })).status).toBe(401);
  expect((await fetch(`${service.url}/v1/runs/${mine.id}`, { headers })).status).toBe(401);
  expect(JSON.stringify(await service.api.run(mine.id))).not.toContain(mine.mcp.token);
  await Promise.all([service.api.cancel(mine.id), service.api.cancel(other.id)]);
});

test("a repeated Idempotency-Key gives the same run, even at the same moment", async () => {
  const options = { idempotencyKey: "once" };
  const [first, second] = await Promise.all([
    service.api.scaffold(external, options),
    service.api.scaffold(external, options),
  ]);
  expect([second.id, second.mcp]).toEqual([first.id, first.mcp]);
  await expect(service.api.scaffold({ ...external, prompt: "Other" }, options)).rejects.toMatchObject({
    status: 409,
  });
  expect((await service.api.run(first.id, { wait: 0.2 })).status).toBe("running");
  await service.api.cancel(first.id);
});

test("a project's HTML is served as inert text on the API's origin", async () => {
  const response = await service.fetch(`/v1/projects/${project.name}/files/index.html`);
  expect(response.headers.get("content-type")).toContain("text/plain");
  expect(response.headers.get("content-security-policy")).toContain("sandbox");
  expect(await response.text()).toContain("<html");
});

test("projects come in pages, and a deleted one is gone with its repository and preview", async () => {
  const doomed = await service.project();
  const page = await service.api.projects({ limit: 1 });
  expect(page.projects).toEqual([doomed]);
  expect((await service.api.projects({ cursor: page.next })).projects).toContainEqual(
    await service.api.project(project.id),
  );

  await service.api.deleteProject(doomed.id);
  await expect(service.api.project(doomed.id)).rejects.toMatchObject({ status: 404 });
  expect((await getByHost(doomed.previewUrl)).status).toBe(404);
  expect(existsSync(join(service.dataDir, "repositories", `${doomed.id}.git`))).toBe(false);
});
