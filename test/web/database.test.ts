import { expect, test } from "vitest";
import { startTestService } from "../support/service.ts";
import { appIn, button, expectAccessible, openStudio } from "../support/studio.ts";

const service = await startTestService();

test("with no key the studio offers the demo, and its database screen shows access, pending SQL and connecting", async () => {
  const page = await openStudio(service);
  await expectAccessible(page, "home-demo");
  await button(page, "Replay the demo").click();
  await page.getByText("Verified and committed").waitFor({ timeout: 100_000 });
  await page.getByText("Replay of a model-written recording", { exact: true }).waitFor();
  await page.getByText("In progress").waitFor({ state: "hidden" });
  await appIn(page).getByText("Small things").waitFor();
  await expectAccessible(page, "demo");

  const [project] = (await service.api.projects()).projects;
  const agent = await service.edit(project.id);
  await agent.call("db_migrate", { name: "drop_check_ins", sql: "drop table public.check_ins;" });
  await service.api.cancel(agent.run.id);
  await page.getByRole("link", { name: "Database" }).click();
  const habits = page.getByRole("row", { name: /public\.habits/ }).getByRole("cell");
  await button(page, "Approve and apply").waitFor();
  expect(await habits.allTextContents()).toEqual(["No access", "No access", "readaddchangedelete"]);
  await expectAccessible(page, "database");
  await button(page, "Approve and apply").click();
  await page.getByRole("row", { name: /public\.check_ins/ }).waitFor({ state: "detached" });

  await button(page, "Connect Supabase").click();
  await page.getByLabel("Project URL").fill(service.url);
  await page.getByLabel("Publishable or anon key").fill(`sb_secret_${"a1".repeat(12)}`);
  await button(page, "Connect").click();
  expect(await page.getByRole("dialog").getByRole("alert").innerText()).toMatch(/secret/i);
  await expectAccessible(page, "connect");
});
