import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { scratchDir } from "../../support/folders.ts";

/** A file system of 160 MB at `dir`, which only programs started through `enter` see. It needs no root. */
export async function smallDisk() {
  const dir = scratchDir();
  const script = 'mount -t tmpfs -o size=160m tmpfs "$0" && echo mounted && cat';
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", script, dir], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void holder.stdin.end());
  await once(holder.stdout, "data");
  const flags = ["--target", String(holder.pid), "--user", "--mount", "--preserve-credentials"];
  const inside = (command, ...args) => execFileSync("nsenter", [...flags, "sh", "-c", command, dir, ...args]);
  return {
    dir,
    enter: ["nsenter", ...flags],
    copyIn: (from) => inside('cp -a "$1/." "$0"', from),
    copyOut: (to) => inside('cp -a "$0/." "$1"', to),
    fill: () => inside('cat /dev/zero >> "$0/filler" 2> /dev/null || true'),
    free: () => inside('rm "$0/filler"'),
  };
}
