import { existsSync } from "node:fs";
import { lstat, mkdir, symlink } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import { type Mount, SandboxError } from "./options.ts";

function mountHolding(path: string, mounts: Mount[]): Mount | undefined {
  return mounts
    .filter(({ target }) => path === target || path.startsWith(`${target}/`))
    .sort((a, b) => b.target.length - a.target.length)[0];
}

function parentOf(mount: Mount, mounts: Mount[]): Mount | undefined {
  return mountHolding(dirname(mount.target), mounts);
}

/** An earlier command may have left a link where a mount goes, which would send the mount elsewhere. */
export async function checkMounts(mounts: Mount[]): Promise<void> {
  for (const mount of mounts) {
    if (!isAbsolute(mount.source) || !isAbsolute(mount.target) || !existsSync(mount.source)) {
      throw new SandboxError(`Can't mount ${mount.source}: it must exist, and both paths must be absolute.`);
    }
    const parent = parentOf(mount, mounts);
    let path = parent?.source ?? "";
    for (const name of parent?.writable ? relative(parent.target, mount.target).split("/") : []) {
      path = join(path, name);
      if ((await lstat(path).catch(() => undefined))?.isSymbolicLink()) {
        throw new SandboxError(`Can't mount ${mount.target}: ${name} is a symbolic link. Remove it.`);
      }
    }
  }
}

/** With no sandbox there are no mounts, so a path inside one stands for the same path in its source. */
export function hostPath(path: string, mounts: Mount[]): string {
  const mount = mountHolding(path, mounts);
  return mount ? join(mount.source, relative(mount.target, path)) : path;
}

/** With no sandbox, a mount within another becomes a link. */
export async function linkNestedMounts(mounts: Mount[]): Promise<void> {
  for (const mount of mounts) {
    const parent = parentOf(mount, mounts);
    const place = parent && hostPath(mount.target, [parent]);
    if (place && !existsSync(place)) {
      await mkdir(dirname(place), { recursive: true });
      await symlink(mount.source, place);
    }
  }
}
