import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // The process ended between the listing and the read.
    return "";
  }
}

/** A process and its descendants. */
export function familyOf(root) {
  const parents = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => [Number(pid), Number(/^PPid:\s+(\d+)/m.exec(readProc(pid, "status"))?.[1])]);
  const family = [root];
  for (const member of family) {
    family.push(...parents.filter(([, parent]) => parent === member).map(([pid]) => pid));
  }
  return family;
}

/** One that has ended and waits for a parent to notice doesn't count. */
export function isRunning(pid) {
  return /^State:\s+[^ZX]/m.test(readProc(pid, "status"));
}

/** How many processes have the text in their command line. */
export function countProcesses(text) {
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && readProc(pid, "cmdline").includes(text))
    .length;
}

/** Every process that hasn't ended. */
export function liveProcesses() {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((row) => /(\d+)\s+(\d+)\s+(.*)/.exec(row))
    .filter((row) => row && !/^ps |<defunct>/.test(row[3]))
    .map(([, pid, parent, command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

/** The processes that this test started, directly or not. */
export function descendants() {
  const rows = liveProcesses();
  const below = (pid) =>
    rows.filter(({ parent }) => parent === pid).flatMap((row) => [row, ...below(row.pid)]);
  return below(process.pid);
}
