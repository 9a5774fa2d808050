import { posix } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import { messageOf } from "../../platform/errors.ts";
import { functionPackageFault } from "../../platform/policy/package-policy.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import type { SourceFault } from "../../preview/builder.ts";
import { Tree } from "../../projects/tree.ts";
import { importsIn, resolveRemote } from "./imports.ts";

export const FUNCTIONS = "supabase/functions";

const CONFIG = "supabase/config.toml";
const ENTRY = /^supabase\/functions\/([A-Za-z][\w-]*)\/index\.ts$/;
const SCRIPT = /\.m?[jt]sx?$/;
const MAX_PACKAGES = 30;
/** One that is read with a default of its own is optional. */
const NEEDED_VARIABLE =
  /\b(?:Deno\.env\.get\(\s*["'`](\w+)["'`]\s*\)|process\.env\.(\w+)\b)(?!\s*(?:\?\?|\|\|)\s*(?!["']{2})\S)/g;

const configSchema = z.object({
  functions: z
    .record(z.string(), z.object({ verify_jwt: z.boolean().optional(), enabled: z.boolean().optional() }))
    .default({}),
});
const importMapSchema = z
  .object({ imports: z.record(z.string(), z.string()).default({}) })
  .catch({ imports: {} });

/** One Edge Function, as its files say. */
export type FunctionSource = {
  name: string;
  entry: string;
  /** All that it imports, and its own import map. */
  files: Tree;
  importMapPath?: string;
  verifiesJwt: boolean;
  /** For Deno: where each specifier leads. */
  imports: Record<string, string>;
  packages: { name: string; range: string }[];
  /** The variables that it reads with no default, apart from those that it is given. */
  needs: string[];
  sendsMail: boolean;
  /** It can't run while there is one. */
  faults: SourceFault[];
};

function readConfig(tree: Tree): z.infer<typeof configSchema> & { faults: SourceFault[] } {
  try {
    return { ...configSchema.parse(parseToml(tree.text(CONFIG) ?? "")), faults: [] };
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    return { functions: {}, faults: [{ file: CONFIG, message: `This file can't be read: ${why}` }] };
  }
}

function importMapOf(
  tree: Tree,
  name: string,
): { path?: string; apply(specifier: string): string | undefined } {
  const path = [`${FUNCTIONS}/${name}`, FUNCTIONS]
    .flatMap((folder) => ["deno.json", "deno.jsonc", "import_map.json"].map((file) => `${folder}/${file}`))
    .find((candidate) => tree.files.has(candidate));
  const entries = Object.entries(importMapSchema.parse(path && parseJsonc(tree.text(path) ?? "")).imports);
  return {
    path,
    apply(specifier) {
      const [key, value] =
        entries.find(([key]) => key === specifier) ??
        entries.find(([key]) => specifier.startsWith(key.replace(/\/?$/, "/"))) ??
        [];
      const mapped = key === undefined ? undefined : value + specifier.slice(key.length);
      return mapped?.startsWith(".") ? `./${posix.join(posix.dirname(path ?? ""), mapped)}` : mapped;
    },
  };
}

function readFunction(
  tree: Tree,
  name: string,
  lists: Policy["packages"],
): Omit<FunctionSource, "verifiesJwt"> {
  const entry = `${FUNCTIONS}/${name}/index.ts`;
  const importMap = importMapOf(tree, name);
  const paths = new Set([entry, ...(importMap.path ? [importMap.path] : [])]);
  const imports: Record<string, string> = {};
  const packages = new Map<string, { name: string; range: string }>();
  const faults: SourceFault[] = [];

  function follow(file: string, specifier: string): string | undefined {
    const mapped = importMap.apply(specifier);
    if ((mapped ?? specifier).startsWith(".")) {
      const path = posix.join(mapped ? "" : posix.dirname(file), mapped ?? specifier);
      Object.assign(imports, mapped && { [specifier]: mapped });
      return tree.files.has(path)
        ? void paths.add(path)
        : `"${specifier}" is no file. Deno needs the whole name, with its ".ts".`;
    }
    const resolved = resolveRemote(mapped ?? specifier);
    if ("fault" in resolved) {
      return resolved.fault;
    }
    const refusal = resolved.wants && functionPackageFault(resolved.wants.name, lists);
    if (resolved.wants) {
      packages.set(JSON.stringify(resolved.wants), resolved.wants);
    }
    imports[specifier] = resolved.target;
    return refusal && `"${resolved.wants?.name}" ${refusal}.`;
  }

  for (const file of paths) {
    for (const { specifier, line } of SCRIPT.test(file) ? importsIn(tree.text(file) ?? "") : []) {
      const message = follow(file, specifier);
      faults.push(...(message ? [{ file, line, message }] : []));
    }
  }
  if (packages.size > MAX_PACKAGES) {
    faults.push({ file: entry, message: `A function may import ${MAX_PACKAGES} packages. Split it.` });
  }
  const read = [...paths].flatMap((file) => [...(tree.text(file) ?? "").matchAll(NEEDED_VARIABLE)]);
  return {
    name,
    entry,
    files: new Tree([...paths].map((path) => [path, tree.files.get(path) as Buffer])),
    importMapPath: importMap.path,
    imports,
    packages: [...packages.keys()].sort().map((key) => JSON.parse(key)),
    needs: [...new Set(read.map((match) => match[1] ?? match[2] ?? ""))].filter(
      (name) => !/^(SUPABASE|SB|DENO|NODE)_|^SMTP_(URL|FROM)$/.test(name),
    ),
    sendsMail: [...paths].some((path) => tree.text(path)?.includes("SMTP_URL")),
    faults,
  };
}

export function functionsIn(tree: Tree, lists: Policy["packages"]): FunctionSource[] {
  const names = [...tree.files.keys()].flatMap((path) => ENTRY.exec(path)?.[1] ?? []);
  const config = readConfig(names.length > 0 ? tree : new Tree());
  return names
    .filter((name) => config.functions[name]?.enabled !== false)
    .map((name) => {
      const source = readFunction(tree, name, lists);
      const verifiesJwt = config.functions[name]?.verify_jwt ?? true;
      return { ...source, verifiesJwt, faults: [...config.faults, ...source.faults] };
    });
}
