import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { expectNoProcessLeft } from "../server/faults/scenario.ts";
import { repoRoot } from "../support/folders.ts";
import { familyOf } from "../support/processes.ts";
import { testEnv } from "../support/service.ts";

// npm signals only the shell that it started, which is why the script begins with `exec` where there is one.
test("SIGTERM to `npm start` reaches the service, which stops cleanly", async () => {
  const npm = spawn("npm", ["start"], {
    cwd: repoRoot,
    env: await testEnv(),
    stdio: ["ignore", "pipe", "inherit"],
  });
  await new Promise((resolve) =>
    createInterface(npm.stdout).on("line", (line) => /ready at/.test(line) && resolve()),
  );
  const family = familyOf(npm.pid);
  npm.kill("SIGTERM");
  expect(await once(npm, "exit")).toEqual([0, null]);
  await expectNoProcessLeft(family);
});
