import { posix } from "node:path";
import { parse } from "jsonc-parser";
import { nestingFault } from "../source-text.ts";

/** Settings that only make the checker more or less strict. */
const STRICTNESS = [
  "strict",
  "noImplicitAny",
  "strictNullChecks",
  "useUnknownInCatchVariables",
  "experimentalDecorators",
];

export type TsconfigData = {
  paths: Record<string, string[]>;
  strictness: Record<string, boolean>;
  jsxImportSource?: string;
};

/** Like TypeScript, it reads what it can of a broken file. An alias that is lost shows as an import fault. */
function compilerOptionsIn(file: string, text: string): Record<string, unknown> {
  return (!nestingFault(file, text) && parse(text)?.compilerOptions) || {};
}

/**
 * Reads import aliases and strictness from an app's tsconfig, as data. The file is never given to a
 * tool as its configuration, so `extends`, `plugins` and `typeRoots` have no effect.
 */
export function readTsconfigData(read: (path: string) => string | undefined): TsconfigData {
  const data: TsconfigData = { paths: { "@/*": ["./src/*"] }, strictness: {} };
  for (const file of ["jsconfig.json", "tsconfig.json", "tsconfig.app.json"]) {
    const options = compilerOptionsIn(file, read(file) ?? "{}");
    const baseUrl = typeof options.baseUrl === "string" ? options.baseUrl : ".";
    for (const [alias, targets] of Object.entries(options.paths ?? {})) {
      const [target] = Array.isArray(targets) ? targets : [];
      if (typeof target === "string" && alias.split("*").length <= 2) {
        data.paths[alias] = [`./${posix.join(baseUrl, target)}`];
      }
    }
    if (posix.join(baseUrl, ".").replace(/\/$/, "") !== ".") {
      data.paths["*"] ??= [`./${posix.join(baseUrl, "*")}`];
    }
    if (/^(preact|solid-js|vue|@emotion\/react)$/.test(String(options.jsxImportSource))) {
      data.jsxImportSource = String(options.jsxImportSource);
    }
    for (const name of STRICTNESS) {
      if (typeof options[name] === "boolean") {
        data.strictness[name] = options[name];
      }
    }
  }
  return data;
}
