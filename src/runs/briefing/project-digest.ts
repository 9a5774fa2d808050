// What an agent would otherwise spend its first turns reading.
import { posix } from "node:path";
import { isMigration } from "../../backend/migration-files.ts";
import { readManifest } from "../../preview/packages/wanted.ts";
import { KIT_DIR, type Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Digest } from "../agents/briefing.ts";

/** In characters. With the file list's own limit, a first message stays under about 64,000 besides the prompt. */
const MAX = { instructions: 8000, schema: 8000, routes: 2000, files: 24_000, file: 8000 };
const MAX_FILES = 8;
const MAX_SEARCHED = 100_000;
const SOURCE = /\.([jt]sx?|svelte|vue|css|html)$/;
const ROUTE = /<Route\b[^>]*\bpath=|\bpath:\s*["'`]\//;
const PAGE_FILE = /^(src\/)?(app\/(.*\/)?page|routes\/.*)\.\w+$/;

const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}\n(cut)` : text;
const folded = (text: string): string => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function wordsIn(prompt: string): string[] {
  const segments = new Intl.Segmenter(undefined, { granularity: "word" }).segment(
    folded(prompt.slice(0, 5000)),
  );
  const words = [...segments].flatMap(({ segment, isWordLike }) =>
    isWordLike ? segment.replace(/(?<=...)s$/, "") : [],
  );
  return [...new Set(words)].filter((word) => Buffer.byteLength(word) > 2).slice(0, 60);
}

/** A word counts for more the fewer files have it, and most in a file's name. */
function byRelevance(prompt: string, texts: Map<string, string>, entry: string): string[] {
  const files = [...texts].map(([path, text]) => ({
    path,
    name: folded(path),
    text: folded(text.slice(0, MAX_SEARCHED)),
    score: path === entry ? 1 : 0,
  }));
  for (const word of wordsIn(prompt)) {
    const having = files.filter(({ name, text }) => name.includes(word) || text.includes(word));
    for (const file of having) {
      file.score += Math.log(1 + files.length / having.length) * (file.name.includes(word) ? 3 : 1);
    }
  }
  return files.sort((a, b) => b.score - a.score).map(({ path }) => path);
}

/** The migrations if they fit, since they hold the policies too. Otherwise each table's columns. */
function schemaOf(paths: string[], tree: Tree, { databaseTypes }: Template): string {
  const sql = paths
    .filter(isMigration)
    .map((path) => tree.text(path))
    .join("\n");
  const tables = (tree.text(databaseTypes) ?? "").matchAll(/([\w"]+): \{\s*Row: \{([^}]*)\}/g);
  const columns = [...tables].map(
    ([, name, row = ""]) => `${name}: ${row.trim().replace(/;?\s*\n\s*/g, ", ")}`,
  );
  return cut(sql.length > MAX.schema && columns.length > 0 ? columns.join("\n") : sql, MAX.schema);
}

/** The template's notes describe a new project. An older or imported one may have less. */
function lackingFrom(tree: Tree, template: Template): string {
  const kit = [...template.tree.files.keys()].filter(
    (path) => path.startsWith(KIT_DIR) && !tree.files.has(path),
  );
  const packages = Object.keys(readManifest(template.tree).dependencies).filter(
    (name) => !tree.text("package.json")?.includes(`"${name}"`),
  );
  const lines = [
    kit.length > 0 &&
      `Not in ${KIT_DIR}, so write one before you import it: ${kit.map((path) => posix.parse(path).name).join(", ")}. Read a part that is there before you rely on its props.`,
    packages.length > 0 && `Not installed: ${packages.join(", ")}.`,
  ];
  return lines.filter(Boolean).join("\n");
}

/** `paths` are those that the agent may read. */
export function digestOf(prompt: string, paths: string[], tree: Tree, template: Template): Digest {
  const isOwn = (path: string) => !template.tree.files.get(path)?.equals(tree.files.get(path) as Buffer);
  const own = paths.filter(
    (path) =>
      SOURCE.test(path) &&
      isOwn(path) &&
      path !== template.databaseTypes &&
      !path.includes("/components/ui/"),
  );
  const texts = new Map(own.map((path) => [path, tree.text(path) ?? ""]));
  const ranked = byRelevance(prompt, texts, template.entry);
  const routes = [...texts].flatMap(([path, text]) =>
    PAGE_FILE.test(path)
      ? path
      : text.split("\n").flatMap((line) => (ROUTE.test(line) ? `${path}: ${line.trim().slice(0, 160)}` : [])),
  );

  const files: Digest["files"] = [];
  let room = MAX.files;
  for (const path of ranked.slice(0, MAX_FILES)) {
    const text = texts.get(path) ?? "";
    if (text.length <= Math.min(room, MAX.file)) {
      files.push({ path, text });
      room -= text.length;
    }
  }
  const instructionsFile = paths.find((path) => path.toLowerCase() === "agents.md");
  return {
    instructions: cut(
      new TextDecoder().decode(tree.files.get(instructionsFile ?? "")).trim(),
      MAX.instructions,
    ),
    lacking: lackingFrom(tree, template),
    schema: schemaOf(paths, tree, template),
    routes: cut(routes.join("\n"), MAX.routes),
    files,
    ranked,
  };
}
