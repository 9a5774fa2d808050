// Which files draw each route.
import type { App } from "../../preview/app.ts";
import type { SourceSymbol } from "../../preview/builder.ts";
import { fileRoutes } from "../../preview/sandboxed/file-routes.ts";
import { reachableFrom, type Symbols } from "../symbols.ts";
import { scriptsOf } from "../world/app-source.ts";

const PATH = /\bpath\s*[=:]\s*\{?\s*["'`]([^"'`]*)["'`]/;
const COMPONENT = /(?<!fallback=\{\s*)<([A-Z]\w*)|\b[cC]omponent\s*[=:]\s*\{?\s*([A-Z]\w*)/g;
const MAX_DECLARATION = 400;

/** `path` is as it is written, which may be only the end of the route. `isFileRoute`: the file's place makes it a page. */
export type PageFiles = { path: string; files: string[]; isFileRoute: boolean };

function declaredIn(file: string, text: string, symbols: Symbols): PageFiles[] {
  const fileRoute = /\bcreate(?:Lazy)?FileRoute\(\s*["'`]([^"'`]*)/.exec(text)?.[1];
  if (fileRoute !== undefined) {
    return [
      {
        path: fileRoute.replace(/\/(_[^/]*|\([^/]*\))|_(?=\/|$)/g, "") || "/",
        files: [file],
        isFileRoute: true,
      },
    ];
  }
  const declarations = text.includes("<Route")
    ? text.split(/<Route\b/)
    : /\belement:|[cC]omponent:/.test(text)
      ? text.split(/(?=\bpath\s*:)/)
      : [];
  return declarations.slice(1).flatMap((declaration) => {
    const [own = ""] = declaration
      .slice(0, MAX_DECLARATION)
      .split(/<\/Route|(?<=(\/>|<\/\w+>|\))\s*)\}\s*\/?>|\bchildren:|\]/);
    const path = PATH.exec(own)?.[1];
    const ids = [...own.matchAll(COMPONENT)].map(([, tag, name]) => `${file}#${tag ?? name}`);
    const drawn = reachableFrom(ids, symbols, ({ hasMarkup }) => !hasMarkup).filter(
      ({ hasMarkup }) => hasMarkup,
    );
    return path === undefined
      ? []
      : [{ path, files: [...new Set(drawn.map((symbol) => symbol.file))], isFileRoute: false }];
  });
}

export function pageFilesOf({ tree, template }: App, symbols: Symbols): PageFiles[] {
  const byPlace = template.sandbox ? [...fileRoutes(template.sandbox.routes, tree.files.keys())] : [];
  return [
    ...byPlace.map(([file, path]) => ({ path, files: [file], isFileRoute: true })),
    ...scriptsOf(tree).flatMap(([file, text]) => declaredIn(file, text, symbols)),
  ];
}

/** The declarations that the app's entry or one of its pages has a use for. */
export function usedBy({ template }: App, pages: PageFiles[], symbols: Symbols): SourceSymbol[] {
  const entries = [template.entry, ...pages.flatMap(({ files }) => files)];
  return reachableFrom(
    entries.map((file) => `${file}#*`),
    symbols,
  );
}
