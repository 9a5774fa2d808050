// Installs the programs that the full tier needs.
import which from "which";
import { findBrowser } from "../src/browser/find-browser.ts";
import { SystemPackages } from "../src/cli/set-up/system-packages.ts";
import { Terminal } from "../src/cli/set-up/terminal.ts";
import { findPostgres, installS3Server } from "./support/shared-servers.ts";

const has = (name) => which.sync(name, { nothrow: true });
const isInstalled = {
  git: has("git"),
  procps: has("ps"),
  "util-linux": has("nsenter"),
  postgresql: has(findPostgres("initdb")),
  caddy: has("caddy"),
  bubblewrap: has("bwrap"),
  chromium: findBrowser(process.env.STAGEWRIGHT_BROWSER),
};

const missing = Object.keys(isInstalled).filter((name) => !isInstalled[name]);
if (missing.length > 0 && process.platform === "linux") {
  console.log(`Installing ${missing.join(", ")}.`);
  const packages = new SystemPackages(new Terminal());
  try {
    await packages.refresh();
    await packages.install(missing);
  } catch (error) {
    console.error(
      `${error.message}\nThe full tests need ${missing.join(", ")}. Install them and run the tests again.`,
    );
    process.exit(1);
  }
}
installS3Server();
