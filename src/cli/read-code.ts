import { glob, readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { textOf } from "../platform/text.ts";
import { isSource } from "../rls/app/queries.ts";
import { type SourceFile, SQL_LIMITS } from "../rls/index.ts";

const NOT_THE_APP = /(^|[\\/])(node_modules|dist|build|\.[^\\/]+)$/;

/** The scripts of the project in this folder, which fixes are held against. */
export async function readCode(root: string): Promise<SourceFile[]> {
  const files: SourceFile[] = [];
  const entries = glob("**/*.*", {
    cwd: root,
    withFileTypes: true,
    exclude: ({ name }) => NOT_THE_APP.test(name),
  });
  for await (const entry of entries) {
    const path = join(entry.parentPath, entry.name);
    const name = relative(root, path).split(sep).join("/");
    const bytes = entry.isFile() && isSource(name) ? await readFile(path) : undefined;
    files.push(...(bytes && bytes.length <= SQL_LIMITS.fileBytes ? [{ name, text: textOf(bytes) }] : []));
  }
  return files.sort((a, b) => (a.name < b.name ? -1 : 1));
}
