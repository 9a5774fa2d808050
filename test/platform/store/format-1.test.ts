// @tags quick browser
import { expect, test } from "vitest";
import { newPage } from "../../support/browser.ts";
import { agentFor } from "../../support/mcp-agent.ts";
import { releasedFolder } from "../../support/released-data.ts";
import { startTestService } from "../../support/service.ts";

test("a data folder of format 1 opens whole", async () => {
  const service = await startTestService(releasedFolder("format-1"));
  const { api } = service;

  const [project] = (await api.projects()).projects;
  const [cancelled, demo] = await api.runs(project.id);
  expect(demo).toMatchObject({
    status: "succeeded",
    commit: project.head,
    migrations: [{ status: "applied" }],
  });
  expect((await service.events(demo.id)).at(-2)).toMatchObject({ type: "tool_result", name: "builder_done" });
  expect(await api.account(project.accountId)).toMatchObject({
    name: "Fixture",
    limits: { concurrentRuns: 2 },
  });
  expect(await api.keys(project.accountId)).toHaveLength(1);
  expect(await api.usage(project.accountId)).toMatchObject([{ runs: 2 }]);
  expect(await api.documents(project.id)).toMatchObject([{ name: "Plan", content: "1. Add a note" }]);
  expect(await api.secretNames(project.id)).toEqual(["SHOP_KEY"]);

  const page = await newPage();
  await page.goto((await api.deploys(project.id))[0].stableUrl);
  await page.getByRole("button", { name: "I already have an account" }).click();
  await page.getByLabel("Email").fill("user@example.com");
  await page.getByLabel("Password").fill("fixture-password");
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("heading", { name: "Water the plants" }).waitFor();

  await (await agentFor(await api.continue(cancelled.id))).mustPass("task_complete", {
    summary: "Add a note",
  });
  expect(await service.text(project.id, "src/note.ts")).toContain("note = 1");
});
