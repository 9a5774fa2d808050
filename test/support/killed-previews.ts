// A service to be killed: it has a browser, a bundler, a type checker and a job that never yields.

import { packagePath } from "../../src/platform/package-info.ts";
import { ProcessPool } from "../../src/platform/processes/pool.ts";
import { loadTemplates } from "../../src/projects/templates.ts";
import { checkingPreviews } from "./checks.ts";

const templates = await loadTemplates(packagePath("templates"));
await checkingPreviews({ cacheDir: process.argv[2], scratchDir: "unused" }).warmed(
  templates.get("vite-react"),
);
const pool = new ProcessPool({
  entry: new URL("./fake-jobs.ts", import.meta.url),
  label: "spinner",
  idleMs: 1000,
});
const answer = async () => void setImmediate(() => console.log("Spinning"));
await pool.run("spin", undefined, { deadlineMs: 60_000, answer });
