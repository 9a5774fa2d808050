// Runs a script of this checkout, after getting a recent Node and the dependencies if either is missing.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { environmentFor, fingerprint, runWith, suitableNode } from "./node-runtime.js";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** @param {string} node */
function installDependencies(node) {
  const stamp = join(root, "node_modules", ".installed-lockfile");
  const wanted = fingerprint(join(root, "package-lock.json"));
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) {
    return;
  }
  console.error("Installing dependencies.");
  const install = spawnSync("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"], {
    cwd: root,
    env: environmentFor(node),
    // Standard output belongs to the script, which may be printing JSON.
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (install.status !== 0) {
    throw new Error("`npm ci` failed. Fix the error above and run the command again.");
  }
  writeFileSync(stamp, wanted);
}

try {
  const [script = "", ...args] = process.argv.slice(2);
  const node = await suitableNode();
  installDependencies(node);
  runWith(node, [resolve(root, script), ...args]);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
