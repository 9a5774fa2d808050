// Words that the app gave in each of its languages aren't written into the page in one of them.
import type { Tree } from "../../projects/tree.ts";
import type { FoundFault } from "../gate.ts";
import { scriptsOf } from "../world/app-source.ts";

const ASKED = /\bt\(\s*["'`]([\w.-]+)["'`]/g;
const MAY_HOLD_TEXTS = /^(src|public|app|lib|messages|locales)\/.*\.(json|m?[jt]sx?)$/;
/** A shorter text may be anything's. */
const MIN_LENGTH = 4;

const keysIn = (text: string): Set<string> => new Set([...text.matchAll(ASKED)].map(([, key = ""]) => key));

const property = (name: string, value: string): RegExp =>
  new RegExp(String.raw`(?<![\w.-])["']?${name.replaceAll(".", "\\.")}["']?\s*:\s*${value}`, "g");

/** The key's texts, if there are several. Its parts may be nested, and then its last may also be another key's. */
function translationsOf(key: string, texts: string): string[] {
  const valuesOf = (name: string) =>
    [...texts.matchAll(property(name, String.raw`(["'\x60])(.+?)\1`))].map(([, , value = ""]) => value);
  const [first = "", ...rest] = key.split(".");
  const isNested = rest.length > 0 && (texts.match(property(first, "\\{"))?.length ?? 0) > 1;
  const values = new Set(valuesOf(isNested ? (rest.at(-1) as string) : key));
  return values.size > 1 ? [...values] : [];
}

/** Where the text stands as a whole: between tags, between quotes or on a line of its own. */
function linesWith(value: string, text: string): number[] {
  const has = (line: string) => line.split(/[<>{}"`]|(?<!\w)'|'(?!\w)/).some((part) => part.trim() === value);
  return text.split("\n").flatMap((line, index) => (has(line) ? [index + 1] : []));
}

export function lostTranslations(tree: Tree, base: Tree): FoundFault<never>[] {
  let texts: string | undefined;
  return scriptsOf(tree).flatMap(([file, text]) => {
    const old = base.text(file) ?? text;
    const kept = old === text ? undefined : keysIn(text);
    for (const key of kept ? keysIn(old).difference(kept) : []) {
      texts ??= [...tree.files.keys()]
        .flatMap((path) => (MAY_HOLD_TEXTS.test(path) && tree.text(path)) || [])
        .join("\n");
      const value = translationsOf(key, texts).find(
        (one) => one.length >= MIN_LENGTH && linesWith(one, text).length > linesWith(one, old).length,
      );
      if (value) {
        const message = `Before this change "${value.slice(0, 60)}" was shown in the person's language, and now it is in one language for all. Ask for t("${key}") again.`;
        const [line] = linesWith(value, text);
        return [
          {
            file,
            line,
            message,
            identity: `lost translation ${file}`,
            mayBeWaived: true,
            mayBeAskedFor: true,
          },
        ];
      }
    }
    return [];
  });
}
