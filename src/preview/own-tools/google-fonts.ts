// `next/font/google` downloads fonts while it builds, and a build has no network. In its place the
// visitor's browser fetches them, and shows a system font until then or if it can't.
import { posix } from "node:path";
import type { Tree } from "../../projects/tree.ts";

const MODULE = "stagewright-fonts";
const SPECIFIER = "next/font/google";
const IMPORT = /\bimport\s*\{([\w\s,$]*)\}\s*from\s*["']next\/font\/google["']/g;
const VARIABLE = /\bvariable\s*:\s*["'`](--[\w-]+)["'`]/g;
// This older address leaves out the weights that a family lacks, where css2 refuses the request.
const STYLESHEET = "https://fonts.googleapis.com/css?display=swap&family=";
const WEIGHTS = "100,200,300,400,500,600,700,800,900,400italic,700italic";

function familyOf(name: string): string {
  const isSerif =
    /(?<!Sans_)Serif|Playfair|Merriweather$|Lora|Garamond|Baskerville|Cormorant|Fraunces|Crimson|Cinzel/.test(
      name,
    );
  const fallback = /Mono|Code/.test(name)
    ? "ui-monospace, monospace"
    : isSerif
      ? "serif"
      : "system-ui, sans-serif";
  return `"${name.replaceAll("_", " ")}", ${fallback}`;
}

function stylesheet(names: string[], variables: string[]): string {
  const imports = names.map((name) => `@import url("${STYLESHEET}${name.replaceAll("_", "+")}:${WEIGHTS}");`);
  const rules = names.flatMap((name) => [
    `.${name} { font-family: ${familyOf(name)}; }`,
    ...variables.map((variable) => `.${name}${variable} { ${variable}: ${familyOf(name)}; }`),
  ]);
  return [...imports, ...rules, ""].join("\n");
}

function moduleText(names: string[]): string {
  const loaders = names.map((name) => {
    const style = JSON.stringify({ fontFamily: familyOf(name) });
    return `export const ${name} = ({ variable } = {}) => ({ className: classes.${name}, variable: variable && classes["${name}" + variable], style: ${style} });`;
  });
  return [`import classes from "./${MODULE}.module.css";`, ...loaders, ""].join("\n");
}

export function withoutFontDownloads(tree: Tree): Tree {
  const users = [...tree.files]
    .filter(([path, bytes]) => /\.[jt]sx?$/.test(path) && bytes.includes(SPECIFIER))
    .map(([path]) => [path, tree.text(path) ?? ""] as const);
  const found = (pattern: RegExp) =>
    users.flatMap(([, text]) => [...text.matchAll(pattern)].map(([, part = ""]) => part));
  const names = [...new Set(found(IMPORT).flatMap((list) => list.match(/(?<=(^|,)\s*)[A-Z]\w*/g) ?? []))];
  if (names.length === 0) {
    return tree;
  }
  const redirected = users.map(([path, text]) => {
    const target = `./${posix.relative(posix.dirname(path), MODULE)}.js`;
    return [path, text.replace(IMPORT, (statement) => statement.replace(SPECIFIER, target))];
  });
  return tree.with({
    ...Object.fromEntries(redirected),
    [`${MODULE}.js`]: moduleText(names),
    [`${MODULE}.module.css`]: stylesheet(names, [...new Set(found(VARIABLE))]),
  });
}
