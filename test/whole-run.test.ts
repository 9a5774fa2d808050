// @tags quick
// The main job, on any machine: with no browser it commits all the same, and says that it isn't verified.
import { expect, test } from "vitest";
import { findBrowser } from "../src/browser/find-browser.ts";
import { pantry } from "./gates/use/pantry.ts";
import { getByHost, startTestService } from "./support/service.ts";

test("an MCP client scaffolds an app with a database and edits it, and each gives a commit and a preview", async () => {
  const service = await startTestService();
  const verified = findBrowser(process.env.STAGEWRIGHT_BROWSER) !== undefined;
  const { sql, files } = pantry.get("sound");
  const builder = await service.scaffold();
  await builder.mustPass("db_migrate", { name: "pantry", sql });
  await builder.write(files);
  await builder.done("Build a pantry");
  const first = await service.ended(builder.run.id);

  const editor = await service.edit(first.projectId);
  const file_path = "src/components/SignIn.tsx";
  await editor.mustPass("Edit", { file_path, old_string: "<h1>Pantry", new_string: "<h1>Larder" });
  await editor.done("Rename it");
  const second = await service.ended(editor.run.id);

  expect([first, second]).toMatchObject(Array(2).fill({ status: "succeeded", verified }));
  expect((await service.api.project(first.projectId)).head).toBe(second.commit);
  expect(second.commit).not.toBe(first.commit);
  expect((await getByHost(`${second.previewUrl}_stagewright/app.js`)).body).toContain("Larder");
});
