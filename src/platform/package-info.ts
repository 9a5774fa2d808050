import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The location of something that ships beside `src/`, such as `policies`. */
export function packagePath(name: string): string {
  return fileURLToPath(new URL(`../../${name}`, import.meta.url));
}

export const VERSION: string = JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version;
