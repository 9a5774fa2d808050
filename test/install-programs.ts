// Installs the programs that the full tier needs.
import { spawnSync } from "node:child_process";
import which from "which";
import { findBrowser } from "../src/browser/find-browser.ts";
import { findPostgres, installS3Server } from "./support/shared-servers.ts";

const has = (name) => which.sync(name, { nothrow: true });
const isInstalled = {
  git: has("git"),
  procps: has("ps"),
  "util-linux": has("nsenter"),
  postgresql: has(findPostgres("initdb")),
  bubblewrap: has("bwrap"),
  chromium: findBrowser(process.env.STAGEWRIGHT_BROWSER),
};

const missing = Object.keys(isInstalled).filter((name) => !isInstalled[name]);
if (missing.length > 0 && process.platform === "linux") {
  console.log(`Installing ${missing.join(", ")}.`);
  const asRoot = process.getuid() === 0 ? ["env"] : ["sudo", "env"];
  for (const args of [["update"], ["install", "-y", "--no-install-recommends", ...missing]]) {
    const [program, ...rest] = [...asRoot, "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args];
    if (spawnSync(program, rest, { stdio: "inherit" }).status !== 0) {
      console.error(`The full tests need ${missing.join(", ")}. Install them and run the tests again.`);
      process.exit(1);
    }
  }
}
installS3Server();
