// What the difference between a map's version of an app and this one may alter. In doubt, everything.
import type { FunctionSource } from "../../backend/functions/sources.ts";
import type { Reach } from "../../browser/explore/reuse.ts";
import type { App } from "../../preview/app.ts";
import type { Tree } from "../../projects/tree.ts";
import { feedersOf, importersOf, type Symbols, withUsers } from "../symbols.ts";
import { type AppMap, digestsOf } from "./app-map.ts";
import { changedCode } from "./changed-code.ts";
import { lostWordsOf } from "./looks.ts";
import { handoversIn, lostParts } from "./removals.ts";

type Kind = "inert" | "sql" | "function" | "style" | "picture" | "script" | "other";

/** The first that matches counts. */
const KINDS: [Kind, RegExp][] = [
  ["sql", /\.sql$/],
  ["function", /^supabase\/(functions\/|config\.toml$)/],
  ["inert", /^[^/]*\.md$|^(docs|journeys|\.github)\/|^\.gitignore$|\.d\.ts$|\.(test|spec|stories)\.\w+$/],
  ["style", /\.(s?css|less)$/],
  ["picture", /\.(png|jpe?g|gif|webp|avif|svg|ico|woff2?|ttf)$/],
  ["script", /^(?!public\/).+\/[^/]+\.(m?[jt]sx?|svelte|vue)$/],
];

/** Such a statement may change what other tables give, or who may ask. */
const REACHES_FURTHER =
  /\b(function|procedure|trigger|view|drop|revoke|rename|restrictive|storage|do)\b|\balter\s+(policy|type)|\ball\s+tables\b/i;

export type Since = { map: AppMap; reach: Reach; changed: string[] };

type Build = { symbols: Symbols; functions: FunctionSource[]; hasServer: boolean; base?: Tree };

function sqlTargets(paths: string[], { tree }: App, { digests }: AppMap): string[] {
  const sql = paths
    .map((path) => tree.text(path) ?? "")
    .join("\n")
    .replace(/--.*/g, "");
  const isRewritten = paths.some((path) => Object.hasOwn(digests, path));
  return isRewritten || REACHES_FURTHER.test(sql) ? ["*"] : [...new Set(sql.match(/\w+/g))];
}

function tablesApart(files: string[], symbols: Symbols): Reach["apart"] {
  const feeders = feedersOf(files, symbols);
  const reads = [...symbols.values()].flatMap(({ file, calls = [] }) =>
    calls.filter(({ api }) => api === "rest").map((call) => ({ ...call, file })),
  );
  const near = reads
    .filter(({ file }) => feeders.has(file))
    .flatMap(({ target, select }) => [target, ...(select?.match(/\w+/g) ?? [])]);
  const byTable = Map.groupBy(
    reads.filter(({ target }) => !near.includes(target)),
    ({ target }) => target,
  );
  return Object.fromEntries([...byTable].map(([table, same]) => [table, same.map(({ file }) => file)]));
}

export function sinceMap(map: AppMap, app: App, { symbols, functions, hasServer, base }: Build): Since {
  const digests = digestsOf(app);
  const changed = Object.keys({ ...map.digests, ...digests }).filter(
    (path) => map.digests[path] !== digests[path],
  );
  const kindOf = (path: string): Kind =>
    path === app.template.databaseTypes
      ? "inert"
      : (KINDS.find(([, pattern]) => pattern.test(path))?.[0] ?? "other");
  const {
    sql = [],
    function: ofFunctions = [],
    style = [],
    picture = [],
    script = [],
    other = [],
  } = Object.groupBy(changed, kindOf);
  const usesChanged = ({ files }: FunctionSource) =>
    ofFunctions.some((path) => files.files.has(path) || !app.tree.files.has(path) || path.endsWith(".toml"));
  const removed = ofFunctions.flatMap(
    (path) => /^supabase\/functions\/([^/]+)\/index\.ts$/.exec(path)?.[1] ?? [],
  );
  const names = [...functions.filter(usesChanged).map(({ name }) => name), ...removed];
  const [loaded, ran] = [Object.keys(map.ran.functions), Object.keys(map.ran.code)];
  // It is loaded for what it does at the start, as the entry is.
  const setsUp = (file: string) =>
    loaded.includes(file) && app.tree.files.has(file) && importersOf([file], symbols).length === 1;
  const usersOf = (paths: string[]) => [
    ...withUsers(paths, symbols, (file) => ran.includes(file) || !loaded.includes(file)),
  ];
  const files = usersOf(script);
  const before = base?.id === map.treeId ? base : undefined;
  // What runs on a server leaves no trace in the browser.
  const isUntraced = hasServer || loaded.length === 0;
  const reach = {
    isWhole:
      other.length > 0 ||
      files.some((file) => setsUp(file) && (script.includes(file) || !ran.includes(file))) ||
      (isUntraced && script.length > 0),
    hasStyles: style.length > 0 || picture.some((path) => Object.hasOwn(map.digests, path)),
    files,
    apart: tablesApart(script, symbols),
    holders: importersOf(importersOf(script, symbols), symbols),
    thinned: script.filter(
      (path) => lostParts(before?.text(path) ?? "", app.tree.text(path) ?? "", handoversIn).length > 0,
    ),
    ...changedCode(script, { before, after: app.tree, functions: map.ran.functions, withUsers: usersOf }),
    lostWords: before && lostWordsOf(changed, before, app.tree),
    targets: [
      ...(sql.length > 0 ? sqlTargets(sql, app, map) : []),
      ...names.map((name) => `functions/${name}`),
    ],
  };
  return { map, reach, changed };
}
