// The gates as an agent and a user meet them, through the service.
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { expect, test } from "vitest";
import { smallApp } from "../../support/mcp-agent.ts";
import { startTestService } from "../../support/service.ts";
import { expectAccessible, openStudio } from "../../support/studio.ts";
import { pantry } from "./pantry.ts";

const service = await startTestService();
const { api } = service;
const sound = pantry.get("sound");
const PANTRY = "src/components/Pantry.tsx";
const JOURNEY = "journeys/private.json";
const ADD_MILK = [{ as: "ann" }, { fill: "Item", with: "Milk" }, { click: "Add" }, { see: "Milk" }];
const journey = (steps) => JSON.stringify({ name: "Items are private", steps });
const change = (file_path, old_string, new_string) => ({ file_path, old_string, new_string });

const builder = await service.scaffold();
const { projectId } = builder.run;
await builder.mustPass("db_migrate", { name: "pantry", sql: sound.sql });
await builder.write({
  ...sound.files,
  [JOURNEY]: `\uFEFF${journey([...ADD_MILK, { as: "bob" }, { see: "What is in the house" }, { not_see: "Milk" }])}\r\n`,
});

function postByHost(address, apikey) {
  const { port, host, pathname } = new URL(address);
  const headers = { host, apikey, "content-type": "application/json" };
  const request = httpRequest({ host: "127.0.0.1", port, path: pathname, method: "POST", headers });
  request.end(JSON.stringify({ email: "ann@example.com", password: "Another-pass-7!" }));
  return once(request, "response").then(([response]) => ({ status: response.resume().statusCode }));
}

async function edit(...edits) {
  const agent = await service.edit(projectId);
  for (const one of edits) {
    await agent.mustPass("Read", { file_path: one.file_path });
    await agent.mustPass("Edit", one);
  }
  return agent;
}

test("the agent uses the app as several people, and gets the outline and the picture", async () => {
  const seen = await builder.mustPass("take_screenshot", { steps: ADD_MILK });
  expect(seen.text).toContain('link "Milk"');
  expect(seen.content.some(({ type }) => type === "image")).toBe(true);
  const asBob = await builder.mustPass("get_console_logs", { steps: [...ADD_MILK, { as: "bob" }] });
  expect(asBob.text).toContain("What is in the house");
  expect(asBob.text).not.toContain("Milk");

  const lost = await builder.call("take_screenshot", { steps: [{ as: "ann" }, { click: "Checkout" }] });
  expect(lost.text).toMatch(/Step 2 .* There is no "Checkout"\. The page has .*"Storage tips"/);
  for (const input of [{ path: "//other.invalid/" }, { steps: [{ run: "alert(1)" }] }]) {
    expect((await builder.call("take_screenshot", input)).isError).toBe(true);
  }
});

test("a verified run shows what was tried, and leaves the real database empty", async () => {
  await builder.done();
  const run = await api.run(builder.run.id);
  expect(run).toMatchObject({ verified: true, unverified: [], message: expect.stringMatching(/^Verified/) });
  expect(run.coverage).toEqual({ pages: { ran: 3, total: 3 }, dataCalls: { ran: 5, total: 5 } });
  const [{ verification }] = await api.commits(projectId);
  expect(verification).toEqual({ verified: true, gaps: [], coverage: run.coverage });
  const tried = run.gates.flatMap((gate) => gate.tried ?? []);
  expect(tried.map(({ caption }) => caption)).toEqual(
    expect.arrayContaining(["Signed up through the app's own form", "Items are private"]),
  );
  expect((await service.fetch(tried[0].screenshot)).headers.get("content-type")).toBe("image/jpeg");
  const { anonKey } = await api.supabase(projectId);
  const signUp = await postByHost(`${run.previewUrl}_supabase/auth/v1/signup`, anonKey);
  expect(signUp.status, "the check's account must not exist in the real database").toBe(200);

  const page = await openStudio(service, `/projects/${projectId}`);
  await page.getByRole("button", { name: /^Verified · tried/ }).click();
  await page.getByRole("button", { name: "Signed up through the app's own form" }).click();
  await page.getByRole("dialog").getByRole("img").waitFor();
  await expectAccessible(page, "a picture of what was tried");
});

test("an insert that omits a required column is told the column first", async () => {
  const agent = await edit(change(PANTRY, '      place: String(form.get("place")),\n', ""));
  const { text } = await agent.call("builder_done", { summary: "Drop the place" });
  const line = text.split("\n").find((one) => one.includes("(TS")) ?? text;
  expect(line).toMatch(/^- src\/components\/Pantry\.tsx:\d+: Missing: place\./);
  expect(line.length).toBeLessThan(350);
  await api.cancel(agent.run.id);
});

test("an edit that breaks a journey is refused, and a changed journey is listed", async () => {
  const agent = await edit(change(PANTRY, "<button>Add</button>", "<button>Keep</button>"));
  expect((await agent.call("builder_done", { summary: "Rename" })).text).toMatch(
    /The journey "Items are private" stops at step 3 \(Click "Add"\)/,
  );
  await agent.write({ [JOURNEY]: journey([{ as: "ann" }, { see: "Keep" }]) });
  await agent.done();
  const { gates } = await api.run(agent.run.id);
  expect(gates.find(({ gate }) => gate === "journeys").journeys).toEqual([
    { file: JOURNEY, change: "changed" },
  ]);
});

test("a waived fault commits unverified with its reason, and is then an old fault", async () => {
  const wide = change(PANTRY, "<h1>", '<h1 className="w-[700px]">');
  const agent = await edit(wide);
  const [, fault] = /Fault id: (\S+)/.exec((await agent.call("builder_done", { summary: "Widen" })).text);
  await agent.mustPass("builder_done", {
    summary: "Widen",
    waive: [{ fault, why: "It is for a wall screen" }],
  });
  const run = await api.run(agent.run.id);
  expect(run).toMatchObject({ verified: false, unverified: [expect.stringContaining("for a wall screen")] });
  expect(run.message).not.toMatch(/^Verified/);

  const next = await edit(change(PANTRY, "Storage tips</button>", "Tips</button>"));
  expect((await next.done()).text).toContain("Faults that were there before this change remain: 1.");
});

test("with no browser, a run commits, isn't verified, and says why", async () => {
  const blind = await startTestService({ STAGEWRIGHT_BROWSER: "/no/such/chromium" });
  const agent = await blind.scaffold();
  await agent.write({
    ...smallApp(),
    "src/components/Greeting.tsx": "export const Greeting = () => <p>{JSON.parse('null').name}</p>;",
  });
  await agent.done();
  const run = await blind.api.run(agent.run.id);
  expect(run).toMatchObject({ status: "succeeded", verified: false });
  expect(run.unverified.join()).toContain("STAGEWRIGHT_BROWSER");
  expect(run.message).not.toMatch(/^Verified/);
});
