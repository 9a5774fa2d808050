import { scanSync } from "libpg-query";
import { type Access, type Opening, openingSchema } from "../schemas.ts";
import { identifier } from "./quote.ts";
import { lineAfter, ParseError } from "./statements.ts";

/** Openings by full name: `public.posts`, `storage:avatars` or `public.profiles.plan`. */
export type Openings = Map<string, Opening[]>;

export type Operation = "read" | "insert" | "update" | "delete";

const DECLARATION = /^--\s*stagewright:\s*access\s+(.*)$/i;

function fullName(name: string): string {
  if (/^storage:/i.test(name.trim())) {
    return `storage:${name.trim().slice("storage:".length)}`;
  }
  const parts = (name.trim().match(/"(?:[^"]|"")+"|[^."]+/g) ?? []).map((part) =>
    part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : part,
  );
  return (parts.length === 1 ? ["public", ...parts] : parts).join(".");
}

export function fromAccess(access: Access): Openings {
  const openings: Openings = new Map();
  for (const [name, list] of Object.entries(access)) {
    add(openings, fullName(name), list);
  }
  return openings;
}

/** Reads real comments only: the same words in a string or a function body declare nothing. */
export function declaredIn(sql: string): Openings {
  const openings: Openings = new Map();
  const tokens = /stagewright:/i.test(sql) ? scanSync(sql).tokens : [];
  for (const token of tokens) {
    const declaration = DECLARATION.exec(token.text.trim())?.[1];
    if (declaration === undefined) {
      continue;
    }
    const [name = "", ...words] = declaration.match(/(?:"[^"]*"|[^\s,"])+/g) ?? [];
    const listed = words.map((word) => word.toLowerCase()).filter((word) => word !== "none");
    const parsed = openingSchema.array().safeParse(listed);
    if (!parsed.success || words.length === 0) {
      const line = lineAfter(Buffer.from(sql).toString("utf8", 0, token.start));
      const known = `${openingSchema.options.join(", ")} or none`;
      throw new ParseError(`an access comment takes an object's name and then ${known}`, line);
    }
    const bucket = /^storage:"(.*)"$/i.exec(name)?.[1];
    add(openings, bucket ? `storage:${bucket.replaceAll('""', '"')}` : fullName(name), parsed.data);
  }
  return openings;
}

export function declarationLines(openings: Openings): string[] {
  return [...openings].map(
    ([name, list]) => `-- stagewright: access ${spelled(name)} ${list.join(" ") || "none"}`,
  );
}

/** A full name as one word that `declaredIn` reads back. A recorded comment that it can't read fails every later check. */
function spelled(name: string): string {
  const word = (part: string): string => (/^[^\s,"]+$/.test(part) ? part : identifier(part));
  if (name.startsWith("storage:")) {
    return name.replace(/(?<=:).+/, word);
  }
  const [, schema, object] = /^(.+?)\.(.+)$/.exec(name) ?? [];
  return schema && object ? `${word(schema)}.${word(object)}` : identifier(name);
}

export function permits(
  openings: Openings,
  object: string,
  operation: Operation,
  signedIn: boolean,
): boolean {
  return (openings.get(object) ?? []).some(
    (opening) =>
      opening === `public_${operation}` ||
      (signedIn && (opening === `shared_${operation}` || opening === "shared_write")),
  );
}

/** Whether users are declared to choose this column of their own rows. */
export function isSelfSet(openings: Openings, table: string, column: string): boolean {
  return openings.get(`${table}.${column}`)?.includes("self_set") ?? false;
}

function add(openings: Openings, name: string, list: Opening[]): void {
  openings.set(name, [...new Set([...(openings.get(name) ?? []), ...list])]);
}
