import { constants } from "node:fs";
import { type FileHandle, open, readdir } from "node:fs/promises";
import { join } from "node:path";
import { SandboxError } from "./options.ts";

const MAX_DEPTH = 64;
const NO_LINKS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export type ReadBackOptions = {
  maxBytes: number;
  maxFiles: number;
  /** Gets each file's and folder's path from the root. */
  skip?(path: string): boolean;
};

/**
 * The regular files of a folder that a sandbox could write, and the paths of what else it holds: links,
 * pipes and sockets. No link is followed, even one that a running command swaps in meanwhile.
 */
export async function readBack(
  root: string,
  { maxBytes, maxFiles, skip }: ReadBackOptions,
): Promise<{ files: Map<string, Buffer>; ignored: string[] }> {
  const files = new Map<string, Buffer>();
  const ignored: string[] = [];
  let bytes = 0;
  let entries = 0;

  async function readFolder(handle: FileHandle, location: string, names: string[]): Promise<void> {
    // Through the descriptor, a name is looked up in the folder that was opened, wherever that is now.
    const folder = process.platform === "linux" ? `/proc/self/fd/${handle.fd}` : location;
    for (const name of await readdir(folder)) {
      if (!skip?.([...names, name].join("/"))) {
        await readEntry(join(folder, name), [...names, name]);
      }
    }
  }

  async function readEntry(location: string, names: string[]): Promise<void> {
    const path = names.join("/");
    if (entries++ > maxFiles || names.length > MAX_DEPTH) {
      throw new SandboxError(`There are over ${maxFiles} files, or folders nested over ${MAX_DEPTH} deep.`);
    }
    const handle = await open(location, NO_LINKS).catch(() => undefined);
    try {
      const stats = await handle?.stat();
      if (handle && stats?.isDirectory()) {
        await readFolder(handle, location, names);
      } else if (handle && stats?.isFile()) {
        bytes += stats.size;
        if (bytes > maxBytes) {
          throw new SandboxError(`With ${path}, the files are larger than ${maxBytes} bytes.`);
        }
        const { buffer, bytesRead } = await handle.read(Buffer.alloc(stats.size), 0, stats.size, 0);
        files.set(path, buffer.subarray(0, bytesRead));
      } else {
        ignored.push(path);
      }
    } finally {
      await handle?.close();
    }
  }

  await readEntry(root, []);
  return { files, ignored };
}
