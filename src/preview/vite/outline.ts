import { type Node, type Program, parseSync } from "oxc-parser";
import type { Outline, SourceFault, SourceSymbol } from "../builder.ts";
import { lineAt, nestingFault } from "../source-text.ts";
import { findEmptyChoices } from "./empty-choices.ts";
import { findLateHooks } from "./late-hooks.ts";
import { readMarkupFile } from "./markup-file.ts";
import { expandMetaImports } from "./meta-imports.ts";
import { findRoutes } from "./routes.ts";
import { SCRIPT, type Sources } from "./sources.ts";
import { nameOf } from "./syntax-tree.ts";
import { boundNames, findUses } from "./uses.ts";
import { findAddresses } from "./written-addresses.ts";
import { findCalls } from "./written-calls.ts";

/** Tests and stories need tools that are not installed, and are no part of the app. */
const NOT_THE_APP = /\.(test|spec|stories)\.\w+$|(^|\/)(__tests__|__mocks__|tests?)\/|(^|\/)setupTests\./;

/** `names` are used as values. `mentioned` adds types and unused names, and is missing if all is imported. */
type Imported = { names: string[]; mentioned?: string[] };

export type PackageImport = Imported & { specifier: string; file: string; line: number };

export type SourceOutline = Outline & {
  /** Each script that was read, as the bundler should see it. */
  scripts: Map<string, string>;
  syntaxFaults: SourceFault[];
  isTooDeep: boolean;
  packageImports: PackageImport[];
};

export function appScripts(
  paths: Iterable<string>,
  isModule = (path: string) => SCRIPT.test(path),
): string[] {
  return [...paths].filter((path) => path.startsWith("src/") && isModule(path) && !NOT_THE_APP.test(path));
}

