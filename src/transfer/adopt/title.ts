import { titleFrom } from "../../projects/naming.ts";
import type { Tree } from "../../projects/tree.ts";

const MAX_LENGTH = 60;
/** What starters call every app. */
const STARTERS_NAME =
  /^(vite\b.*|tanstack.start.*|(lovable|v0|bolt|react|next(\.js)?|svelte(kit)?|my)( generated)? (app|project)|my v0 project|create next app|app|project|document|untitled|home)$/i;
const TITLES: [file: RegExp, title: RegExp][] = [
  [/^(index|src\/app)\.html$/, /<title[^>]*>([^<%]+)<\/title>/i],
  [
    /^(src\/)?(app\/layout|routes\/__root)\.[jt]sx?$/,
    /\b(?:metadata|meta)\b[\s\S]*?\btitle:\s*(?:\{[^}]*?default:\s*)?(?:"([^"\n]+)"|'([^'\n]+)')/,
  ],
];
const ENTITIES: Record<string, string> = { "&amp;": "&", "&#39;": "'", "&apos;": "'", "&quot;": '"' };

function pageTitle(tree: Tree): string | undefined {
  const found = TITLES.flatMap(([file, title]) =>
    [...tree.files.keys()]
      .filter((path) => file.test(path))
      .map((path) => title.exec(tree.text(path)?.slice(0, 20_000) ?? "")),
  ).find(Boolean);
  // What follows a dash or a bar is a tagline.
  return (found?.[1] ?? found?.[2])
    ?.replace(/&#?\w+;/g, (entity) => ENTITIES[entity] ?? " ")
    .split(/\s[-–—|·]\s/)[0];
}

function presentable(name: string): string {
  const line = name.replace(/[\p{Cc}\s]+/gu, " ").trim();
  return /^[a-z\d._-]+$/.test(line)
    ? titleFrom(line.replace(/[-_]+/g, " "))
    : line.slice(0, MAX_LENGTH).toWellFormed();
}

/** What the app calls itself, or else the first of `names` that says something. */
export function titleOf(tree: Tree, names: (string | undefined)[]): string {
  const candidates = [pageTitle(tree), ...names].flatMap((name) => (name?.trim() ? [presentable(name)] : []));
  return candidates.find((name) => !STARTERS_NAME.test(name)) ?? candidates.at(-1) ?? "Imported app";
}
