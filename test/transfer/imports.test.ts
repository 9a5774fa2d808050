import { unzipSync } from "fflate";
import { expect, test, vi } from "vitest";
import { newPage } from "../support/browser.ts";
import { sample } from "../support/depth.ts";
import { importCases, zipOf } from "../support/imports.ts";
import { startTestService } from "../support/service.ts";

const service = await startTestService();
const { api } = service;

const messages = ({ report }) => report.map(({ status, message }) => `${status}: ${message}`).join("\n");
const style = (page, id, property) =>
  page.locator(id).evaluate((element, name) => getComputedStyle(element)[name], property);
const NOTES =
  "create table public.notes (id int primary key);\nalter table public.notes enable row level security;";

async function open(url, text) {
  const page = await newPage();
  await page.goto(url, { timeout: 150_000 });
  await page.getByText(text).first().waitFor();
  return page;
}

const PARTICULARS = {
  "edge-function": ({ project }) => expect(messages(project)).toMatch(/ok: .*Functions.*hello/),
  async "hard-coded-client"({ project }) {
    expect(messages(project)).toMatch(/changed: .*own database, not http:\/\/127.0.0.1:9340/);
    expect(await service.text(project.id, "src/App.jsx")).not.toMatch(/9340|dummy-key/);
  },
  async "history-does-not-replay"({ project, agent }) {
    expect(messages(project)).toMatch(/changed: .*20250102000000_again.sql:1 was skipped.*Anyone reads/);
    expect((await agent.mustPass("db_migrate", { name: "notes", sql: NOTES })).text).toMatch(/accept/i);
  },
  async "own-env-variable"({ project }) {
    expect((await api.files(project.id)).map(({ path }) => path)).not.toContain(".env");
    const zip = await api.exportZip(project.id);
    expect(Buffer.from(unzipSync(zip)[".env"]).toString()).toContain("VITE_SHOP_NAME=Greenhouse");
  },
  async "tailwind3-changed-look"({ page }) {
    expect(await style(page, "#a", "backgroundColor")).toBe("rgba(0, 0, 0, 0.5)");
    expect(await style(page, "#b", "borderTopColor")).toBe("rgb(229, 231, 235)");
    expect(await style(page, "#c", "paddingTop")).toBe("32px");
    expect(await style(page, "#d", "animationName")).toBe("enter");
    expect(await style(page, "#e", "cursor")).toBe("pointer");
  },
  async "next-google-font"({ page }) {
    expect(await style(page, "body", "fontFamily")).toBe("Inter, system-ui, sans-serif");
    expect(await page.locator("h1").getAttribute("data-stagewright-source")).toBe("app/page.jsx:2");
  },
  async "types-go-to-unused-file"({ agent }) {
    await agent.mustPass("db_migrate", { name: "notes", sql: NOTES });
    expect((await agent.mustPass("Grep", { pattern: "notes: \\{" })).text).toMatch(
      /^src\/integrations\/supabase\/types.ts[^\n]*$/,
    );
  },
};

// An app with its own Vite, one with a database, and one that came with a fault.
const SAMPLE = ["tailwind3-changed-look", "history-does-not-replay", "old-render-fault-blocks-edit"];

test.each(sample([...importCases.keys()], (id) => SAMPLE.includes(id)))(
  "%s previews, takes an edit and publishes",
  { timeout: 480_000 },
  async (id) => {
    const { files, shows } = importCases.get(id);
    const project = await api.importZip(zipOf(files));
    // A first install can outlast the import's answer.
    await vi.waitFor(
      async () => {
        project.report = await api.importReport(project.id);
        expect(messages(project)).not.toContain("had not finished");
      },
      { timeout: 200_000, interval: 1000 },
    );
    expect(messages(project)).toContain("ok: The app builds");
    const agent = await service.edit(project.id);
    const page = await open(project.previewUrl, shows);
    await PARTICULARS[id]?.({ project, agent, page });

    const file_path = Object.keys(files).find((path) => files[path].includes("Seeds"));
    await agent.mustPass("Edit", { file_path, old_string: "Seeds", new_string: "Seeds and bulbs" });
    const { text } = await agent.done();
    expect(text.includes("there before"), text).toBe(id === "old-render-fault-blocks-edit");
    // Their public tables declare no opening, which holds a publish until the owner accepts it.
    const deploy = await service.deployed(project.id, { holdIfBroken: false });
    expect(deploy).toMatchObject({ status: "succeeded", error: null, live: true });
    await (await open(deploy.url, "and bulbs")).getByText(shows).first().waitFor();
  },
);