/** Adds one file's symbols and imports to the outline, and returns the scripts that it imports. */
function outlineFile(
  sources: Sources,
  file: string,
  text: string,
  program: Program,
  outline: SourceOutline,
): string[] {
  const imported: string[] = [];
  const usedNames = new Set<string>();
  const [mayCall, maySelect, mayLead] = [
    text.includes("supabase"),
    text.includes("<SelectItem"),
    /router|location|edirect|localhost|127\.0/.test(text),
  ];

  function symbol(name: string): SourceSymbol {
    const found = outline.symbols.get(`${file}#${name}`) ?? { file, uses: [] };
    outline.symbols.set(`${file}#${name}`, found);
    return found;
  }

  function exportAs(name: string): SourceSymbol {
    symbol("*").uses.push(`${file}#export ${name}`);
    return symbol(`export ${name}`);
  }

  /** Returns the imported script, if the specifier names one of the project's. */
  function follow(specifier: string, offset: number, what: Imported = { names: [] }): string | undefined {
    const resolution = sources.resolve(specifier, file);
    const line = lineAt(text, offset);
    if (resolution.kind === "fault") {
      outline.importFaults.push({ file, line, message: resolution.message });
    } else if (resolution.kind === "url" && !specifier.startsWith("data:")) {
      const message = `"${specifier}" is on another site, so it can't be checked. Add the package with npm_install.`;
      outline.importFaults.push({ file, line, message });
    } else if (resolution.kind === "package") {
      outline.packageImports.push({ ...what, specifier, file, line });
    } else if (resolution.kind === "file" && sources.isModule(resolution.path) && !resolution.query) {
      imported.push(resolution.path);
      return resolution.path;
    }
    return undefined;
  }

  function declare(owners: SourceSymbol[], node: Node): void {
    const { names, dynamicImports, hasMarkup, isPlaceholder } = findUses(node);
    const loaded = dynamicImports.map(({ specifier, offset }) => follow(specifier, offset));
    for (const owner of owners) {
      owner.uses.push(...[...names].map((name) => `${file}#${name}`));
      owner.uses.push(...loaded.filter(Boolean).map((path) => `${path}#*`));
      owner.hasMarkup ||= hasMarkup;
      owner.isPlaceholder ||= isPlaceholder;
    }
    const [first] = owners;
    if (first) {
      first.lateHooks = [...(first.lateHooks ?? []), ...findLateHooks(node, text)];
      first.calls = [...(first.calls ?? []), ...(mayCall ? findCalls(node, text) : [])];
      first.addresses = [...(first.addresses ?? []), ...(mayLead ? findAddresses(node, text) : [])];
      first.emptyChoices = [
        ...(first.emptyChoices ?? []),
        ...(maySelect ? findEmptyChoices(node, text) : []),
      ];
    }
    for (const name of names) {
      usedNames.add(name);
    }
  }

  function declareStatement(node: Node): void {
    if (node.type === "VariableDeclaration") {
      for (const declarator of node.declarations) {
        declare(boundNames(declarator.id).map(symbol), declarator);
      }
      return;
    }
    // `routes.push(…)` and `Card.Header = …` add to the thing that they start with.
    const changed =
      node.type === "ExpressionStatement"
        ? /^([\w$]+)[.[]/.exec(text.slice(node.start, node.start + 80))
        : null;
    const owners = changed?.[1] && changed[1] !== "console" ? [changed[1]] : boundNames(node);
    declare(owners.map(symbol), node);
  }

  for (const node of program.body) {
    if (node.type === "ExportDefaultDeclaration") {
      declare([exportAs("default"), ...boundNames(node.declaration).map(symbol)], node.declaration);
    } else if (node.type === "ExportAllDeclaration" && node.exportKind !== "type") {
      const target = follow(node.source.value, node.start);
      (node.exported ? exportAs(nameOf(node.exported)) : exportAs("*")).uses.push(`${target}#*`);
    } else if (node.type === "ExportNamedDeclaration" && node.exportKind !== "type") {
      const specifiers = node.specifiers.filter((entry) => entry.exportKind !== "type");
      const locals = specifiers.map((entry) => nameOf(entry.local));
      const target =
        node.source && follow(node.source.value, node.start, { names: locals, mentioned: locals });
      for (const entry of specifiers) {
        const local = nameOf(entry.local);
        exportAs(nameOf(entry.exported)).uses.push(
          node.source ? `${target}#export ${local}` : `${file}#${local}`,
        );
        usedNames.add(local);
      }
      if (node.declaration) {
        declareStatement(node.declaration);
        for (const name of boundNames(node.declaration)) {
          exportAs(name).uses.push(`${file}#${name}`);
        }
      }
    } else if (node.type !== "ImportDeclaration" && !node.type.startsWith("Export")) {
      declareStatement(node);
    }
  }

  for (const node of program.body) {
    // Imports of types leave nothing to bundle. The type check covers them.
    if (
      node.type === "ImportDeclaration" &&
      node.importKind !== "type" &&
      !isDeclarationsOnly(node.source.value)
    ) {
      const bindings = node.specifiers.map((entry) => {
        const whole = entry.type === "ImportDefaultSpecifier" ? "default" : "*";
        return {
          local: entry.local.name,
          name: entry.type === "ImportSpecifier" ? nameOf(entry.imported) : whole,
        };
      });
      const needed = bindings.filter(({ local, name }) => name !== "*" && usedNames.has(local));
      const target = follow(node.source.value, node.source.start, {
        names: needed.map(({ name }) => name),
        mentioned: bindings.some(({ name }) => name === "*") ? undefined : bindings.map(({ name }) => name),
      });
      for (const { local, name } of target ? bindings : []) {
        symbol(local).uses.push(name === "*" ? `${target}#*` : `${target}#export ${name}`);
      }
    }
  }

  function isDeclarationsOnly(specifier: string): boolean {
    return (
      sources.files.has(`${sources.localPath(specifier, file)}.d.ts`) &&
      sources.resolve(specifier, file).kind === "fault"
    );
  }

  return imported;
}

function readScript(sources: Sources, file: string, outline: SourceOutline): string[] {
  const source = sources.text(file) ?? "";
  const markup = sources.isMarkup(file) ? readMarkupFile(source) : undefined;
  const text = markup?.script ?? expandMetaImports(sources, file, source);
  const { program, errors } = parseSync(file, text, {
    lang: markup || /\.m?ts$/.test(file) ? "ts" : "tsx",
    sourceType: "module",
  });
  const [error] = errors;
  if (error) {
    const line = lineAt(text, error.labels[0]?.start ?? 0);
    outline.syntaxFaults.push({ file, line, cause: "syntax", message: `Syntax error: ${error.message}` });
    return [];
  }
  outline.scripts.set(file, text);
  outline.routes.push(...(/path|createFileRoute/.test(text) ? findRoutes(program) : []));
  if (markup) {
    const uses = markup.names.map((name) => `${file}#${name}`);
    const { isPlaceholder } = markup;
    outline.symbols.set(`${file}#export default`, { file, uses, hasMarkup: true, isPlaceholder });
    outline.symbols.set(`${file}#*`, { file, uses: [`${file}#export default`] });
  }
  return outlineFile(sources, file, text, program, outline);
}

/** Reads every script under `src/`, the entries, and whatever they import. */
export function outlineSources(sources: Sources, entries: string[]): SourceOutline {
  const outline: SourceOutline = {
    importFaults: [],
    symbols: new Map(),
    routes: [],
    scripts: new Map(),
    syntaxFaults: [],
    isTooDeep: false,
    packageImports: [],
  };
  const files = new Set([
    ...entries.filter((path) => sources.isModule(path)),
    ...appScripts(sources.files.keys(), (path) => sources.isModule(path)),
  ]);
  for (const file of files) {
    let tooDeep = nestingFault(file, sources.text(file) ?? "");
    try {
      for (const path of tooDeep || file.endsWith(".d.ts") ? [] : readScript(sources, file, outline)) {
        files.add(path);
      }
    } catch (error) {
      if (!(error instanceof RangeError)) {
        throw error;
      }
      tooDeep = { file, line: 1, message: "This file is too deeply nested to read. Flatten it." };
    }
    if (tooDeep) {
      outline.scripts.delete(file);
      outline.syntaxFaults.push(tooDeep);
      outline.isTooDeep = true;
    }
  }
  return outline;
}
