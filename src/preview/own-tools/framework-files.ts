// What a build's copy of an app gets, so that its framework builds for this host. None of it reaches git.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { contentType } from "../../edge/site.ts";
import type { Tree } from "../../projects/tree.ts";
import { VITE_CONFIG } from "./reasons.ts";
import { OWN_DIR, type OwnTools } from "./recipes.ts";

type Changes = Record<string, string | Buffer | null>;

const BUILT_EXTENSIONS = [".js", ".mjs", ".css", ".html", ".json", ".svg", ".wasm", ".woff", ".woff2"];
const SECRET_READ =
  /\bprocess\.env\.(?!NEXT_PUBLIC_|VITE_|PUBLIC_)(\w*(?:KEY|SECRET|TOKEN|PASSWORD|_URI|DATABASE_URL))\b/g;
const NEXT_TYPES = '/// <reference types="next" />\n/// <reference types="next/image-types/global" />\n';

export function script(name: string): string {
  return readFileSync(new URL(`./scripts/${name}`, import.meta.url), "utf8");
}

/** Moves the app's config aside, and puts one that imports and adjusts it under the name that `nameFor` gives. */
function wrapped(
  tree: Tree,
  config: RegExp,
  wrapper: string,
  nameFor: (extension: string) => string,
): Changes {
  const path = [...tree.files.keys()].find((candidate) => config.test(candidate));
  const extension = posix.extname(path ?? "config.mjs");
  const own = `own-config${extension}`;
  return {
    ...(path && { [path]: null }),
    [own]: (path && tree.files.get(path)) ?? "export default {};",
    [nameFor(extension)]: script(wrapper).replace("./own-config", `./${own}`),
  };
}

function contentTypes(tree: Tree): string {
  const extensions = [...BUILT_EXTENSIONS, ...[...tree.files.keys()].map((path) => posix.extname(path))];
  return JSON.stringify(
    Object.fromEntries(extensions.map((extension) => [extension, contentType(extension)])),
  );
}

const FILES: Record<OwnTools, (tree: Tree) => Changes> = {
  vite: () => ({}),
  "tanstack-start": (tree) => ({
    ...wrapped(tree, VITE_CONFIG, "start.config.mjs", () => "vite.stagewright.config.mjs"),
    [`${OWN_DIR}/serve-fetch.mjs`]: script("serve-fetch.mjs"),
    [`${OWN_DIR}/content-types.json`]: contentTypes(tree),
  }),
  next: (tree) => ({
    ...wrapped(
      tree,
      /^next\.config\.m?[jt]s$/,
      "next.config.mjs",
      (end) => `next.config${end.endsWith("ts") ? end : ".mjs"}`,
    ),
    ...(tree.files.has("tsconfig.json") && { "next-env.d.ts": NEXT_TYPES }),
  }),
  sveltekit: (tree) =>
    tree.files.has("svelte.config.js")
      ? wrapped(tree, /^svelte\.config\.js$/, "svelte.config.mjs", () => "svelte.config.js")
      : {},
};

export function withFrameworkFiles(tree: Tree, ownTools: OwnTools | undefined): Tree {
  return ownTools ? tree.with(FILES[ownTools](tree)) : tree;
}

/** Many apps make their API clients on import and throw without a key, and a build gets no real secret. */
export function secretsToBuild(tree: Tree): Record<string, string> {
  const scripts = [...tree.files.keys()].filter((path) => /\.[cm]?[jt]sx?$/.test(path));
  const names = scripts.flatMap((path) =>
    [...(tree.text(path) ?? "").matchAll(SECRET_READ)].map(([, name = ""]) => name),
  );
  const standIn = (name: string) =>
    /_UR[IL]$/.test(name) ? "postgres://build@stand-in.invalid/app" : "stand-in";
  return Object.fromEntries(names.map((name) => [name, standIn(name)]));
}
