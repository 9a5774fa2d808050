import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { lstat, readFile, readlink, realpath, writeFile } from "node:fs/promises";
import { dirname, join, normalize } from "node:path";
import { promisify } from "node:util";
import which from "which";
import type { Mount } from "./options.ts";

const run = promisify(execFile);

/** Where the service's sockets and the links to Node and npm appear inside. */
export const RUN_DIR = "/run/sandbox";
export const INNER_PATH = `${RUN_DIR}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin`;

// Not all of /usr: containers keep the app in /usr/src, and npm's global settings are in /usr/etc.
const PROGRAM_FOLDERS = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include"];
const SYSTEM_PATHS = [
  ...["/", "/usr", "/usr/local"].flatMap((root) => PROGRAM_FOLDERS.map((folder) => join(root, folder))),
  ...["/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/fonts"],
];
const ETC_FILES = {
  passwd: "app:x:1000:1000::/tmp:/bin/sh\n",
  group: "app:x:1000:\n",
  hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
};
const ISOLATION = [
  ...["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
  ...["--hostname", "sandbox", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
];
const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const OWN_USER = ["--unshare-user", "--disable-userns", "--uid", "1000", "--gid", "1000"];
const OPT_OUT = "To run agents' code with no sandbox at all, set STAGEWRIGHT_SANDBOX=none.";

/** A bubblewrap that works on this host, with the arguments that every sandbox shares. */
export type Bubblewrap = { program: string; args: string[]; system: string[] };

async function systemMounts(): Promise<string[]> {
  const args: string[] = [];
  for (const path of SYSTEM_PATHS.filter((path) => existsSync(path))) {
    const isRootLink = dirname(path) === "/" && (await lstat(path)).isSymbolicLink();
    args.push(...(isRootLink ? ["--symlink", await readlink(path), path] : ["--ro-bind", path, path]));
  }
  return args;
}

/** Node is often installed in a home folder, so only the files that it needs are mounted. */
async function nodeMounts(searchPath: string | undefined): Promise<string[]> {
  const listLibraries = "process.report.getReport().sharedObjects.join('\\n')";
  const { stdout } = await run(process.execPath, ["-p", listLibraries], { env: {} });
  const paths = [process.execPath, ...stdout.split("\n").filter((path) => path.startsWith("/"))];
  const links = ["--symlink", process.execPath, `${RUN_DIR}/bin/node`];
  const npm = await which("npm", { path: searchPath, nothrow: true });
  const npmScript = npm && (await realpath(npm));
  if (npmScript?.endsWith("/bin/npm-cli.js")) {
    paths.push(dirname(dirname(npmScript)));
    links.push("--symlink", npmScript, `${RUN_DIR}/bin/npm`);
    links.push("--symlink", join(dirname(npmScript), "npx-cli.js"), `${RUN_DIR}/bin/npx`);
  }
  const missing = paths
    .map((path) => normalize(path))
    .filter((path) => !SYSTEM_PATHS.some((system) => path.startsWith(`${system}/`)));
  return [...missing.flatMap((path) => ["--ro-bind", path, path]), ...links];
}

function scratchMounts(memoryMb: number): string[] {
  const size = ["--size", String(Math.ceil(memoryMb) * 2 ** 20)];
  return ["--proc", "/proc", "--dev", "/dev", ...size, "--tmpfs", "/dev/shm", ...size, "--tmpfs", "/tmp"];
}

/** Finds bubblewrap and proves that it can run Node, or says what to do. */
export async function findBubblewrap(searchPath: string | undefined): Promise<Bubblewrap | { fix: string }> {
  if (process.platform !== "linux") {
    return { fix: `The sandbox needs Linux. Run the service in a Linux container or VM. ${OPT_OUT}` };
  }
  const program = await which("bwrap", { path: searchPath, nothrow: true });
  if (!program) {
    return { fix: `The sandbox needs bubblewrap. Install it: apt install bubblewrap. ${OPT_OUT}` };
  }
  const args = [...ISOLATION, ...OWN_USER];
  const system = [...(await systemMounts()), ...(await nodeMounts(searchPath))];
  try {
    await run(program, [...args, ...scratchMounts(16), ...system, process.execPath, "-v"], {
      env: {},
      timeout: 20_000,
    });
    return { program, args, system };
  } catch (error) {
    const reason = (error as { stderr?: string }).stderr?.trim() || "it didn't finish";
    const isRestricted = (await readFile(APPARMOR_SWITCH, "utf8").catch(() => "")).trim() === "1";
    return { fix: explainFailure(reason, isRestricted) };
  }
}

/** `isRestricted`: AppArmor lets only programs with a profile make user namespaces, as on Ubuntu 24.04. */
export function explainFailure(reason: string, isRestricted: boolean): string {
  const onHost = isRestricted
    ? "AppArmor restricts them on this host, so run there: sudo apt install apparmor-profiles && " +
      "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
      "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict."
    : "On Ubuntu load AppArmor's bwrap-userns-restrict profile.";
  return (
    `bubblewrap can't make a sandbox here (${reason}). It needs version 0.8 or later, and user namespaces. ${onHost} ` +
    `In Docker pass --security-opt with seccomp=unconfined, apparmor=unconfined and systempaths=unconfined. ${OPT_OUT}`
  );
}

/** The file system of one sandbox. `privateDir` is the service's, and read-only inside. */
export async function mountArgs(
  { system }: Bubblewrap,
  mounts: Mount[],
  privateDir: string,
  memoryMb: number,
): Promise<string[]> {
  const etcFiles = Object.entries(ETC_FILES);
  await Promise.all(etcFiles.map(([name, text]) => writeFile(join(privateDir, name), text)));
  const parentsFirst = mounts.toSorted((a, b) => a.target.length - b.target.length);
  return [
    ...scratchMounts(memoryMb),
    // After /tmp, which would otherwise hide a Node that is installed there.
    ...system,
    ...etcFiles.flatMap(([name]) => ["--ro-bind", join(privateDir, name), `/etc/${name}`]),
    ...["--ro-bind", privateDir, `${RUN_DIR}/dial`],
    ...parentsFirst.flatMap(({ source, target, writable }) => [
      writable ? "--bind" : "--ro-bind",
      source,
      target,
    ]),
    ...["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"],
  ];
}
