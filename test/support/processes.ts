import { readdirSync, readFileSync } from "node:fs";

export function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // The process ended between the listing and the read.
    return "";
  }
}

/** One that has ended and waits for a parent to notice doesn't count. */
export function isRunning(pid) {
  return /^State:\s+[^ZX]/m.test(readProc(pid, "status"));
}

export function liveProcesses() {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && isRunning(name))
    .map((pid) => ({
      pid: Number(pid),
      parent: Number(/^PPid:\s+(\d+)/m.exec(readProc(pid, "status"))?.[1]),
      command: readProc(pid, "cmdline").replaceAll("\0", " ").trim(),
    }));
}

/** The processes that `root` started, directly or not. */
export function descendants(root = process.pid) {
  const rows = liveProcesses();
  const below = (pid) =>
    rows.filter(({ parent }) => parent === pid).flatMap((row) => [row, ...below(row.pid)]);
  return below(root);
}

/** The ids of a process and its descendants. */
export function familyOf(root) {
  return [root, ...descendants(root).map(({ pid }) => pid)];
}

/** How many processes have the text in their command line. */
export function countProcesses(text) {
  return liveProcesses().filter(({ command }) => command.includes(text)).length;
}
