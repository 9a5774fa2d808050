// A page that the app led to isn't left with no way in, as when a menu is written anew and an entry forgotten.
import { parse } from "node:path/posix";
import type { Tree } from "../../projects/tree.ts";
import type { FoundFault } from "../gate.ts";
import { lostParts } from "../map/removals.ts";
import { scriptsOf } from "../world/app-source.ts";
import type { PageFiles } from "./page-files.ts";

const COMMENT = /^[ \t]*\/\/.*|^[ \t]*\/\*[\s\S]*?\*\/|\{\s*\/\*[\s\S]*?\*\/\s*\}/gm;
/** Nobody looks for it, as they do for a link. */
const REDIRECT = /<Navigate\b[^<>]*>/g;
const FIXED_PATH = /^(\/[\w-]+)+$/;
/** In a route, `path` stands beside what it draws, and in a menu's entry it doesn't. */
const DRAWS = "(?:element|[cC]omponent|lazy):";
const ENTRY = String.raw`\bpath(?<!${DRAWS}[^{}]{0,200})\s*:(?![^{}]{0,200}${DRAWS})`;
const LEADS_TO = String.raw`(?:\b(?:to|href|url|link)\s*[=:]\s*\{?|\bnavigate\(|${ENTRY})\s*["'\x60]`;

const codeOf = (tree: Tree, files: string[]): string =>
  files.map((file) => tree.text(file)?.replace(COMMENT, "") ?? "").join("\n");
const namesIn = (text: string): string[] => text.match(/\b[A-Z]\w+/g) ?? [];
const countOf = (pattern: string, text: string): number => text.match(new RegExp(pattern, "g"))?.length ?? 0;

/** Whether anything but its route may lead there: the path in any use, a relative link, or an address that is put together. */
function mayBeLedTo({ path }: PageFiles, pages: PageFiles[], code: string): boolean {
  const { base: last } = parse(path);
  const declared = pages.filter((page) => page.path === path).length;
  const above = String.raw`(?:${path.slice(0, -last.length)}|/|\$\{\w+\}/)`;
  return (
    countOf(String.raw`["'\x60}#]${path}/?["'\x60?#$]`, code) > declared ||
    countOf(String.raw`${LEADS_TO}[./]*${last}["'\x60]|["'\x60]${above}(?:\$\{|["']\s*\+)`, code) > 0
  );
}

/** `used` are the files that the app has a use for now. */
export function lostLinks(tree: Tree, base: Tree, pages: PageFiles[], used: string[]): FoundFault<never>[] {
  const changed = used.filter((file) => tree.text(file) !== base.text(file));
  const [before, after] = [codeOf(base, changed), codeOf(tree, changed)];
  const [lost, gained] = [lostParts(before, after, namesIn), lostParts(after, before, namesIn)];
  const isDrawn = (name: string) => scriptsOf(tree).some(([, text]) => text.includes(`<${name}`));
  const isDropped = (file: string) =>
    lost.includes(parse(file).name) && !used.includes(file) && !isDrawn(parse(file).name);
  const dropped = scriptsOf(base).flatMap(([file]) => (isDropped(file) ? [file] : []));
  // A layout that the start-up code draws isn't among the used files.
  const kept = scriptsOf(tree).flatMap(([file]) => (dropped.includes(file) ? [] : [file]));
  // Its old address may be kept for bookmarks.
  const isShownElsewhere = (page: PageFiles) =>
    page.files.some((file) => gained.includes(parse(file).name)) ||
    pages.some((other) => other.path !== page.path && other.files.join() === page.files.join());
  const earlier = [...changed, ...dropped].map((file) => ({
    file,
    code: codeOf(base, [file]).replace(REDIRECT, ""),
  }));
  return pages.flatMap((page) => {
    const { path, files } = page;
    const hadLink = ({ code }: { code: string }) =>
      countOf(String.raw`${LEADS_TO}${path}["'\x60?#]`, code) > 0;
    const file = FIXED_PATH.test(path) && files.length > 0 && earlier.find(hadLink)?.file;
    if (!file || isShownElsewhere(page) || mayBeLedTo(page, pages, codeOf(tree, kept))) {
      return [];
    }
    const message = `Before this change the app led to ${path}, and now nothing does. Put the link back, or remove the page too.`;
    return [{ file, message, identity: `lost link ${path}`, mayBeWaived: true, mayBeAskedFor: true }];
  });
}
