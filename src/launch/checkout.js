// Runs a script of this checkout, after getting a recent Node and the dependencies if either is missing.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { environmentFor, runWith, suitableNode } from "./node-runtime.js";

const root = fileURLToPath(new URL("../..", import.meta.url));

/**
 * @param {string} path
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesIn(path) {
  const file = join(root, path);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")).packages : {};
}

/** npm writes its own lockfile into node_modules as the last step of an install. */
function isInstalled() {
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional }]) => path === "" || optional || installed[path]?.version === version,
  );
}

/** @param {string} node */
function installDependencies(node) {
  console.error("Installing dependencies.");
  const install = spawnSync(
    "npm",
    ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--no-dry-run"],
    {
      cwd: root,
      env: environmentFor(node),
      // Standard output belongs to the script, which may be printing JSON.
      stdio: ["ignore", 2, 2],
      shell: process.platform === "win32",
    },
  );
  if (install.status !== 0) {
    throw new Error("`npm ci` failed. Fix the error above and run the command again.");
  }
}

try {
  const [script = "", ...args] = process.argv.slice(2);
  const node = await suitableNode();
  if (!isInstalled()) {
    installDependencies(node);
  }
  runWith(node, [resolve(root, script), ...args]);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
