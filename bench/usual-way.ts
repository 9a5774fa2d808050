import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);

/**
 * Milliseconds to copy the template, add the files, run `npm install` from npm's cache, and run the
 * template's build, which checks types too. Call it once beforehand if that cache may be cold.
 */
export async function usualWay(templateDir: string, files: Record<string, string>): Promise<number> {
  const dir = await mkdtemp(join(tmpdir(), "stagewright-usual-"));
  try {
    const started = performance.now();
    await cp(templateDir, dir, { recursive: true });
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(dir, path)), { recursive: true });
      await writeFile(join(dir, path), text);
    }
    await run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund"], { cwd: dir });
    await run("npm", ["run", "build"], { cwd: dir, env: { ...process.env, NEXT_TELEMETRY_DISABLED: "1" } });
    return performance.now() - started;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
