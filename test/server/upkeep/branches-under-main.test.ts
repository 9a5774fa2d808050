import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { create, extract } from "tar";
import { expect, test } from "vitest";
import { restoreBackup } from "../../../src/server/upkeep/restore-backup.ts";
import { sample } from "../../support/depth.ts";
import { scratchDir } from "../../support/folders.ts";
import { git } from "../../support/git.ts";
import { greeting } from "../../support/mcp-agent.ts";
import { releasedFolder } from "../../support/released-data.ts";
import { newInstallation, openParts, startTestService } from "../../support/service.ts";

const GREETING = "src/components/Greeting.tsx";

async function expectFirstCommit(service, movedTo) {
  const [{ id, head }] = (await service.api.projects()).projects;
  expect(head).toBeNull();
  const { commit } = await service.api.saveFile(id, GREETING, greeting("First"));
  expect((await service.api.project(id)).head).toBe(commit);
  expect(await service.text(id, "src/App.tsx", movedTo)).not.toBe(await service.text(id, "src/App.tsx"));
}

test("a stored project with a branch under main/ keeps that work, even if its new name is taken, and gets its first commit", async () => {
  const folder = releasedFolder("format-1");
  const repositories = join(folder.STAGEWRIGHT_DATA_DIR, "repositories");
  const dir = join(repositories, readdirSync(repositories)[0]);
  const work = await git(dir, "rev-parse", "main");
  await git(dir, "update-ref", "-d", "refs/heads/main");
  for (const name of ["main/x", "main/y/z", "main-x"]) {
    await git(dir, "update-ref", `refs/heads/${name}`, work);
  }
  await expectFirstCommit(await startTestService(folder), "main-y-z");
  expect(await git(dir, "rev-parse", `main-x-${work.slice(0, 7)}`)).toBe(work);
});

test.each(sample(["embedded", "shared"], (setUp) => setUp === "embedded"))(
  "so does one from a backup, restored to a store (%s) that has been started before",
  async (setUp) => {
    const [cwd, file] = [scratchDir(), join(scratchDir(), "backup.tar.gz")];
    await extract({ file: fileURLToPath(new URL("format-1.backup.tar.gz", import.meta.url)), cwd });
    const refs = join(cwd, "projects", readdirSync(join(cwd, "projects"))[0], "refs.json");
    writeFileSync(refs, readFileSync(refs, "utf8").replace("refs/heads/main", "refs/heads/main/x"));
    await create({ file, cwd, gzip: true }, readdirSync(cwd));

    const installation = await newInstallation(setUp);
    await (await startTestService(installation)).close();
    const parts = await openParts(installation);
    await restoreBackup(parts, file);
    await parts.close();
    await expectFirstCommit(await startTestService(installation), "main-x");
  },
);
