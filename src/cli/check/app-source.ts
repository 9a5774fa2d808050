// An app's files as they are in a folder, or as they were at a commit of its repository.
import { execFile } from "node:child_process";
import { lstat, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { LeaveOut } from "../../transfer/app-files.ts";
import type { Source, SourceEntry } from "../../transfer/source.ts";
import { zipSource } from "../../transfer/zip-source.ts";
import { UsageError } from "../arguments.ts";

const MAX_ARCHIVE_BYTES = 2 ** 30;

type Options = { leaveOut: LeaveOut; maxEntries: number /** The command's own output. */; ignored: string[] };

export async function folderSource(
  folder: string,
  { leaveOut, maxEntries, ignored }: Options,
): Promise<Source> {
  const entries: SourceEntry[] = [];
  async function list(prefix: string): Promise<void> {
    for (const entry of await readdir(join(folder, prefix), { withFileTypes: true })) {
      const path = prefix + entry.name;
      if (entry.isDirectory() && !leaveOut(path)) {
        await list(`${path}/`);
      } else if (entry.isFile() && !ignored.includes(join(folder, path))) {
        entries.push({ path, size: (await lstat(join(folder, path))).size, isLink: false });
      }
      if (entries.length > maxEntries) {
        throw new UsageError(`${folder} has over ${maxEntries} files. Name the app's own folder.`);
      }
    }
  }
  await list("");
  return {
    entries,
    async read(wanted) {
      const contents: Buffer[] = [];
      for (const { path } of wanted) {
        contents.push(await readFile(join(folder, path)));
      }
      return contents;
    },
  };
}

export async function commitSource(folder: string, ref: string, { maxEntries }: Options): Promise<Source> {
  const options = { cwd: folder, encoding: "buffer", maxBuffer: MAX_ARCHIVE_BYTES } as const;
  const { stdout } = await promisify(execFile)(
    "git",
    ["archive", "--format=zip", "-0", "--end-of-options", ref],
    options,
  ).catch((error: { stderr?: Buffer }) => {
    const [cause] = String(error.stderr || error)
      .trim()
      .split("\n");
    throw new UsageError(
      `--base ${ref} can't be read (${cause}). Name a commit of the folder's repository; in CI, fetch it first.`,
    );
  });
  return zipSource(stdout, maxEntries) as Promise<Source>;
}
