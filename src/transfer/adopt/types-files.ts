import type { Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import { DECLARES_DATABASE } from "../../rls/app/declared-schema.ts";

const EXPORTED = /^export\s+(?:\w+\s+)?([\w{*]+)/gm;
const GENERATED_NAME = /^(Json|Database|Tables|TablesInsert|TablesUpdate|Enums|CompositeTypes|Constants)$/;
const MAX_BYTES = 2 * 2 ** 20;

/** `declared` has the app's database types. `generated` is where new ones go: the same file, unless it holds more. */
export function typesFilesOf(
  tree: Tree,
  { databaseTypes }: Template,
): { declared?: string; generated: string } {
  const declaring = [...tree.files]
    .filter(([path, bytes]) => /^(?!supabase\/functions\/).*\.ts$/.test(path) && bytes.length <= MAX_BYTES)
    .filter(([path]) => DECLARES_DATABASE.test(tree.text(path) ?? ""))
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([path]) => path);
  const holdsNoMore = (path: string) =>
    [...(tree.text(path) ?? "").matchAll(EXPORTED)].every(([, name = ""]) => GENERATED_NAME.test(name));
  const hasSrc = [...tree.files.keys()].some((path) => path.startsWith("src/"));
  const usual = hasSrc ? databaseTypes : databaseTypes.replace(/^src\//, "");
  const unused = tree.files.has(usual) ? usual.replace(/[^/]*$/, "generated.database.types.ts") : usual;
  return { declared: declaring[0], generated: declaring.find(holdsNoMore) ?? unused };
}
