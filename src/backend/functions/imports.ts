import { isBuiltin } from "node:module";
import { validRange } from "semver";

/** Modules that the service supplies in place of Deno's remote ones. */
export const SHIMS = { serve: "./.stagewright/serve.ts", globals: "./.stagewright/globals.ts" };

export type Resolved = { target: string; wants?: { name: string; range: string } } | { fault: string };

const IMPORT =
  /(?:^|;)[ \t]*(?:import\s*|(?:import|export)\b[^"'`;=()]{0,4000}?\bfrom\s*)["']([^"'\n]+)["']|\bimport\(\s*["']([^"'\n]+)["']|^\/\/\/\s*<reference (?:types|path(?=="\.))="([^"]+)"/gm;
const NPM_HOSTS =
  /^(npm:\/?|jsr:\/?(?=@supabase\/)|https:\/\/(esm\.sh\/(v\d+\/|stable\/)?\*?|cdn\.skypack\.dev\/|cdn\.jsdelivr\.net\/npm\/))/;
const PACKAGE = /^((?:@[^/@]+\/)?[^/@]+)(?:@([^/]+))?(\/.*)?$/;
const STD_SERVE = /^https:\/\/deno\.land\/std(@[^/]+)?\/http\/(server|mod)\.ts$/;
/** Deno's own copies of Node's modules, from before it had them built in. */
const STD_NODE = /^https:\/\/deno\.land\/std(?:@[^/]+)?\/node\/([\w/]+)\.ts$/;
const ONLY_GLOBALS =
  /@supabase\/functions-js(@[^/]+)?\/(src\/)?edge-runtime\.d\.ts$|^https:\/\/deno\.land\/x\/xhr[@/]/;
const DENO_ZOD = /^https:\/\/deno\.land\/x\/zod(?:@v?([^/]+))?\/(?:mod|index)\.ts$/;

/** What a source file imports. One that this misses is simply not installed, and Deno names it. */
export function importsIn(text: string): { specifier: string; line: number }[] {
  let [line, counted] = [1, 0];
  return [...text.matchAll(IMPORT)].map((match) => {
    const end = match.index + match[0].length;
    line += text.slice(counted, end).split("\n").length - 1;
    counted = end;
    return { specifier: match[1] ?? match[2] ?? match[3] ?? "", line };
  });
}

/** Functions are given no network to load code from, so each remote module becomes an npm package or a shim. */
export function resolveRemote(specifier: string): Resolved {
  if (specifier.startsWith("node:")) {
    return { target: specifier };
  }
  const builtIn = specifier.replace(STD_NODE, "node:$1");
  if (builtIn !== specifier && isBuiltin(builtIn)) {
    return { target: builtIn };
  }
  if (ONLY_GLOBALS.test(specifier) || STD_SERVE.test(specifier)) {
    return { target: STD_SERVE.test(specifier) ? SHIMS.serve : SHIMS.globals };
  }
  const zod = DENO_ZOD.exec(specifier);
  const address = zod ? `npm:zod@${zod[1] ?? "3"}` : specifier;
  const path = address.replace(NPM_HOSTS, "").replace(/\?.*|\/\+esm$/, "");
  const [, name, version = "*", subpath = ""] = (NPM_HOSTS.test(address) && PACKAGE.exec(path)) || [];
  if (!name) {
    return {
      fault: `"${specifier}" can't be loaded here. Import an npm package as "npm:<name>@<version>", or a "node:" module.`,
    };
  }
  const range = version === "latest" ? "*" : version;
  return validRange(range)
    ? { target: `npm:${name}@${range}${subpath}`, wants: { name, range } }
    : { fault: `"${specifier}" names no version. Use one such as npm:${name}@2.` };
}
