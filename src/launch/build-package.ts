// Compiles `src/` to `dist/` for the package, because Node doesn't strip types inside node_modules.
import { execFileSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { relative } from "node:path";
import { packagePath } from "../platform/package-info.ts";

function node(script: string, ...args: string[]): void {
  execFileSync(process.execPath, [packagePath(script), ...args], { stdio: ["ignore", 2, 2] });
}

/** Prompts, SQL and markup go beside the compiled code. The demo's files are data, whatever their names. */
function isAsset(source: string): boolean {
  const path = relative(packagePath("src"), source).replaceAll("\\", "/");
  return path.startsWith("runs/agents/demo") || !/^(web|launch)$|\.ts$/.test(path);
}

rmSync(packagePath("dist"), { recursive: true, force: true });
node("node_modules/typescript-native/bin/tsc", "-p", packagePath("src/launch/tsconfig.package.json"));
cpSync(packagePath("src"), packagePath("dist"), { recursive: true, filter: isAsset });
node("src/web/build.ts", packagePath("dist/studio"));
