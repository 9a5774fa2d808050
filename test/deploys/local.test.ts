// @tags again-on-shared-store
import { expect, test } from "vitest";
import { newPage } from "../support/browser.ts";
import { greeting, smallApp } from "../support/mcp-agent.ts";
import { getByHost, spawnCli, spawnService, startTestService } from "../support/service.ts";
import { button, expectAccessible, openStudio } from "../support/studio.ts";

const service = await startTestService();
const { api, deployed } = service;
const GREETING = "src/components/Greeting.tsx";

async function headingAt(url) {
  const page = await newPage();
  await page.goto(url);
  return page.getByRole("heading").innerText();
}

test("each deploy keeps its URL, the stable one follows, and a failure or a rollback moves only that", async () => {
  const { id, head } = await service.project(smallApp("One"));
  const first = await deployed(id);
  await api.saveFile(id, GREETING, greeting("Two"));
  const second = await deployed(id);
  expect([first, second]).toMatchObject([
    { status: "succeeded", commit: head },
    { status: "succeeded", live: true },
  ]);
  expect(second.uploadedFiles).toBeLessThan(first.uploadedFiles);
  expect([await headingAt(first.url), await headingAt(`${second.stableUrl}deep/link`)]).toEqual([
    "One",
    "Two",
  ]);

  await api.saveFile(id, GREETING, "export const = ;");
  const broken = await deployed(id);
  expect(broken).toMatchObject({
    status: "failed",
    live: false,
    error: expect.stringContaining("Greeting.tsx"),
  });
  expect(await headingAt(second.stableUrl)).toBe("Two");
  expect((await getByHost(broken.url)).status).toBe(404);
  await expect(api.rollBack(id, broken.id)).rejects.toMatchObject({ status: 409 });

  expect((await spawnCli(["rollback", id, first.id], service.env).exited).code).toBe(0);
  expect(await headingAt(second.stableUrl)).toBe("One");
  expect((await api.deploys(id)).map(({ live }) => live)).toEqual([false, false, true]);
  await expect(api.getDeploy((await service.project()).id, first.id)).rejects.toMatchObject({ status: 404 });
});

test("a build is opened before it goes live, and the studio asks before publishing one that throws", async () => {
  const { id } = await service.project(smallApp("One"));
  const sound = await deployed(id);
  expect(sound.check).toEqual({ status: "passed", faults: [] });
  await api.saveFile(id, GREETING, 'export function Greeting() { throw new Error("saved by hand"); }');

  const page = await openStudio(service, `/projects/${id}`);
  await button(page, "Publish").click();
  await button(page, "Update").click();
  await page.getByText(/^On \/: .*saved by hand/).waitFor();
  await expectAccessible(page, "publish-held");
  expect(await headingAt(sound.stableUrl)).toBe("One");
  await button(page, "Publish anyway").click();
  await expect.poll(async () => (await api.deploys(id))[0].live).toBe(true);

  // Live has that fault now, so it holds nothing.
  expect(await deployed(id)).toMatchObject({
    live: true,
    check: { status: "failed", faults: [{ route: "/", file: GREETING }] },
  });
});

test("a deploy reaches the embedded database, and Cloudflare says what it needs", async () => {
  const { id } = await service.project();
  const { stdout } = await spawnCli(["deploy", id, "--json"], service.env).exited;
  const { anonKey } = await api.supabase(id, "live");
  expect(
    (await getByHost(`${JSON.parse(stdout).stableUrl}_supabase/auth/v1/health`, { apikey: anonKey })).status,
  ).toBe(200);
  await expect(api.deploy(id, { target: "cloudflare" })).rejects.toThrow("STAGEWRIGHT_EDGE_URL");
});

test("a deploy that a kill cuts off is finished after the restart", async () => {
  const first = await spawnService();
  const project = await first.project();
  const { id } = await first.api.deploy(project.id);
  await first.stop("SIGKILL");
  const second = await startTestService(first.env);
  expect(await second.api.getDeploy(project.id, id, 100)).toMatchObject({ status: "succeeded", live: true });
});

test("the studio publishes and lists deploys", async () => {
  const page = await openStudio(service, `/projects/${(await service.project()).id}`);
  await button(page, "Publish").click();
  await button(page, "Publish here").click();
  await page.getByText("Live", { exact: true }).waitFor();
  await expectAccessible(page, "publish");
  expect(await headingAt(await page.getByRole("link", { name: /--live/ }).innerText())).toBe("Hello");
});
