import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, expect, test } from "vitest";
import { FAKE_KEY, READY, say, startFakeAnthropic } from "../support/fake-anthropic.ts";
import { getByHost, startTestService } from "../support/service.ts";
import { appIn, button, expectAccessible, lineSays, openStudio, sendPrompt, tab } from "../support/studio.ts";

const model = await startFakeAnthropic();
const service = await startTestService({ ANTHROPIC_BASE_URL: model.env.ANTHROPIC_BASE_URL });
const { api } = service;
afterAll(() => model.close());

const demoProject = async () => (await api.projects()).projects.at(-1);

async function deadAddress() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}`;
}

test("with no key the first screen offers three ways on, and says what the machine lacks", async () => {
  const page = await openStudio(service);
  await button(page, "Connect your agent").click();
  await expect
    .poll(() => page.getByRole("figure", { name: "Claude Code" }).innerText())
    .toMatch(/^claude mcp add stagewright -e STAGEWRIGHT_DATA_DIR=.* -- node \S+stagewright\.js mcp$/);
  await expectAccessible(page, "own-agent");
  await page.keyboard.press("Escape");
  await expectAccessible(page, "first-run");

  const bare = await startTestService({ STAGEWRIGHT_BROWSER: "/no/browser/here" });
  await (await openStudio(bare)).getByText(/none is called verified.*Install Chromium/).waitFor();
  await bare.close();

  await button(page, "Replay the demo").click();
  await lineSays(page, /^Verified · tried \d+ things/);
  await page.getByText("Checked who can read habits and check-ins").waitFor();
  await page.getByText("In progress").waitFor({ state: "hidden" });
  await appIn(page).getByText("Small things").waitFor();
  await expectAccessible(page, "demo");
  await button(page, /^Verified/).click();
  await page.getByText("Replay of a model-written recording", { exact: true }).waitFor();

  await button(page, "Enter a key").click();
  await page.getByLabel("API key").fill("a-wrong-key");
  await page.keyboard.press("Enter");
  await page.getByText(/invalid x-api-key.*Nothing was saved/).waitFor();
  expect((await api.service()).model).toBeNull();
  await page.getByText("Price and limits").click();
  await page.getByLabel("Input", { exact: true }).fill("1000");
  await page.getByLabel("Output", { exact: true }).fill("0");
  await page.getByLabel("Seconds for a change").fill("900");
  await page.getByLabel("API key").fill(FAKE_KEY);
  await expectAccessible(page, "model");
  model.script(READY);
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  model.script([say("It tracks habits.")]);
  await sendPrompt(page, "What is this?");
  await lineSays(page, "Answered", 2);
  await page.getByText("$0.25", { exact: true }).waitFor();
  expect((await api.modelSettings()).models).toMatchObject([{ caps: { edit: { seconds: 900 } } }]);
});

test("SQL that waits shows what it breaks, and the chat says what became of it", async () => {
  const { id } = await demoProject();
  const agent = await service.edit(id);
  await agent.call("db_migrate", { name: "drop_check_ins", sql: "drop table public.check_ins;" });
  await agent.call("db_migrate", { name: "drop_habits", sql: "drop table public.habits cascade;" });
  await agent.done();
  const page = await openStudio(service, `/projects/${id}`);
  await page.getByRole("link", { name: "waits for your review" }).first().click();
  const card = (name) => page.getByRole("region", { name: new RegExp(`Pending SQL .*${name}`) });
  await button(card("drop_check_ins"), "Update the code with it").waitFor();
  await expect
    .poll(() => card("drop_check_ins").innerText())
    .toMatch(/Rows affected: 0.*must change with it: src\//s);
  const habits = page.getByRole("row", { name: /public\.habits/ }).getByRole("cell");
  await expect
    .poll(() => habits.allTextContents())
    .toEqual(["No access", "No access", "readaddchangedelete"]);
  await expectAccessible(page, "database");

  await button(card("drop_habits"), "Discard").click();
  await page.getByText("Drop habitsdiscarded").waitFor();
  await button(card("drop_check_ins"), "Approve and apply").click();
  await page.getByText("Working on it…").waitFor();
  await page.getByRole("row", { name: /public\.check_ins/ }).waitFor({ state: "detached" });
  await page.getByText("Drop check-insapplied").waitFor();
});

test("a pasted address that doesn't answer gets a warning, and the published site keeps its database", async () => {
  const { id } = await demoProject();
  const { anonKey } = await api.supabase(id, "live");
  const deploy = await service.deployed(id, { holdIfBroken: false });
  const page = await openStudio(service, `/projects/${id}/database?env=live`);
  await button(page, "Connect Supabase").click();
  await page.getByText("moves there with the next publish").waitFor();
  await page.getByLabel("Project URL").fill(await deadAddress());
  await page.getByLabel("Publishable or anon key").fill(`sb_secret_${"a1".repeat(12)}`);
  await button(page, "Connect").click();
  await expect.poll(() => page.getByRole("dialog").getByRole("alert").innerText()).toMatch(/secret/i);
  await page.getByLabel("Publishable or anon key").fill("sb_publishable_made_up");
  await button(page, "Connect").click();
  await page.getByText(/didn't answer/).waitFor();
  await expectAccessible(page, "connect");
  await page.keyboard.press("Escape");

  expect((await getByHost(`${deploy.stableUrl}_supabase/auth/v1/settings`, { apikey: anonKey })).status).toBe(
    200,
  );
  await tab(page, "Preview");
  await button(page, "Publish").click();
  await page.getByText("still uses the database that it was published with").waitFor();
  await button(page, "Update").waitFor();
});
