// The package as users get it, installed outside the checkout.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { sample } from "../support/depth.ts";
import { repoRoot, scratchDir } from "../support/folders.ts";
import { testEnv } from "../support/service.ts";

const run = promisify(execFile);

const SOURCES = {
  async "a tarball"() {
    const dir = scratchDir();
    await run("npm", ["pack", "--silent", "--pack-destination", dir], { cwd: repoRoot });
    return join(dir, readdirSync(dir)[0]);
  },
  "a git URL": () => `git+${pathToFileURL(repoRoot)}`,
};

test.each(sample(Object.keys(SOURCES), (source) => source === "a tarball"))(
  "installed from %s, it has its studio and its client, and the demo is verified",
  { timeout: 900_000 },
  async (source) => {
    const cwd = scratchDir();
    writeFileSync(join(cwd, "package.json"), '{"private": true, "type": "module"}');
    const flags = ["--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"];
    await run("npm", ["install", ...flags, await SOURCES[source]()], { cwd });

    const env = await testEnv({ STAGEWRIGHT_DATA_DIR: join(cwd, "data") });
    const demo = await run("npx", ["--no-install", "stagewright", "demo", "--json"], { cwd, env });
    expect(JSON.parse(demo.stdout)).toMatchObject({ status: "succeeded", verified: true });
    expect(existsSync(join(cwd, "node_modules/stagewright/dist/studio/index.html"))).toBe(true);
    const program =
      'import("stagewright/client").then(({ StagewrightClient }) => new StagewrightClient({ url: "" }))';
    await run(process.execPath, ["-e", program], { cwd });
  },
);
