// `npm test`: installs the programs that the tests need, runs them, and ends with a plain count.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { startVitest } from "vitest/node";
import which from "which";
import { findPostgres, s3Server } from "./support/shared-servers.ts";

const neededPrograms = [
  { debianPackage: "git", names: ["git"] },
  { debianPackage: "procps", names: ["ps"] },
  { debianPackage: "util-linux", names: ["nsenter"] },
  { debianPackage: "postgresql", names: [findPostgres("initdb")] },
  { debianPackage: "bubblewrap", names: ["bwrap"] },
  {
    debianPackage: "chromium",
    names: [process.env.STAGEWRIGHT_BROWSER ?? "chromium", "chromium-browser", "google-chrome"],
  },
];

function installMissingPrograms() {
  const missing = neededPrograms
    .filter(({ names }) => !names.some((name) => which.sync(name, { nothrow: true })))
    .map(({ debianPackage }) => debianPackage);
  if (missing.length === 0 || process.platform !== "linux") {
    return;
  }
  console.log(`Installing ${missing.join(", ")}.`);
  const asRoot = process.getuid() === 0 ? ["env"] : ["sudo", "env"];
  for (const args of [["update"], ["install", "-y", "--no-install-recommends", ...missing]]) {
    const [program, ...rest] = [...asRoot, "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args];
    if (spawnSync(program, rest, { stdio: "inherit" }).status !== 0) {
      console.error(`The tests need ${missing.join(", ")}. Install them and run the tests again.`);
      process.exit(1);
    }
  }
}

installMissingPrograms();
s3Server();

const config = fileURLToPath(new URL("vitest.config.ts", import.meta.url));
const vitest = await startVitest("test", process.argv.slice(2), { config, watch: false });
const modules = vitest.state.getTestModules();
const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
const brokenSuites = modules
  .flatMap((module) => [module, ...module.children.allSuites()])
  .filter((suite) => suite.errors().length > 0).length;
const failed = count("failed") + brokenSuites + vitest.state.getUnhandledErrors().length;
const passed = count("passed");
await vitest.close();

console.log(`${passed} passed, ${failed} failed`);
process.exit(failed > 0 || passed === 0 ? 1 : 0);
