import { posix } from "node:path";
import { type CallExpression, type Node, parseSync } from "oxc-parser";
import picomatch from "picomatch";
import { SCRIPT, type Sources } from "./sources.ts";
import { literalValue, nameOf, walk } from "./syntax-tree.ts";

type GlobOptions = { eager?: boolean; import?: string; query?: string; as?: string };

function isImportMeta(node: Node | undefined, property: string): boolean {
  return (
    node?.type === "MemberExpression" &&
    node.object.type === "MetaProperty" &&
    nameOf(node.property) === property
  );
}

/** Keys as Vite spells them, and the project files that they stand for. */
function globMatches(sources: Sources, file: string, patterns: string[]): [string, string][] {
  const rooted = (pattern: string) => sources.localPath(pattern, file) ?? pattern;
  const ignore = patterns
    .filter((pattern) => pattern.startsWith("!"))
    .map((pattern) => rooted(pattern.slice(1)));
  const wanted = patterns.filter((pattern) => pattern && !pattern.startsWith("!"));
  const isMatch = picomatch(wanted.map(rooted), { ignore });
  return [...sources.files.keys()]
    .filter((path) => path !== file && isMatch(path))
    .map((path) => {
      const relative = posix.relative(posix.dirname(file), path).replace(/^(?!\.\.\/)/, "./");
      return [wanted[0]?.startsWith(".") ? relative : `/${path}`, path];
    });
}

/**
 * Turns `import.meta.glob(…)` and `new URL("./asset", import.meta.url)` into ordinary imports of the
 * project's files. Line numbers stay as they were.
 */
export function expandMetaImports(sources: Sources, file: string, text: string): string {
  if (!/import\.meta\.(glob|url)/.test(text)) {
    return text;
  }
  const imports: string[] = [];
  const edits: { node: Node; code: string }[] = [];

  function hoist(specifier: string, name = "*"): string {
    const local = `__meta_import_${imports.length}`;
    const clause = name === "*" ? `* as ${local}` : `{ ${JSON.stringify(name)} as ${local} }`;
    imports.push(`import ${clause} from ${JSON.stringify(specifier)};`);
    return local;
  }

  function expandGlob(call: CallExpression): string {
    const patterns = [literalValue(call.arguments[0]) ?? []].flat().map(String);
    const options = (literalValue(call.arguments[1]) ?? {}) as GlobOptions;
    const query = String(options.query ?? options.as ?? "").replace(/^\??(?=.)/, "?");
    const name = options.import ?? (options.as ? "default" : undefined);
    const entries = globMatches(sources, file, patterns).map(([key, path]) => {
      const pick = name ? `.then((module) => module[${JSON.stringify(name)}])` : "";
      const lazy = `() => import(${JSON.stringify(`/${path}${query}`)})${pick}`;
      return `${JSON.stringify(key)}: ${options.eager ? hoist(`/${path}${query}`, name) : lazy}`;
    });
    return `({ ${entries.join(", ")} })`;
  }

  walk(parseSync(file, text, { lang: /\.m?ts$/.test(file) ? "ts" : "tsx" }).program, (node) => {
    if (node.type === "CallExpression" && isImportMeta(node.callee, "glob")) {
      edits.push({ node, code: expandGlob(node) });
      return false;
    }
    if (
      node.type === "NewExpression" &&
      nameOf(node.callee) === "URL" &&
      isImportMeta(node.arguments[1], "url")
    ) {
      const target = literalValue(node.arguments[0]);
      if (typeof target === "string" && target.startsWith(".")) {
        const specifier = `${target}?${SCRIPT.test(target) ? "worker" : "url"}`;
        edits.push({ node: node.arguments[0] as Node, code: hoist(specifier, "default") });
      }
    }
    return true;
  });

  let expanded = text;
  for (const { node, code } of edits.reverse()) {
    const newlines = text.slice(node.start, node.end).replace(/[^\n]/g, "");
    expanded = expanded.slice(0, node.start) + code + newlines + expanded.slice(node.end);
  }
  return imports.join("") + expanded;
}
